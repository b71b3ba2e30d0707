_target_: ilb.pac.algorithms.coda.Coda
_partial_: true
task: pac
tolerance: 0.1 # of FW-GD, relative to a round's size
max_iterations: 200 # of FW-GD, per round
