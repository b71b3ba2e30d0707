_target_: ilb.inverse.estimators.guha.Guha
task: inverse
iota: 0.8
