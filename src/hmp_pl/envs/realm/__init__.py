"""The realm: a tile world that never resets, in which populations forage and fight, one life after another."""
