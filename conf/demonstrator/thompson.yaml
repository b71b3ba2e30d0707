_target_: ilb.inverse.demonstrators.thompson.Thompson
scale: 1.0
ridge: 1.0
batch: 1
uniform: 0.0
