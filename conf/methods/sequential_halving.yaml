_target_: ilb.pac.algorithms.sequential_halving.SequentialHalving
_partial_: true
task: pac
default: false # it joins the defaults under score=simple_regret
