_target_: ilb.inverse.demonstrators.gradient.Reinforce
rate: 0.1
