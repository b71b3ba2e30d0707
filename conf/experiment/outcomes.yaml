# @package _global_
# See benchmarks/outcomes/README.md. The analysis plays these settings again, with several outcomes.
trials: 40
checkpoints: 1
d: 5
T: 2000
noise: 0.5
methods: [forward]
grids:
  - demonstrator=linucb,thompson instance=contextual
  - demonstrator=linucb,thompson instance.arms=50
