# @package _global_
# See benchmarks/contextual/README.md.
defaults:
  - override /instance: contextual
trials: 8
checkpoints: 1
d: 6
T: 2000
noise: 0.5
methods: [auto, logit, logit_late, lp_unified, forward]
grids:
  - demonstrator=linucb,thompson,sgd_greedy instance.skew=0,1
  - demonstrator=epsilon_greedy
  - demonstrator=adagrad_softmax,reinforce instance.skew=1
  - demonstrator=linucb rewards=two_valued instance.norm=0.3 instance.intercept=0.4
  - demonstrator=linucb T=300 methods=[auto,logit,logit_late,lp_unified,icb,forward]
  - demonstrator=linucb T=20 sessions=150
