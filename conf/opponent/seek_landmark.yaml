# Everyone goes to the first landmark.
kind: script
name: seek_landmark
