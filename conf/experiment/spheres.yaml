# @package _global_
# Figure 2 (a to f) of the inverse paper: error against rounds on three spheres.
trials: 60
grids:
  - d=8,16 instance.p=1,2,5
  # The l5 sphere scaled so that the paper's assumptions hold
  - d=8,16 instance.p=5 instance.normalize=true
