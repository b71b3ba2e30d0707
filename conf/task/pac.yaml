# @package _global_
defaults:
  - /instance: hard
  - _self_

task: pac
delta: 0.1
epsilon: null # null is the instance's own
noise: null # a standard deviation makes rewards Gaussian; null is the instance's own law
offline: null # how many offline contexts; null gives the true distribution
budget: 1e12 # the sample cap
score: samples # or simple_regret: spend `budget`, and rank by the mean gap of the answer
d: null # for instances with features; null is the instance's own
