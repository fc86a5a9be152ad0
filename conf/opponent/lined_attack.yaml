# The standard opponent: each support drone leads a group against one enemy.
name: lined_attack
