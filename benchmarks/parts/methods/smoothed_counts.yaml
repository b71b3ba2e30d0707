_target_: benchmarks.parts.smoothed_counts.SmoothedCounts
task: inverse
default: false
