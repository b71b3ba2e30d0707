"""Inverse linear bandits: recover a reward from the arms that a learner pulled."""
