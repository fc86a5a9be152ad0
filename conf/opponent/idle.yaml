# Waits where it spawned and chases whatever comes near.
kind: script
name: idle
