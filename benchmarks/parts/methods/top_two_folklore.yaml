_target_: ilb.pac.algorithms.top_two.TopTwo
_partial_: true
task: pac
default: false
threshold: folklore
