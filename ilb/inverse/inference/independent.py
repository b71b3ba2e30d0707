"""Learners that keep a separate mean for each arm: UCB and successive elimination."""

import math
from dataclasses import replace

import numpy as np
from numba import njit

from ilb.errors import NotApplicable
from ilb.inverse.inference.fit import Clues, Fit, Uninformative, default_noise
from ilb.inverse.inference.frame import Frame
from ilb.inverse.inference.sequence import background_rate, batch_size
from ilb.inverse.inference.widths import MEANINGS, WIDTHS
from ilb.numerics.arrays import Bools, Floats, Ints

# The log-likelihood per step by which another width must beat UCB1's.
UCB1_PREFERENCE = 0.15


def fit_round_robin(frame: Frame, clues: Clues) -> Fit:
    """Successive elimination: an arm leaves when its gap reaches two widths."""
    learner = "successive elimination"
    turns = _turns(frame, 0.0) or _turns(frame, background_rate(frame, eliminates=True))
    if turns is None:
        raise NotApplicable("the arms do not take turns")
    pulls, due, doubt, alive = turns
    if alive.all():
        raise Uninformative(
            "The log is too short: the arms take turns, and none has been dropped yet.", learner
        )
    gaps = 2 * WIDTHS["ucb1"](due, frame.log.d) / np.sqrt(pulls)
    variances = (gaps * doubt / pulls) ** 2 / 4
    # A survivor's gap is anywhere below two widths, unless it is the best arm.
    others = 1 - 1 / alive.sum()
    variances[alive] = gaps[alive] ** 2 * (others / 3 - others**2 / 4)
    gaps[alive] *= others / 2

    # The learner measured gaps from the highest of several noisy means, which lies above the best arm's.
    known = clues.noise is not None and clues.exploration_scale
    noise = (clues.noise or 0) / (clues.exploration_scale or 1) if known else default_noise(gaps)
    softness = 0.55 * noise / np.sqrt(pulls) + 1e-12
    contenders = np.sort(gaps)[:50] - gaps.min()
    lift = ~alive * np.minimum(
        softness * np.log(np.exp(-contenders / softness[:, None]).sum(axis=1)), gaps / 2
    )
    gaps, variances = gaps - lift, variances + lift**2 / 4
    fit = _from_gaps(frame, learner, gaps, variances, 2 * (gaps > 0) / pulls, None, 1.0)
    return replace(
        fit,
        unit=1.0,
        unit_meaning=MEANINGS["ucb1"],
        unit_doubt=0.001,
        best_score=0.0 if frame.independent else None,
    )


def _turns(frame: Frame, rate: float) -> tuple[Floats, Floats, Floats, Bools] | None:
    """If the arms take turns: each one's own pulls, the round of the last, their doubt, and who is left."""
    log, size = frame.log, frame.size
    if not log.totals.all():
        return None
    # The likelihood ratio's threshold between an active arm's rate and a dropped one's.
    rounds, pulls, _ = _last_choices(frame, rate and (1 / size - rate) / -math.log(rate * size))
    pulls = np.maximum(pulls - rate * rounds, 1)
    # An arm's n-th pull comes when every arm has had n, or all that it will get.
    ordered = np.sort(pulls)
    due = np.cumsum(ordered) + ordered * np.arange(size)[::-1]
    due = due[np.searchsorted(ordered, pulls)] / (1 - rate * size)
    if rate:
        doubt = np.sqrt(rate * rounds + 1)
        on_time = np.abs(rounds / due - 1) <= 0.05 + 4 * doubt / pulls
        alive = rounds >= log.rounds * 0.99 - 4 * size
        return (pulls, due, doubt, alive) if on_time.mean() >= 0.9 and _in_order(frame) else None
    batch = int(np.gcd.reduce(log.counts[: min(size, len(log.counts) - 1)]))
    turn = batch * (size - np.searchsorted(ordered, pulls - batch))
    on_time = (due - turn <= rounds) & (rounds <= due)
    if on_time.mean() < 0.95 or (pulls.min() < 3 * batch and not _in_order(frame)):
        return None
    # The gap reached two widths at some point in the last batch.
    return pulls - (batch - 1) / 2, due, np.full(size, batch / math.sqrt(12)), pulls >= pulls.max() - batch


