_target_: ilb.inverse.demonstrators.kernel.KernelUCB
length_scale: ${oc.select:instance.length_scale,0.5}
scale: 1.0
ridge: 1.0
uniform: 0.0
delta: ${delta}
