# @package _global_
# The standard suite of inverse tasks, which `ilb score` ranks. It is frozen: see docs/standard.md.
trials: 20
checkpoints: 1
# The methods whose results ship with ilb.
methods: [auto, logit, logit_late, lp_unified, lp_time, guha, guha_every, mean_pull, top_arm]
always: [forward]
# A job's name is its family of tasks.
grids:
  - hydra.job.name=spheres d=8,16 instance.p=1,2,5
  - hydra.job.name=learners demonstrator=linucb,thompson,epsilon_greedy,softmax T=1e4 instance.arms=100
  - >-
    hydra.job.name=learners demonstrator=ucb,successive_elimination T=1e4 instance=multi_armed
    score=direction_error
  - hydra.job.name=short demonstrator=linucb,thompson T=300 d=4 instance.arms=30
  - hydra.job.name=long demonstrator=linucb T=1e6 instance.arms=100
  - hydra.job.name=long demonstrator=phased_elimination T=1e8 instance.arms=100
  - hydra.job.name=offers trials=12 instance=contextual demonstrator=linucb T=1000 d=4 noise=0.5
  - >-
    hydra.job.name=offers trials=12 instance=contextual demonstrator=thompson,sgd_greedy T=1000
    d=4 noise=0.5 instance.skew=1
  - hydra.job.name=offers trials=12 instance=disjoint demonstrator=linucb T=1000 d=2 instance.arms=3 noise=0.5
  - hydra.job.name=sessions trials=12 instance=contextual demonstrator=linucb T=20 sessions=50 d=4 noise=0.5
  - hydra.job.name=sessions demonstrator=thompson T=50 sessions=20 d=4 instance.arms=10
  - >-
    hydra.job.name=clicks trials=12 instance=contextual demonstrator=linucb T=1000 d=4 rewards=two_valued
    instance.norm=0.3 instance.intercept=0.4
  - hydra.job.name=clicks instance=multi_armed demonstrator=thompson T=1e4 rewards=two_valued score=direction_error
  - >-
    hydra.job.name=libraries trials=8 instance=recorded
    instance.name=coba_lints,mabwiser_ucb,coba_linucb_offers,mabwiser_lints_offers
  - hydra.job.name=nonlinear trials=8 instance=smooth demonstrator=kernel_ucb,kernel_thompson T=2000
