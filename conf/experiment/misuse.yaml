# @package _global_
# See benchmarks/misuse/README.md.
defaults:
  - override /task: pac

trials: 20
delta: 0.05
methods: [anytime, uniform]
grids:
  - instance=near_rivals instance.rivals=3,7
