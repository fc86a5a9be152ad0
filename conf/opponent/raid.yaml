# The cars harass the defenders while the drone makes for the less guarded landmark.
kind: script
name: raid
