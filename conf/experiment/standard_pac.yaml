# @package _global_
# The standard suite of PAC tasks, which `ilb score` ranks. It is frozen: see docs/standard.md.
defaults:
  - override /task: pac

trials: 20
delta: 0.05
# The methods whose results ship with ilb.
methods: [anytime, uniform, track_and_stop, coda_anytime, coda, rage_gaps, rage_elimination]
# A job's name is its family of tasks.
grids:
  - hydra.job.name=paper instance=hard instance.m=8,32
  - hydra.job.name=paper instance=hard instance.m=32 noise=1
  - hydra.job.name=paper instance=trivial instance.contexts=5
  - hydra.job.name=policies instance=random,linear
  - hydra.job.name=arms instance=decoy,near_rivals
  - hydra.job.name=clicks instance=clicks
  - hydra.job.name=clicks instance=clicks instance.rivals=1 instance.others=14
  - hydra.job.name=rare instance=rare_context
  - hydra.job.name=real trials=10 instance=digits
