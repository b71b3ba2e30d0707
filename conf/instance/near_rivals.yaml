_target_: ilb.pac.instances.NearRivals
task: pac
rivals: 31
gap: 0.101
