# @package _global_
# Figure 1 of the inverse paper: a fixed constant against the least one.
trials: 100
methods: [lp_fixed, lp_fixed_vertex, lp_phase, forward]
grids:
  - instance.p=1,2,5
  - instance.p=5 instance.normalize=true
  # It takes 368 trials without a failure to show a rate below delta = 0.01.
  - instance.p=1,2,5 trials=400 checkpoints=1 methods=[lp_fixed,control_tight]
  - instance.p=5 instance.normalize=true trials=400 checkpoints=1 methods=[lp_fixed,control_tight]
