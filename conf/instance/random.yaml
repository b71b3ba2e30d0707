_target_: ilb.pac.instances.Random
task: pac
contexts: 20
actions: 5
policies: 100
