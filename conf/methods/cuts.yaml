_target_: ilb.inverse.estimators.cuts.Cuts
task: inverse
default: false
