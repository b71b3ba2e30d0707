"""Learners whose pulls the estimators read, a file each."""
