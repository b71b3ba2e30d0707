# @package _global_
# The PAC paper's bounds for the class of all policies and for linear policies.
defaults:
  - override /task: pac

trials: 12
methods: [coda, rage_elimination_linear]
grids:
  # Theorem 2.9
  - instance=trivial instance.contexts=3 instance.actions=3 epsilon=0 noise=1 methods=[anytime,coda,control_hasty]
  - instance=one_good_action instance.lead=8 methods=[anytime,coda,control_hasty]
  # Corollary 2.8
  - instance=one_good_action instance.contexts=4,8,16 methods=[coda]
  - instance=one_good_action instance.actions=2,16,64 methods=[coda]
  - instance=one_good_action epsilon=0.0125,0.003125 methods=[coda]
  # Corollary 2.11 and Theorem 2.14
  # `coda`'s samples rise in steps of about four, so its rates need wide ranges and more trials.
  - instance=linear instance.actions=3,10,160
  - instance=linear instance.actions=3,10,160 trials=24 methods=[coda]
  - instance=linear epsilon=0.005,0.0005
  - instance=linear delta=1e-4,1e-16
  - instance=linear d=2,4,8 methods=[rage_elimination_linear]
