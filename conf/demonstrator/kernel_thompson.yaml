_target_: ilb.inverse.demonstrators.kernel.KernelThompson
length_scale: ${oc.select:instance.length_scale,0.5}
scale: 1.0
ridge: 1.0
uniform: 0.0
