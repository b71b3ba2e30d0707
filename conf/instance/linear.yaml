_target_: ilb.pac.instances.Linear
task: pac
d: ${d} # null is 3
contexts: 10
actions: 10
directions: 200 # the size of the cover
