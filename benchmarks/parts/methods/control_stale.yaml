_target_: benchmarks.parts.stale.Stale
task: inverse
default: false
