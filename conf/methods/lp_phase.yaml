_target_: ilb.inverse.estimators.lp_phase.LpPhase
task: inverse
