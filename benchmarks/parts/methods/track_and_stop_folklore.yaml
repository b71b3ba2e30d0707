_target_: ilb.pac.algorithms.track_and_stop.TrackAndStop
_partial_: true
task: pac
default: false
threshold: folklore
