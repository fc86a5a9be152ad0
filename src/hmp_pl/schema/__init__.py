"""How settings, presets and plugins are declared and found."""
