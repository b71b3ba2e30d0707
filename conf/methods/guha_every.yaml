_target_: ilb.inverse.estimators.guha_every.GuhaEvery
task: inverse
gap: 3.0
growth: 2.0
