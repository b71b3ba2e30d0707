_target_: ilb.inverse.estimators.guo.Guo
task: inverse
