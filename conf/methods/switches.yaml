_target_: ilb.inverse.estimators.switches.Switches
task: inverse
default: false
