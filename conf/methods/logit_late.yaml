_target_: ilb.inverse.estimators.logit_late.LogitLate
task: inverse
default: false
skip: 0.5
