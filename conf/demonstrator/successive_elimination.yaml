_target_: ilb.inverse.demonstrators.successive_elimination.SuccessiveElimination
scale: 1.0
batch: 1
uniform: 0.0
