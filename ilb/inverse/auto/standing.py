"""A standing preference on fixed arms: each round is a draw from the same chances."""

import numpy as np

from ilb.inverse.auto.filter.logit import fit_logit
from ilb.inverse.auto.filter.space import space_of
from ilb.inverse.auto.fit import Fit, Kind
from ilb.inverse.auto.frame import Frame
from ilb.inverse.types import Demonstration

# Jeffreys' prior adds this to each count.
PRIOR_COUNT = 0.5


def on_fixed_arms(frame: Frame) -> Fit:
    """A logit, whose scores on independent arms are the logarithms of the counts."""
    log, shares = frame.log, frame.totals / frame.log.rounds
    if frame.independent:
        counts = frame.totals + PRIOR_COUNT
        scores, covariance = np.log(counts), np.diag(1 / counts)
    else:
        pulls = Demonstration(frame.points, frame.pulled, log.counts)
        space = space_of(pulls)
        fit, lift = fit_logit(pulls, space), space.to_theta()
        scores, covariance = lift @ fit.mean, lift @ fit.covariance @ lift.T
    # A habit of repeating the last choice with chance ρ leaves (1 − ρ)/(1 + ρ) as many independent choices.
    repeats = max(1 - (len(frame.pulled) - 1) / (log.rounds * (1 - float(shares @ shares))), 0.0)
    chances = np.exp(frame.points @ scores - np.max(frame.points @ scores))
    explained = 1 + shares @ np.log(chances / chances.sum() + np.finfo(float).tiny) / np.log(len(log.arms))
    covariance = covariance * (1 + repeats) / (1 - repeats)
    return Fit(Kind.STANDING, scores, covariance, explained, caveat="a preference has no scale")