def _in_order(frame: Frame) -> bool:
    """Whether, early on, an arm is usually followed by the same arm as the time before."""
    pulled = frame.pulled[: 20 * frame.size]
    order = np.argsort(pulled[:-1], kind="stable")
    again = np.diff(pulled[order]) == 0
    return bool((np.diff(pulled[order + 1]) == 0)[again].sum() > 0.5 * again.sum())


def fit_ucb(frame: Frame, clues: Clues) -> Fit:
    """When an arm is pulled, its mean plus width equals the leader's."""
    log, leader = frame.log, frame.leader
    rate, batch = background_rate(frame), batch_size(frame)
    rounds, pulls, led = _last_choices(frame, 1.5 * rate)
    if batch * 3 > np.median(pulls):
        batch = min(batch, max(int(np.median(pulls)) - 1, 1))
    name, noise, explained = _width(frame, clues, rounds)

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
    learner = "LinUCB on independent arms" if name == "linucb" else "an upper-confidence-bound learner"
    fit = _from_gaps(frame, learner, gaps, variances, 1 / totals, noise, explained)
    fit = _shrunk(fit) if frame.independent else fit
    return replace(fit, unit=1.0, unit_meaning=MEANINGS[name], unit_doubt=0.03 if name == "linucb" else 0.001)


def fit_totals(frame: Frame, clues: Clues) -> Fit:
    """With no order to read, take the indices of the pulled arms to have ended up level."""
    totals, rounds = frame.totals, np.array(frame.log.rounds)
    learner = "a learner that pulls better arms more often"
    stands_out = totals.max() >= min(15 * totals[totals > 0].mean(), totals.sum() / 2)
    if not stands_out and not (frame.independent and frame.inside.all()):
        raise Uninformative(
            "Each arm was pulled in one block and none stands out, as in the first phase of an elimination"
            " learner: the log is too short, or has lost the order of its pulls."
        )
    if frame.independent or totals.all():
        widths = WIDTHS["ucb1"](rounds, frame.log.d) / np.sqrt(totals)
        gaps = widths - widths.min()
        fit = _from_gaps(frame, learner, gaps, (0.15 * gaps) ** 2, 1 / totals, None, 1.0)
        fit = replace(fit, unit=1.0, unit_meaning=MEANINGS["ucb1"], unit_doubt=0.1)
    else:
        inverse = np.linalg.inv(frame.gram(totals))
        widths = np.sqrt(np.einsum("ij,ij->i", frame.points @ inverse, frame.points))
        used = totals > 0
        fit = _regress(
            frame, learner, widths, np.where(used, 1 / np.maximum(totals, 1), np.inf), widths * 0, 0.0
        )
        if not fit.scores.any() or (frame.points @ fit.scores)[frame.leader] < 0:
            fit = replace(fit, scores=totals @ frame.points - totals.sum() * frame.points.mean(axis=0))
    return replace(fit, caveat="totals per arm do not show how the learner explored")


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


