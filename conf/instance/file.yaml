_target_: ilb.io.pac_instances.InstanceFile
task: pac
path: ???
name: null # picks one instance from a file that lists several
