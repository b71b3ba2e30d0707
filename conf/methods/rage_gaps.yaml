_target_: ilb.pac.algorithms.rage_gaps.RageGaps
_partial_: true
task: pac
