"""A specialist's test by its own predictions, for a log that the filter reads in part or not at all."""

import numpy as np

from ilb.errors import NotApplicable
from ilb.inverse.auto import validation
from ilb.inverse.auto.fit import moved
from ilb.inverse.auto.frame import Frame, frame_of
from ilb.inverse.auto.screening import screen
from ilb.inverse.auto.specialists.recognise import recognise
from ilb.inverse.halves import falls
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import Check
from ilb.numerics.arrays import Floats


def test(frame: Frame, hints: Knowledge) -> Check:
    log = frame.log
    if not frame.ordered:
        return validation.untested("the log shows how often each arm was pulled, but not in what order")

    def early(step: Floats) -> tuple[float, float]:
        screen(half := log.prefix(log.rounds // 2))
        known = frame_of(half, frame.scales)
        fit, along = recognise(known, hints), step @ log.arms @ known.to_theta
        variance = max(float(along @ fit.own_covariance(known.points) @ along), 0)
        spread = float(np.std(known.points @ fit.scores))
        return float(along @ fit.scores) / spread, float(np.sqrt(variance)) / spread

    try:
        fell = falls(log, early, None if frame.independent else log.arms)
    except NotApplicable:
        return validation.untested("no learner explains the first half of the log by itself")
    return moved("in the second half" if fell else "")
