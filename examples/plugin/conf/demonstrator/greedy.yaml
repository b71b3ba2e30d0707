_target_: greedy.Greedy
explore: 0.1
