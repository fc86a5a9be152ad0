# A network that a plugin registers: model=custom model.name=NAME model.options.KEY=VALUE
name: ???
options: {}
