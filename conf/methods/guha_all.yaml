_target_: ilb.inverse.estimators.guha_all.GuhaAll
task: inverse
