defaults:
  - _self_
  - task: inverse
  - backend: local
  - experiment: null

methods: null # a list of names; null runs the task's default methods
always: [] # methods that an experiment needs, which run whatever `methods` says
method: {} # settings of one method, as in method.guha.iota=0.5
grids: [] # an experiment's sweeps, each a line of overrides
trials: 20
seed: 0
n_jobs: -1 # worker processes; -1 is one per core
time_limit: null # seconds for one method on one trial
output: results
recompute: false
tags: {} # for the MLflow runs, as in tags.paper=icml
debug: false # run trials in this process, so that breakpoint() works
objective: null # what a sweeper tunes against; null is the first method's median score
