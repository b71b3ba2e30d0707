_target_: ilb.io.pac_instances.Digits
task: pac
policies: 24
