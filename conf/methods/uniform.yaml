_target_: ilb.pac.algorithms.uniform.Uniform
_partial_: true
task: pac
growth: 1.1
