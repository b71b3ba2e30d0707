_target_: ilb.pac.instances.Hard
task: pac
m: 32
gap: 0.5 # between the two actions' means
