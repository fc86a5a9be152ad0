# The usual battle among boulders, in a safe zone that shrinks. It needs the plugin examples/safe_zone.py.
defaults:
  - uhmap_adversial
  - _self_

name: safe_zone
obstacles:
  zone: { shape: round, radius: 4500, height: 50, blocks: [], count: 1, area: [-1000, -1000, 1000, 1000] }
  boulder: { shape: round, radius: [150, 350], count: 8, area: [-3000, -3000, 3000, 3000] }
  wall: { shape: box, length: 1200, width: 150, at: [[0, 0]], turns: true }
rules:
  shrink: { speed: 180 }
reward:
  terms: { damage_traded: 0.001 }
