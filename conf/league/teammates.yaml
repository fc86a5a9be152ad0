# Frozen past selves play some of the unit types.
capacity: 4
frontier_types: null # how many types the policy being trained always plays; null is all but one
frontier_prob: 0.5 # the chance that it also plays each other type
newest: 3 # teammates are drawn from this many of the best members
exclude_zero: true # a policy that never wins is not admitted
keep_best: true # false restores upstream's rule, which can evict the best member
