# @package _global_
# Error against the lower bound of Theorem 1, and how V concentrates (Theorems 3 and 6).
trials: 40
checkpoints: 1
noise: 1.0 # as in Theorem 1
delta: 1.0e-12 # below 1/T, as Theorems 3 and 6 ask
lower_bound_runs: 8
instance:
  arms: 500
grids:
  - demonstrator=phased_elimination T=1e7 d=4,8,16 methods=[auto,lp_fixed,lp_time,lp_unified,mean_pull,forward]
  - demonstrator=linucb T=1e5 d=4,8,16 methods=[auto,lp_linucb,lp_unified,mean_pull,forward]
