_target_: ilb.pac.algorithms.coda_anytime.CodaAnytime
_partial_: true
task: pac
default: false
growth: 1.1 # each batch multiplies the samples by this
tolerance: 0.1 # of FW-GD
max_iterations: 200 # of FW-GD, per design
