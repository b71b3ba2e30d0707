_target_: ilb.pac.instances.Soare
task: pac
d: ${d} # null is 5
angle: 0.1
