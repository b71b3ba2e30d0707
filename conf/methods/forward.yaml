_target_: ilb.inverse.estimators.forward.Forward
task: inverse
ridge: 1.0
