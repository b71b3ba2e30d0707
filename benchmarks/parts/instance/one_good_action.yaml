_target_: benchmarks.parts.one_good_action.OneGoodAction
task: pac
contexts: 8
actions: 4
lead: 2 # of the good action, in units of epsilon
epsilon: ${epsilon} # null is 0.05
