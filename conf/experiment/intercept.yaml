# @package _global_
# Appendix B of the inverse paper: what a log tells without mu.
trials: 40
checkpoints: 1
hints: [known_reward]
instance:
  arms: 200
methods: [auto, auto_no_mu, lp_unified]
grids:
  - demonstrator=phased_elimination instance.intercept=-1,0 demonstrator.free_intercept=false,true
  - demonstrator=linucb T=1e4 instance.intercept=-1,0 demonstrator.free_intercept=false,true
  - demonstrator=phased_elimination
  - demonstrator=linucb T=1e4
