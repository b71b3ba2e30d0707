_target_: ilb.inverse.estimators.lp_unified.LpUnified
task: inverse