def _width(frame: Frame, clues: Clues, last: Floats) -> tuple[str, float, float]:
    """The width under which each arm's implied gap drifts least, the noise that this implies, and the fit."""
    leader = frame.leader
    steps = _entries(frame.pulled, frame.log.counts, last, leader)
    # After few pulls, one more moves a width by more than the noise does.
    settled = steps[:, 1] >= 12
    steps = steps[settled] if settled.sum() >= 8 else steps
    if len(steps) < 3:
        return "ucb1", 0.5, 0.5
    (t0, n0, l0), (t1, n1, l1) = steps[:, :3].T, steps[:, 3:].T
    spread = np.sqrt(1 / n0 - 1 / n1 + 1 / l0 - 1 / l1)
    found = []
    for name, width in WIDTHS.items():
        # LinUCB's width grows much as UCB1's does. Only its size against the noise tells them apart.
        if name == "linucb" and not (frame.independent and clues.noise and clues.exploration_scale):
            continue
        late = width(t1, frame.log.d)
        drift = _implied_gap(name, frame.log.d, t1, n1, l1) - _implied_gap(name, frame.log.d, t0, n0, l0)
        drift /= spread
        noise = float(np.sqrt(np.mean(drift**2))) + 1e-9
        # Arms share the leader's noise, so many steps are worth fewer independent ones.
        cost = math.log(noise) - np.log(late).mean() - UCB1_PREFERENCE * (name == "ucb1")
        cost = min(len(steps), 200) * cost - 6 * (name == "ucb1")
        if clues.noise and clues.exploration_scale:
            cost += (math.log(noise * clues.exploration_scale / clues.noise) / 0.15) ** 2 / 2
        explained = 1 - noise**2 / np.mean(late**2)
        found.append((cost, name, noise, float(explained)))
    return min(found)[1:]


def _from_gaps(
    frame: Frame,
    learner: str,
    gaps: Floats,
    variances: Floats,
    per_noise: Floats,
    noise: float | None,
    explained: float,
) -> Fit:
    variances = variances + (noise or 0.0) ** 2 * per_noise
    if frame.independent:
        return Fit(learner, -gaps, np.diag(variances), explained, noise, np.diag(per_noise))
    fit = _regress(frame, learner + " that ignores the features", gaps, variances, per_noise, noise)
    return replace(fit, explained=explained * fit.explained)


def _regress(
    frame: Frame, learner: str, gaps: Floats, variances: Floats, per_noise: Floats, noise: float | None
) -> Fit:
    """Weighted least squares of minus the gaps on the features and a constant."""
    seen = np.isfinite(variances)
    total = variances[seen] + (np.ptp(gaps) / 4 if noise is None else 0) ** 2 * per_noise[seen]
    weights = 1 / (total + 0.01 * np.median(total) + 1e-300)
    points, gaps = (part[seen] - weights @ part[seen] / weights.sum() for part in (frame.points, gaps))
    solver = np.linalg.pinv(points.T * weights @ points, 1e-10, hermitian=True) @ points.T * weights
    scores = -solver @ gaps
    misfit = weights @ (points @ scores + gaps) ** 2
    excess = max(misfit / max(len(gaps) - frame.rank - 1, 1) - 1, 0.0)
    covariance = solver * (variances[seen] + excess * total) @ solver.T
    explained = 1 - misfit / max(weights @ gaps**2, 1e-300)
    return Fit(learner, scores, covariance, explained, noise, solver * per_noise[seen] @ solver.T)


def _last_choices(frame: Frame, rate: float) -> Floats:
    """For each arm's last pull before it slows to `rate`: the round, its pulls, and the leader's."""
    return _scan(frame.pulled, frame.log.counts, frame.size, frame.leader, rate)


@njit(cache=True, nogil=True)
def _scan(pulled: Ints, counts: Ints, size: int, leader: int, rate: float) -> Floats:
    found, pulls, peaks = np.zeros((3, size)), np.zeros(size), np.full(size, -np.inf)
    now = 0.0
    for run in range(len(pulled)):
        arm = pulled[run]
        now += counts[run]
        pulls[arm] += counts[run]
        # This peaks when the arm's pulls slow to `rate`.
        ahead = pulls[arm] - rate * now
        if ahead > peaks[arm]:
            peaks[arm] = ahead
            found[0, arm], found[1, arm], found[2, arm] = now, pulls[arm], pulls[leader]
    return found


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
