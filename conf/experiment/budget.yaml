# @package _global_
# The simple regret that a fixed number of samples leaves.
defaults:
  - override /task: pac

trials: 40
score: simple_regret
budget: 1000
methods: [anytime, sequential_halving, top_two, uniform]
method: { top_two: { growth: 1.1 } } # as the others'
grids:
  - instance=decoy,random budget=1000,4000
