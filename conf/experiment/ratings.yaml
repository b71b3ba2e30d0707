# @package _global_
# Figure 2 (g, h) of the inverse paper: MovieLens and Amazon ratings. Needs `ilb data download`.
defaults:
  - override /instance: ratings

trials: 100
grids:
  - instance.path=ml-latest-small,amazon-music-2014
  # The paper's own preparation, which is the reading most favourable to its claim
  - >-
    instance.path=ml-latest-small,amazon-music-2014 instance.select=random instance.normalize=false
    checkpoints=1
