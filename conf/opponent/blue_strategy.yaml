# The cars draw the defenders away, and the drone goes to a landmark that they have left.
kind: script
name: blue_strategy
