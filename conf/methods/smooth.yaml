_target_: ilb.inverse.estimators.smooth.Smooth
task: inverse
default: false
