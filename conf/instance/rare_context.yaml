_target_: ilb.pac.instances.RareContext
task: pac
mass: 1.0e-5 # of the rare context
