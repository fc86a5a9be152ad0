# Colours each ball by where it is.
kind: script
name: paint
