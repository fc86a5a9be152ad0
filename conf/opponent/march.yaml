# Patrols towards the enemy's spawn and chases whatever it meets.
kind: script
name: march
