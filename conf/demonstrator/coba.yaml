_target_: ilb.inverse.demonstrators.libraries.Coba
learner: linucb # or lints, ucb, epsilon_greedy
exploration: null # its alpha, v or epsilon; null is coba's default
