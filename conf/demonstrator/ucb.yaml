_target_: ilb.inverse.demonstrators.ucb.UCB
scale: 1.0
batch: 1
uniform: 0.0
