# @package _global_
# Regret against what the log reveals, with Contextual RAGE as a learner.
trials: 10
checkpoints: 1
instance:
  arms: 100
methods: [auto, lp_unified, mean_pull, forward]
grids:
  - demonstrator=phased_elimination,linucb,thompson T=1e4,1e5,1e6
  - demonstrator=rage T=1e5,1e6 trials=4 # auto takes several seconds over each
