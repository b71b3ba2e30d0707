_target_: ilb.pac.algorithms.rage_elimination.LinearRageElimination
_partial_: true
task: pac
default: false
