# Each support drone leads a group against one enemy.
kind: script
name: lined_attack
