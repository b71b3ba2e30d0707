_target_: ilb.inverse.estimators.lp_fixed.LpFixed
task: inverse
constant: 8.0
