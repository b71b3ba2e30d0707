_target_: ilb.pac.algorithms.rage_gaps.LinearRageGaps
_partial_: true
task: pac
default: false
