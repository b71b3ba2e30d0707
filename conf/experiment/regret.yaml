# @package _global_
# Theorem 2.6 of the PAC paper: a regret minimiser is slow to identify the best policy.
defaults:
  - override /task: pac

trials: 14
methods: [anytime, exp4]
grids:
  - instance.m=8,16,32,64,128
  - instance.m=8,16,32,64,128 trials=30 methods=[rage_gaps,coda]
  - instance.m=8,32 noise=1 trials=8
