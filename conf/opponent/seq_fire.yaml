# Everyone attacks the same enemy, in a random order.
kind: script
name: seq_fire
