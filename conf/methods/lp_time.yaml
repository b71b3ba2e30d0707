_target_: ilb.inverse.estimators.lp_time.LpTime
task: inverse
