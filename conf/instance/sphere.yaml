_target_: ilb.inverse.instances.Sphere
task: inverse
d: ${d}
p: 2.0
arms: 4000
normalize: false
intercept: null
