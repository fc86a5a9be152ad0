# Everyone attacks the same enemy, in a random order.
name: seq_fire
