# Waits where it spawned and chases whatever comes near.
name: idle
