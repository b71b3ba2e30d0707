_target_: ilb.pac.algorithms.anytime.Anytime
_partial_: true
task: pac
growth: 1.1 # each batch multiplies the samples by this
exploration: 0.05 # the share of play that is spread evenly
