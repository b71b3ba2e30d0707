"""A sharp model for each kind of learner on fixed arms. docs/estimators.md has the derivations.

A specialist reads a `Frame` and returns a `Fit`: rewards in the learner's own unit, with their covariance.
"""
