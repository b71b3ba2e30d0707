# @package _global_
# The simple regret that a fixed number of samples leaves.
defaults:
  - override /task: pac

trials: 50
score: simple_regret
budget: 1000
methods: [anytime, sequential_halving, top_two, uniform]
grids:
  - instance=decoy,random budget=1000,4000
