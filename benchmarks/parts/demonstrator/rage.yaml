_target_: benchmarks.parts.rage.Rage
delta: ${delta}
noise: ${noise}
