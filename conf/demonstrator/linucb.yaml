_target_: ilb.inverse.demonstrators.linucb.LinUCB
delta: ${delta}
scale: 1.0
ridge: 1.0
batch: 1
uniform: 0.0
free_intercept: false
