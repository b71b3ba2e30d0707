"""Estimators of the reward, a file each."""
