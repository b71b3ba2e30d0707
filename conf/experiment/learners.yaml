# @package _global_
# Every estimator against every demonstrator, with coverage, and the variants that real systems have.
trials: 40
checkpoints: 1
hints: [noise]
methods: [auto, lp_unified, top_arm, mean_pull, forward]
grids:
  - >-
    demonstrator=phased_elimination,linucb,thompson trials=60
    methods=[auto,cuts,switches,choices,lp_fixed,lp_phase,lp_time,lp_linucb,lp_unified,guha,guha_all,guha_every,guo,top_arm,mean_pull,forward]
  - >-
    demonstrator=ucb,successive_elimination instance=multi_armed hints=[noise,exploration_scale] trials=100
    methods=[auto,cuts,switches,choices,lp_fixed,lp_phase,lp_time,lp_linucb,lp_unified,guha,guha_all,guha_every,guo,top_arm,mean_pull,forward]
  # The length of the log
  - demonstrator=phased_elimination T=1e5,1e6,1e7,1e8 methods=[auto,lp_unified,guha,guha_every,top_arm,mean_pull,forward]
  - demonstrator=linucb T=1e4,1e5,1e6 instance.arms=4000,100
  - demonstrator=thompson T=1e4,1e5 instance.arms=4000,100
  - demonstrator=thompson T=1e3
  # Variants
  - demonstrator=phased_elimination T=1e6 demonstrator.shuffle=true
  - demonstrator=phased_elimination T=1e6 demonstrator.uniform=0.1
  - demonstrator=phased_elimination T=1e6 demonstrator.scale=0.2
  - demonstrator=phased_elimination T=1e6 demonstrator.ridge=100
  - demonstrator=linucb,thompson T=1e4 instance.arms=100 demonstrator.batch=100
  - demonstrator=linucb,thompson T=1e4 instance.arms=100 demonstrator.uniform=0.1
  - demonstrator=linucb,thompson T=1e4 instance.arms=100 demonstrator.scale=0.2
  - demonstrator=linucb,thompson T=1e4 instance.arms=100 demonstrator.ridge=100
  # Choices made at random, from which nothing should be inferred
  - demonstrator=linucb T=1e4 instance.arms=100 demonstrator.uniform=0.999999999 trials=100
