_target_: ilb.inverse.demonstrators.gradient.AdagradSoftmax
temperature: 0.1
rate: 0.5
