_target_: ilb.inverse.estimators.choices.Choices
task: inverse
default: false
