# @package _global_
# See benchmarks/smooth/README.md.
defaults:
  - override /instance: smooth
trials: 16
checkpoints: 1
methods: [smooth, smoothed_counts, logit, mean_pull, forward]
grids:
  - demonstrator=kernel_ucb,kernel_thompson
  - demonstrator=kernel_thompson instance.length_scale=0.3
  - demonstrator=kernel_ucb demonstrator.scale=0.35 demonstrator.ridge=0.04
