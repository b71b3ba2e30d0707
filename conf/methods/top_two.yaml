_target_: ilb.pac.algorithms.top_two.TopTwo
_partial_: true
task: pac
default: false
threshold: proved # or folklore, which stops sooner and guarantees nothing
growth: 1.05 # each batch multiplies the samples by this
