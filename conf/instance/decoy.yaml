_target_: ilb.pac.instances.Decoy
task: pac
actions: 32
