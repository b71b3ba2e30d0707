# @package _global_
defaults:
  - /demonstrator: phased_elimination
  - /instance: sphere
  - _self_

task: inverse
d: 8
T: null # a phased run then ends after `phases`, any other after 1e5 rounds, or 3,000 with offers or sessions
sessions: 1 # runs of the learner, each of T rounds
phases: 8
kappa: 0.0
delta: 0.01 # or 1/T
noise: null # a standard deviation; null is the instance's own, else 0.2
rewards: gaussian # or two_valued, heavy_tailed, misspecified, or a file of yours in rewards/
reward: {} # settings of that law, as in reward.degrees=5
score: null # what methods are ranked by: relative_error, direction_error (offers, sessions) or rank_error (smooth)
checkpoints: 8 # 1 scores the last round only
hints: [] # of noise, exploration_scale, known_reward
lower_bound_runs: 0 # runs that estimate the expected V of Theorem 1
