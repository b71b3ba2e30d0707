# @package _global_
# How the error moves with kappa, delta, d, T and noise, one at a time.
trials: 10
checkpoints: 1
delta: 1.0e-9 # below 1/T, as Theorems 3 and 6 ask
lower_bound_runs: 2
instance:
  arms: 1000
methods: [auto, lp_unified, top_arm, mean_pull, control_misled, control_stale, forward]
grids:
  - demonstrator=phased_elimination T=1e7 kappa=0,0.03,0.1,0.3
  - demonstrator=phased_elimination T=1e7 delta=1e-9,0.1,1e-3
  - demonstrator=phased_elimination T=1e7 d=8,4,16
  - demonstrator=phased_elimination T=1e7,1e6,1e8
  - demonstrator=phased_elimination T=1e7 noise=0.2,0.04,1
  - demonstrator=linucb T=1e5 kappa=0,0.03,0.1,0.3
  - demonstrator=linucb T=1e5 delta=1e-9,0.1,1e-3
  - demonstrator=linucb T=1e5 d=8,4,16
  - demonstrator=linucb T=1e5,1e4,1e6
  - demonstrator=linucb T=1e5 noise=0.2,0.04,1
  # Spheres so dense that many arms stay in play
  - demonstrator=phased_elimination d=3 instance.arms=20000 delta=1e-11 T=1e6,1e7,1e8,1e9,1e10
  - >-
    demonstrator=phased_elimination d=3 instance.arms=20000 delta=1e-11 T=1e6,1e7,1e8,1e9,1e10
    trials=200 methods=[lp_unified,control_stale]
  - demonstrator=linucb d=3 T=1e4,1e5,1e6
