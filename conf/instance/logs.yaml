# Your own logs, with the theta behind each. Trial i uses log i. See docs/own-log.md.
_target_: ilb.io.recorded.load
task: inverse
path: ???  # a folder with pulls, arms and truth.json, or a folder of such folders
arm_column: null
count_column: null
time_column: null
id_column: null
file_order: false
date_order: null
decimal: null
