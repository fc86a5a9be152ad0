# Small and fast; sees the field relative to each agent.
name: relative
entity_width: 32
width: 64
