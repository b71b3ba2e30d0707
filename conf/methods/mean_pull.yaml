_target_: ilb.inverse.estimators.mean_pull.MeanPull
task: inverse
power: 0.25
