# @package _global_
# Agnostic against realisable linear rewards, and rho against the bounds on it.
defaults:
  - override /task: pac

trials: 12
methods: [anytime_linear, rage_elimination, rage_elimination_linear, rage_gaps, rage_gaps_linear]
grids:
  - instance=linear instance.actions=4,16,64
  - instance=soare
  - instance=soare methods=[control_hasty]
  # Instances for the bounds on rho
  - instance=hard,decoy,random epsilon=0.01,0.1 methods=[coda]
  - instance=trivial instance.contexts=5 epsilon=0.01,0.1 methods=[coda]
