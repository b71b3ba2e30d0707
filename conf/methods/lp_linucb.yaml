_target_: ilb.inverse.estimators.lp_linucb.LpLinucb
task: inverse
