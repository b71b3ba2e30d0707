_target_: ilb.inverse.estimators.auto.Auto
task: inverse
