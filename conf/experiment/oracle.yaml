# @package _global_
# FW-GD: duality gap and oracle calls as the policy class grows, and offline contexts.
defaults:
  - override /task: pac

trials: 12
epsilon: 0.05
methods: [coda]
grids:
  - instance=random instance.policies=10,100,1000,10000
  - instance=trivial instance.contexts=5,10,20,40
  - instance=random offline=1000,100,10,3 methods=[coda,anytime]
  - instance=random methods=[coda,anytime]
