# In the realm: forages, and strikes the agents of other populations that come within reach.
kind: script
name: hunter
