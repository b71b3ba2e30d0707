# @package _global_
# Figure 1 of the inverse paper: the LP with a fixed constant against the least one.
trials: 100
methods: [lp_fixed, lp_phase]
grids:
  - instance.p=1,2,5
