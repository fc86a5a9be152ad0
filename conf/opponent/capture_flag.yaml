# One flyer takes the flag, and the others circle it.
kind: script
name: capture_flag
