# @package _global_
# See benchmarks/misfit/README.md.
trials: 20
checkpoints: 1
noise: 0.3
methods: [auto]
grids:
  # The kinds that the checks were developed on
  - >-
    demonstrator=misfit d=5 T=4000 instance.arms=40 trials=3
    demonstrator.kind=changing,mixed,unrelated,habit,popular,rotating,shifts,bored,curved
  - >-
    demonstrator=misfit d=5 T=4000 instance.arms=40 trials=8
    demonstrator.kind=wide,gradient,forgetful,sticky,arriving,delayed,ensemble,committing,restarting
  # Held out
  - demonstrator=misfit d=4 T=1200 instance.arms=16 demonstrator.kind=steady,loyal,dealing,restless,annealing,cooling,hesitant
  - demonstrator=misfit demonstrator.kind=steady instance=contextual instance.candidates=3 d=3 T=20 sessions=30
  - demonstrator=kernel_ucb,kernel_thompson instance=smooth instance.arms=30 T=1200
  # Sound logs, long and short
  - demonstrator=linucb,thompson,softmax,epsilon_greedy,ucb d=4 T=1200 instance.arms=16
  - demonstrator=linucb d=5 T=25 instance.arms=40 trials=40
