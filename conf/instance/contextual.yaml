# Fresh candidates in each round. See docs/inverse-methods.md.
defaults:
  - _self_
  - override /demonstrator@_global_.demonstrator: linucb
_target_: ilb.io.factors.contextual
task: inverse
d: ${d}
candidates: 10
norm: 1.0
intercept: null
skew: 0.0 # 0 spreads the candidates evenly; 1 gives features long tails and unequal scales
path: null # a file of ratings, or a set from `ilb data`, whose items are then the candidates
