_target_: ilb.inverse.demonstrators.gradient.SgdGreedy
epsilon: 0.1
rate: 0.5
