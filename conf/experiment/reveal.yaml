# @package _global_
# Regret against what the log reveals, with Contextual RAGE as a learner.
trials: 20
checkpoints: 1
instance:
  arms: 100
methods: [auto, lp_unified, forward]
method: { auto: { checks: false } } # the learners are known ones; `learners` and `misfit` try the tests
grids:
  - demonstrator=rage,phased_elimination,linucb,thompson T=1e4,1e5,1e6
