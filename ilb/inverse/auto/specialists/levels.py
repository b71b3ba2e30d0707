"""UCB on independent arms: every arm is pulled until its index falls to a common level."""

import math
from dataclasses import replace

import numpy as np
from numba import njit

from ilb.errors import NotApplicable
from ilb.inverse.auto.fit import Fit, Kind
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.sequence import background_rate, opening_sweep
from ilb.inverse.auto.specialists.gaps import from_gaps, last_choices
from ilb.inverse.auto.specialists.widths import MEANINGS, WIDTHS
from ilb.inverse.auto.thresholds import TREND, TREND_ERRORS
from ilb.inverse.knowledge import Knowledge
from ilb.inverse.types import Check
from ilb.numerics.arrays import Floats, Ints

# The log-likelihood per step by which another width must beat UCB1's.
UCB1_PREFERENCE = 0.15
LEVEL = Check("schedule", True, "The gap that each arm's pulls imply stays level, as under an index.")


def fit_ucb(frame: Frame, knowledge: Knowledge) -> Fit:
    """When an arm is pulled, its mean plus width equals the leader's."""
    if not (frame.independent or opening_sweep(frame)):
        raise NotApplicable("the log does not open by trying every arm")
    log, leader = frame.log, frame.leader
    rate, batch = background_rate(frame), frame.repeats
    rounds, pulls, led = last_choices(frame, 1.5 * rate)
    if batch * 3 > np.median(pulls):
        batch = min(batch, max(int(np.median(pulls)) - 1, 1))
    name, noise, explained = _width(frame, knowledge, rounds)

    def gap(t: Floats, own: Floats, lead: Floats) -> Floats:
        return _implied_gap(name, log.d, t, own, lead)

    # Its last reward moved an arm's mean from about the first value to beyond the second.
    before, totals = np.maximum(pulls - batch, 1), frame.totals
    centre = gap(rounds, before, led)
    floor = np.maximum(gap(rounds, pulls, led), gap(np.array(log.rounds), totals, totals[leader]))
    # In the first batches the leader's own index is not yet at the level.
    centre = np.where(led <= batch + 1, np.minimum(centre, floor), centre)
    spread = noise * np.sqrt(1 / before - 1 / np.maximum(totals, before + 1)) + 1e-9
    z = np.minimum((floor - centre) / spread, 5.0)
    hazard = (
        np.exp(-z * z / 2) / math.sqrt(2 * math.pi) / np.array([math.erfc(v / math.sqrt(2)) / 2 for v in z])
    )
    gaps = np.maximum(centre + spread * hazard, floor)
    variances = spread**2 * (1 + hazard * (z - hazard))
    if rate:
        # Once random pulls outpace an arm's own, the round of its last choice is hard to place.
        variances += (gaps * rate * rounds / pulls / 4) ** 2
    gaps[leader] = variances[leader] = 0.0
    learner = Kind.INDEPENDENT_LINUCB if name == "linucb" else Kind.UCB
    fit = from_gaps(frame, learner, gaps, variances, 1 / totals, noise, explained)
    fit = _shrunk(fit) if frame.independent else fit
    return replace(
        fit,
        checks=(LEVEL, *fit.checks),
        unit=1.0,
        unit_meaning=MEANINGS[name],
        unit_error=0.03 if name == "linucb" else 0.001,
    )


def _shrunk(fit: Fit) -> Fit:
    """Empirical Bayes. A learner stops pulling an arm after bad luck, so the worst arms look too bad."""
    variances, middle, spread = np.diag(fit.covariance), fit.scores.mean(), fit.scores.var()
    prior = max(spread * len(variances) / max(len(variances) - 3, 1) - variances.mean(), 0.3 * spread)
    kept = prior / (prior + variances)
    return replace(fit, scores=middle + kept * (fit.scores - middle), covariance=np.diag(kept * variances))


def _implied_gap(width: str, d: int, rounds: Floats, own: Floats, lead: Floats) -> Floats:
    """The gap at which an arm's index is level with the leader's. LinUCB's ridge counts as one more pull."""
    own, lead = (np.maximum(pulls + (width == "linucb"), 1) for pulls in (own, lead))
    return WIDTHS[width](rounds, d) * (own**-0.5 - lead**-0.5)


def _width(frame: Frame, knowledge: Knowledge, last: Floats) -> tuple[str, float, float]:
    """The width under which each arm's implied gap drifts least, the noise that this implies, and the fit."""
    leader = frame.leader
    steps = _entries(frame.pulled, frame.log.counts, last, leader)
    # After few pulls, one more moves a width by more than the noise does.
    settled = steps[:, 1] >= 12
    steps = steps[settled] if settled.sum() >= 8 else steps
    if len(steps) < 3:
        raise NotApplicable("too few arms came round again to test an index")
    (t0, n0, l0), (t1, n1, l1) = steps[:, :3].T, steps[:, 3:].T
    spread = np.sqrt(1 / n0 - 1 / n1 + 1 / l0 - 1 / l1)
    found = []
    for name, width in WIDTHS.items():
        # LinUCB's width grows much as UCB1's does. Only its size against the noise tells them apart.
        if name == "linucb" and not (frame.independent and knowledge.noise and knowledge.exploration_scale):
            continue
        late = width(t1, frame.log.d)
        drift = _implied_gap(name, frame.log.d, t1, n1, l1) - _implied_gap(name, frame.log.d, t0, n0, l0)
        drift /= spread
        noise = float(np.sqrt(np.mean(drift**2))) + 1e-9
        # Arms share the leader's noise, so many steps are worth fewer independent ones.
        cost = math.log(noise) - np.log(late).mean() - UCB1_PREFERENCE * (name == "ucb1")
        cost = min(len(steps), 200) * cost - 6 * (name == "ucb1")
        if knowledge.noise and knowledge.exploration_scale:
            cost += (math.log(noise * knowledge.exploration_scale / knowledge.noise) / 0.15) ** 2 / 2
        explained = 1 - noise**2 / np.mean(late**2)
        found.append((cost, abs(drift.mean()) / noise, name, noise, float(explained)))
    _, trend, name, noise, explained = min(found)
    if trend > TREND and trend**2 * (len(steps) - 1) > TREND_ERRORS**2 * (1 - trend**2):
        raise NotApplicable("the pulls of the arms do not grow as under an index")
    return name, noise, explained


@njit(cache=True, nogil=True)
def _entries(pulled: Ints, counts: Ints, last: Floats, leader: int) -> Floats:
    """Pairs of moments, about a doubling apart, at which an arm took over: round, its pulls, the leader's."""
    pulls, marks = np.zeros(len(last)), np.zeros((len(last), 3))
    steps, found, now = np.empty((64 * len(last), 6)), 0, 0.0
    for run in range(len(pulled)):
        arm = pulled[run]
        due = pulls[arm] >= max(1.5 * marks[arm, 1], 2) and pulls[leader] >= 2
        if due and arm != leader and now < last[arm] and found < len(steps):
            steps[found, :3] = marks[arm]
            marks[arm, 0], marks[arm, 1], marks[arm, 2] = now, pulls[arm], pulls[leader]
            steps[found, 3:] = marks[arm]
            found += steps[found, 1] > 0
        now += counts[run]
        pulls[arm] += counts[run]
    return steps[:found]
