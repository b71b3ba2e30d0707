# @package _global_
# PAC samples against the lower bound, delta and epsilon, and failure rates.
defaults:
  - override /task: pac

trials: 10
methods: [anytime, uniform, track_and_stop, top_two, coda_anytime, rage_elimination, rage_gaps, coda,
  track_and_stop_folklore, top_two_folklore]
grids:
  - instance=hard instance.m=32,128 noise=null,1
  - instance=hard instance.m=8
  - instance=trivial,decoy,rare_context,soare always=[exp4]
  - instance=random,linear trials=6 always=[exp4]
  # `top_two` would take a quarter of the study's time here.
  - >-
    instance=digits trials=6
    methods=[anytime,uniform,exp4,track_and_stop,coda_anytime,rage_elimination,rage_gaps,coda,track_and_stop_folklore]
  - instance=digits_trees trials=6 methods=[anytime,uniform,coda]
  - instance=hard instance.m=32 delta=1e-2,1e-4,1e-8 methods=[anytime,rage_elimination,rage_gaps,coda]
  - instance=hard instance.m=32 epsilon=0.2,0.1,0.05,0.025 methods=[anytime,rage_elimination,rage_gaps,coda]
  # Failure rates. On `hard` with m = 8 every rival has a gap of 0.125.
  - instance=hard instance.m=8 noise=1 trials=40 always=[exp4]
  - instance=near_rivals trials=40
  - instance=hard instance.m=8 epsilon=0.12 offline=10 trials=40 methods=[anytime,uniform,exp4,coda_anytime]
  # The paper's algorithms are quick, and their claim needs more trials.
  - instance=hard instance.m=8 noise=1 trials=100 methods=[rage_elimination,rage_gaps,coda,control_hasty]
  - instance=near_rivals trials=100 methods=[rage_elimination,rage_gaps,coda,control_hasty]
  - >-
    instance=hard instance.m=8 epsilon=0.12 offline=10 trials=100
    methods=[rage_elimination,rage_gaps,coda,control_hasty]
