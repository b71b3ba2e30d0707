# Items' factors are the arms, and a random user's are theta. See docs/ratings.md.
_target_: ilb.io.factors.load
task: inverse
path: ???  # a file, or the name of a set from `ilb data`
d: ${d}
users: 6000
items: 4000
select: most_active  # or random
normalize: true
regularization: 0.01
iterations: 20
tolerance: 1.0e-4
seed: 0
layout: auto  # for a file with no header: user_first or item_first
user_column: null
item_column: null
rating_column: null
decimal: null
