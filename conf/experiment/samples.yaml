# @package _global_
# PAC samples against the lower bound, delta and epsilon, and failure rates.
defaults:
  - override /task: pac

trials: 20
grids:
  - instance=hard instance.m=8,32,128
  - instance=random,trivial,decoy,rare_context,soare
  - instance=linear,digits trials=10
  - instance=digits_trees trials=6 methods=[anytime,uniform,coda]
  - instance=hard instance.m=32 delta=1e-2,1e-4,1e-8
  - instance=hard instance.m=32 epsilon=0.2,0.1,0.05,0.025
  # Failure rates. On `hard` with m = 8 every rival has a gap of 0.125.
  - >-
    instance=near_rivals trials=200
    methods=[anytime,uniform,exp4,rage_elimination,rage_gaps,coda,control_hasty]
  - >-
    instance=hard instance.m=8 noise=1 trials=200
    methods=[anytime,uniform,exp4,rage_elimination,rage_gaps,coda,control_hasty]
  - >-
    instance=hard instance.m=8 epsilon=0.12 offline=10 trials=200
    methods=[anytime,uniform,exp4,rage_elimination,rage_gaps,coda,control_hasty]
