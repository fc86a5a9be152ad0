# All attack the tower, and those far ahead wait for the others.
kind: script
name: attack_post
