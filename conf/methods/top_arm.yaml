_target_: ilb.inverse.estimators.top_arm.TopArm
task: inverse
