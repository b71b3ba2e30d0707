_target_: ilb.pac.algorithms.anytime.Anytime
_partial_: true
task: pac
growth: 1.1 # each batch multiplies the samples by this
exploration: null # the share of play that is spread evenly; null is 0.25
