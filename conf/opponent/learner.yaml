# Every other team learns too.
kind: learner
name: learner
# What differs from the main learner, such as opponent.algo.entropy=0.01 or opponent.model.name=published.
algo: {}
model: {}
league: {}
teams: {} # the same three sections for one team alone, under its number
yardstick: standard # the script that evaluation plays
