_target_: mean_arm.MeanArm
skip: 0.5
