# Rewards that are a smooth function of the features, and not a linear one. See docs/smooth.md.
defaults:
  - _self_
  - override /demonstrator@_global_.demonstrator: kernel_ucb
_target_: ilb.inverse.instances.SmoothRewards
task: inverse
d: 2
arms: 60
length_scale: 0.5
