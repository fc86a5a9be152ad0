# All attack the first enemy, and nobody else.
kind: script
name: escape_green
