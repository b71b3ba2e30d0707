_target_: ilb.pac.algorithms.exp4.Exp4
_partial_: true
task: pac
growth: 1.05 # 1 updates the weights after every sample
