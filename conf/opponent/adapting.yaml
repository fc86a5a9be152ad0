# A run or script that acts at random just often enough to keep the games even.
defaults:
  - frozen
  - _self_

name: adapting
players: [standard]
adapt_rate: 0.002
