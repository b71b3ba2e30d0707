_target_: ilb.inverse.demonstrators.libraries.Mabwiser
learner: linucb # or lints, ucb, epsilon_greedy, softmax
exploration: null # its alpha, epsilon or tau; null is MABWiser's default
