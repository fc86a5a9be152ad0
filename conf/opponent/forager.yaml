# In the realm: walks to the nearest forest or shore, whichever it needs more, and never attacks.
kind: script
name: forager
