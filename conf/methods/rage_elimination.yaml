_target_: ilb.pac.algorithms.rage_elimination.RageElimination
_partial_: true
task: pac
