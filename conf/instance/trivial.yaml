_target_: ilb.pac.instances.Trivial
task: pac
contexts: 20
actions: 4
