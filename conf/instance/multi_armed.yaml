_target_: ilb.inverse.instances.MultiArmed
task: inverse
arms: ${d}
