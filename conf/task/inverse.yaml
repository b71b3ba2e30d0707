# @package _global_
defaults:
  - /instance: sphere
  - /demonstrator: phased_elimination
  - _self_

task: inverse
d: 8
T: null # a phased run then ends after `phases`, any other after 1e5 rounds
phases: 8
kappa: 0.0
delta: 0.01 # or 1/T
noise: null # a standard deviation; null is the instance's own, else 0.2
rewards: gaussian # or two_valued
checkpoints: 8 # 1 scores the last round only
hints: [] # of noise, exploration_scale, known_reward
lower_bound_runs: 0 # runs that estimate the expected V of Theorem 1
