_target_: benchmarks.parts.without_mu.AutoWithoutMu
task: inverse
default: false
