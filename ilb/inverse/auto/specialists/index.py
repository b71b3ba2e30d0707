"""LinUCB: at a switch from one arm to another their indices are level, which pins the learner's estimate.

That estimate is V⁻¹(Gθ + S), where G = Σ aaᵀ is in the log and S = Σ a·noise is a random walk. A Kalman
filter over (θ, S) takes one linear equation from each switch.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from scipy.linalg import block_diag

from ilb.errors import NotApplicable
from ilb.inverse.auto.fit import Fit, Kind
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.sequence import background_rate, geometric_edges, swept, window_counts
from ilb.inverse.auto.specialists.truncation import truncate
from ilb.inverse.auto.specialists.widths import MEANINGS, WIDTHS
from ilb.inverse.auto.thresholds import LEAST_EXPLAINED
from ilb.inverse.knowledge import Knowledge
from ilb.numerics.arrays import Bools, Floats, Ints
from ilb.numerics.leverage import last_runs

# How many switches are read. Each is nearly exact, so more would add little.
SWITCHES = 1000
# The largest rank for which the filter is worth its cubic cost.
MAX_RANK = 150
MISFIT = "the switches do not keep two upper confidence bounds level"
# The log-likelihood that each factor of ten away from the usual ridge must gain.
RIDGE_PENALTY = 8.0
# On simulated logs of both kinds, this head start evens out the mistakes between the two widths.
GROWTH_PREFERENCE = 2.75
TYPICAL_NOISE = 0.4
# How many numbers of the Gram matrices are held at once.
BLOCK = 2**20
STEADY, SHAKEN, BOTH = slice(0, 1), slice(1, 2), slice(0, 2)


@dataclass(frozen=True)
class Setting:
    """What the log must reveal about the learner. Scores are in units of the last round's multiplier."""

    # As a multiple of the frame's.
    ridge: float = 1.0
    width: str = "linucb"
    noise: float = 0.05
    # How far from level the indices are at a switch, relative to the distance between the two arms.
    misfit: float = 1e-3
    # The pulls made before the log began, as a multiple of those in it.
    history: float = 0.0


@dataclass(frozen=True, eq=False)
class Equations:
    """A row for each switch. At a multiplier of 1, `rows` @ (θ, S) is about `targets`."""

    rows: Floats
    targets: Floats
    distances: Floats
    # How far the last decision moved the two indices apart: through the widths, and per unit of noise.
    drifts: Floats
    jitters: Floats


@dataclass(frozen=True, eq=False)
class SwitchFit:
    setting: Setting
    # Two approximations: indices meet because widths change, or also because rewards shake them.
    likelihoods: Floats
    mean: Floats
    covariance: Floats
    explained: float
    # The mean log probability of a switch to that arm in that round.
    chance: float
    # The log density of the ties, which is the likelihood if the switches are far apart.
    density: float


class SwitchSample:
    """A sample of a log's switches, ready to be filtered under any setting."""

    def __init__(self, frame: Frame, runs: Ints) -> None:
        self.frame = frame
        self.left, self.entered = frame.points[frame.pulled[runs]], frame.points[frame.pulled[runs + 1]]
        self.rounds = frame.log.ends[runs].astype(float)
        self.batch = np.minimum(frame.batch, frame.log.counts[runs])
        self.brief = frame.log.counts[runs] == self.batch
        self.lengths = frame.log.counts[runs] / self.batch
        stops = np.append(runs + 1, len(frame.pulled))
        self.steps = _gram_steps(frame.points, frame.pulled, frame.log.counts, stops)
        self.gram = frame.gram(frame.totals)
        self._equations: dict[tuple[float, float], Equations] = {}
        self._tracks: dict[Setting, SwitchFit] = {}

    def equations(self, setting: Setting) -> Equations:
        key = setting.ridge, setting.history
        if key not in self._equations:
            pair = np.stack([self.left, self.entered], axis=2)
            ridge = setting.ridge * self.frame.metric
            solved = self._solve(pair, setting.history * self.gram + ridge)
            (old, cross), (_, new) = np.einsum("nia,nib->abn", pair, solved)
            along = solved[..., 1] - solved[..., 0]
            undo = self.batch / np.maximum(1 - self.batch * old, 1e-9)
            before = np.sqrt(old + undo * old**2) - np.sqrt(new + undo * cross**2)
            targets = np.sqrt(old) - np.sqrt(new)
            self._equations[key] = Equations(
                np.hstack([self.entered - self.left - along @ ridge, along]),
                targets,
                np.sqrt(np.maximum(old + new - 2 * cross, 1e-12 * (old + new))),
                before - targets,
                np.abs(cross - old) * np.sqrt(undo),
            )
        return self._equations[key]

    def _solve(self, pair: Floats, start: Floats) -> Floats:
        """V⁻¹ times both arms of each switch. The matrices are unpacked a block at a time, to save memory."""
        rank, solved = self.frame.rank, np.empty_like(pair)
        lower = np.tril_indices(rank)
        places = np.empty((rank, rank), np.int64)
        places[lower] = places.T[lower] = np.arange(len(lower[0]))
        total, size = start[lower], max(BLOCK // rank**2, 1)
        for first in range(0, len(pair), size):
            block = slice(first, min(first + size, len(pair)))
            sums = total + np.cumsum(self.steps[block], axis=0)
            solved[block], total = np.linalg.solve(sums[:, places], pair[block]), sums[-1]
        return solved

    def multipliers(self, setting: Setting, back: Ints | int = 0) -> Floats:
        log = self.frame.log
        rounds = np.append(self.rounds - back, log.rounds) + setting.history * log.rounds
        values = WIDTHS[setting.width](rounds, log.d)
        return values[:-1] / values[-1]

    def track(self, setting: Setting) -> SwitchFit:
        if setting not in self._tracks:
            self._tracks[setting] = self._track(setting)
        return self._tracks[setting]

    def _track(self, setting: Setting) -> SwitchFit:
        rank, found, multipliers = self.frame.rank, self.equations(setting), self.multipliers(setting)
        growth = multipliers - self.multipliers(setting, self.batch)
        drifts, jitters = (
            np.abs(multipliers * found.drifts - growth * found.targets),
            setting.noise * found.jitters,
        )
        # The new arm overshoots by part of the last step, and by most of it if every round is a switch.
        overshoots = np.hypot(np.where(self.brief, 0.75, 0.5) * drifts, 0.63 * jitters)
        targets = multipliers * found.targets + overshoots
        variances = drifts**2 / 8 + 0.3 * jitters**2 + (setting.misfit * found.distances) ** 2

        scaled = found.rows[:, :rank] / found.distances[:, None]
        gram = scaled.T @ scaled
        damping = 1e-4 * np.trace(np.linalg.solve(self.frame.metric, gram)) / rank * self.frame.metric
        initial = np.linalg.solve(gram + damping, scaled.T @ (targets / found.distances))
        if not initial.any():
            raise NotApplicable("the switches do not depend on the confidence widths")
        earlier = setting.noise**2 * setting.history * self.gram
        covariance = block_diag(self.frame.prior_covariance(2 * initial), earlier)
        mean, strays = np.zeros(2 * rank), targets**2 + found.distances**2
        densities, errors = _filter(
            mean, covariance, found.rows, targets, variances, strays, self.steps, setting.noise**2
        )
        # The density of a tie, times the speed at which two indices close in, is the chance of a switch.
        steady = np.hypot(drifts, 0.05 * multipliers * found.jitters * found.distances)
        speeds = np.stack([steady, np.hypot(drifts, jitters / self.lengths)])
        chances = np.log(densities * speeds + 1e-6).mean(axis=1)
        unusual = abs(math.log10(setting.ridge))
        likelihoods = len(errors) * chances - RIDGE_PENALTY * (unusual + (unusual > 1e-9))
        size = math.sqrt(np.mean((multipliers * found.targets / found.distances) ** 2)) + 1e-300
        explained = float(np.mean(np.exp(-np.abs(errors / (size * found.distances))[len(errors) // 4 :] * 3)))
        density = float(np.log(densities * multipliers * found.distances + 1e-6).sum())
        return SwitchFit(setting, likelihoods, mean, covariance, explained, float(chances[0]), density)


def fit_index(frame: Frame, knowledge: Knowledge) -> Fit:
    if frame.independent:
        raise NotApplicable("independent arms share no linear index")
    if frame.rank > MAX_RANK:
        raise NotApplicable(f"a linear index is fitted in at most {MAX_RANK} dimensions")
    runs = _sample(frame)
    switches = SwitchSample(frame, runs)
    track = switches.track(Setting())
    track = _climb(switches, track, "noise", 3.0, STEADY)
    if track.explained < LEAST_EXPLAINED / 2:
        raise NotApplicable(MISFIT)
    for factor in (10.0, 2.0):
        track = _climb(switches, track, "ridge", factor)
        if factor == 10:
            track = switches.track(
                replace(track.setting, width=_width(frame, runs, track.setting, knowledge))
            )
        track = _climb(switches, track, "misfit", 5.0, STEADY)
        if track.setting.misfit > 2e-3 and factor == 10:
            track = _best_of(switches, track, "history", [0.03, 0.3, 3.0])
        if track.setting.history:
            track = _climb(switches, track, "history", factor**0.5)
        track = _climb(switches, track, "noise", factor**0.3, STEADY if factor == 10 else SHAKEN)
    if track.explained < LEAST_EXPLAINED:
        raise NotApplicable(MISFIT)

    def refit(noise: float) -> Fit:
        # A stated level far below what the switches show would make the filter reject them.
        stated = switches.track(replace(track.setting, noise=max(noise, track.setting.noise / 3)))
        return replace(_finish(switches, stated), explained=track.explained)

    return replace(_finish(switches, track), refit=refit)


def _width(frame: Frame, runs: Ints, setting: Setting, knowledge: Knowledge) -> str:
    """Whether the multiplier grows. That is slow, so only switches far apart are asked."""
    rounds = frame.log.ends[runs]
    spaced = np.geomspace(
        rounds[0], rounds[-1], int(frame.rank * (2 + math.log2(rounds[-1] / rounds[0]) / 2))
    )
    few = SwitchSample(frame, runs[np.unique(np.searchsorted(rounds, spaced).clip(max=len(runs) - 1))])
    support = {"linucb": GROWTH_PREFERENCE, "constant": 0.0}
    for width in support:
        noises = setting.noise * 1.6 ** np.arange(-1, 4)
        support[width] += max(few.track(replace(setting, width=width, noise=s)).density for s in noises)
        if knowledge.exploration_scale:
            # The two readings of that scale differ about tenfold, and so does the noise that each implies.
            unit = knowledge.exploration_scale * WIDTHS[width](np.array(frame.log.rounds), frame.log.d)
            expected, error = (knowledge.noise, 0.5) if knowledge.noise else (TYPICAL_NOISE, 1.0)
            support[width] -= (math.log(1.5 * setting.noise * unit / expected) / error) ** 2 / 2
    return max(support, key=lambda width: support[width])


def _best_of(
    switches: SwitchSample, track: SwitchFit, name: str, values: list, judges: slice = BOTH
) -> SwitchFit:
    """The best value for one setting, if it beats the present one by all of the likelihoods in `judges`."""
    tracks = [switches.track(replace(track.setting, **{name: value})) for value in values]
    gains = [(other.likelihoods - track.likelihoods)[judges].min() for other in tracks]
    return tracks[int(np.argmax(gains))] if max(gains) > 1 else track


def _climb(
    switches: SwitchSample, track: SwitchFit, name: str, factor: float, judges: slice = BOTH
) -> SwitchFit:
    """Multiply or divide one setting by `factor` for as long as that helps."""
    start = track
    for step in (factor, 1 / factor):
        for _ in range(4):
            better = _best_of(switches, track, name, [getattr(track.setting, name) * step], judges)
            if better is track:
                break
            track = better
        if track is not start:
            break
    return track


def _finish(switches: SwitchSample, track: SwitchFit) -> Fit:
    """Add that no arm's index ends above the leader's, which is all that rarely pulled arms can tell."""
    frame, setting = switches.frame, track.setting
    rank, rounds = frame.rank, frame.log.rounds
    gram = (1 + setting.history) * switches.gram
    inverse = np.linalg.inv(gram + setting.ridge * frame.metric)
    solved = frame.points @ inverse
    widths = np.sqrt(np.einsum("ij,ij->i", solved, frame.points))
    leader = frame.most_pulled(window_counts(frame, np.array([rounds - rounds // 20 - 1, rounds]))[0])
    along = solved[leader] - solved
    distances = np.sqrt(np.maximum(np.einsum("ij,ij->i", along, frame.points[leader] - frame.points), 0))
    blur = (setting.misfit + 0.1 * setting.noise) * distances + switches.batch[-1] * widths[leader] ** 3
    mean, covariance = truncate(
        track.mean, track.covariance, np.hstack([along @ gram, along]), widths - widths[leader], blur, 1e-3
    )
    unit = WIDTHS[setting.width](np.array(rounds * (1 + setting.history)), frame.log.d)
    return Fit(
        Kind.LINEAR_INDEX,
        mean[:rank],
        covariance[:rank, :rank],
        track.explained,
        setting.noise,
        inverse.astype(float),
        float(unit),
        unit_meaning=MEANINGS[setting.width],
        switch_chance=math.exp(track.chance),
        diagnostics={
            "switches": len(frame.pulled) - 1,
            "switch_chance": math.exp(track.chance),
        },
    )


def _sample(frame: Frame) -> Ints:
    """The runs whose ends are read: all of them, or some evenly in log t plus the latest of each arm."""
    pulled, ends = frame.pulled, frame.log.ends
    budget = max(SWITCHES, 8 * frame.rank)
    first = swept(frame)
    chosen = _chosen(frame)
    runs = first + np.flatnonzero(chosen[first:-1] & chosen[first + 1 :])
    if len(runs) > budget:
        spaced = np.searchsorted(
            runs, np.searchsorted(ends, np.geomspace(ends[runs[0]], ends[-1], 3 * budget // 4))
        )
        latest = np.sort(last_runs(frame.size, pulled[runs]))[-budget // 6 :]
        final = np.linspace(0.9 * len(runs), len(runs), budget // 6).astype(np.int64)
        picks = np.unique(np.concatenate([np.arange(2 * frame.rank), spaced, latest - 1, latest, final]))
        runs = runs[picks[(picks >= 0) & (picks < len(runs))]]
    runs = runs[(frame.points[pulled[runs]] != frame.points[pulled[runs + 1]]).any(axis=1)]
    if len(runs) < frame.rank + 5:
        raise NotApplicable("the learner switched arms too few times")
    return runs


def _chosen(frame: Frame) -> Bools:
    """False for the runs that are more likely uniform exploration than the learner's choice."""
    chosen, rate = np.ones(len(frame.pulled), dtype=bool), background_rate(frame)
    if rate:
        edges = geometric_edges(frame.log.rounds, 2.0, 20)
        bounds = np.searchsorted(frame.log.ends, edges, side="right")
        for start, stop, counts in zip(bounds, bounds[1:], window_counts(frame, edges), strict=False):
            expected = rate * counts.sum()
            rare = counts <= expected + 4 * math.sqrt(expected) + 1
            if counts[rare].sum() < 3 * expected * frame.size:
                chosen[start:stop] = ~rare[frame.pulled[start:stop]]
            # Late on, most lone pulls of the other arms are random too.
            if stop - start < 3 * expected * frame.size:
                chosen[start:stop] &= frame.log.counts[start:stop] > 1
    return chosen


@njit(cache=True, nogil=True)
def _gram_steps(points: Floats, pulled: Ints, counts: Ints, stops: Ints) -> Floats:
    """Σ aaᵀ over the runs from each stop to the next, as the rows of its lower triangle."""
    size = points.shape[1]
    steps, pending = np.zeros((len(stops), size * (size + 1) // 2)), np.zeros(len(points))
    start = 0
    for i in range(len(stops)):
        for run in range(start, stops[i]):
            pending[pulled[run]] += counts[run]
        for run in range(start, stops[i]):
            arm = pulled[run]
            if pending[arm] > 0:
                for j in range(size):
                    for k in range(j + 1):
                        steps[i, j * (j + 1) // 2 + k] += pending[arm] * points[arm, j] * points[arm, k]
                pending[arm] = 0.0
        start = stops[i]
    return steps


@njit(cache=True, nogil=True)
def _filter(
    mean: Floats,
    covariance: Floats,
    rows: Floats,
    targets: Floats,
    variances: Floats,
    strays: Floats,
    steps: Floats,
    noise_variance: float,
) -> tuple[Floats, Floats]:
    """Update `mean` and `covariance` in place. Returns each switch's density and forecast error.

    A switch may instead be a random pull, with an error of variance `strays` plus its forecast squared.
    """
    size, rank = len(mean), len(mean) // 2
    along, errors, densities = np.empty(size), np.empty(len(rows)), np.empty(len(rows))
    stray_share = 0.05
    for i in range(len(steps)):
        for j in range(rank):
            for k in range(j + 1):
                covariance[rank + j, rank + k] += noise_variance * steps[i, j * (j + 1) // 2 + k]
                covariance[rank + k, rank + j] = covariance[rank + j, rank + k]
        if i == len(rows):
            break
        forecast, variance = 0.0, 0.0
        for j in range(size):
            value = 0.0
            for k in range(size):
                value += covariance[j, k] * rows[i, k]
            along[j] = value
            variance += value * rows[i, j]
            forecast += mean[j] * rows[i, j]
        error = errors[i] = targets[i] - forecast
        narrow = max(variance, 0.0) + variances[i]
        wide = narrow + strays[i] + forecast**2
        # A heavier tail lets the filter recover from a wrong turn.
        densities[i] = 0.95 * _normal(error, narrow) + 0.05 * _normal(error, 9 * narrow)
        genuine = (1 - stray_share) * densities[i]
        trust = genuine / (genuine + stray_share * _normal(error, wide) + 1e-300)
        stray_share += 0.05 * (min(max(1 - trust, 0.005), 0.9) - stray_share)
        shrink = max(trust * (1 - (1 - trust) * error**2 / narrow), 0.0) / narrow
        for j in range(size):
            mean[j] += along[j] * trust * error / narrow
            step = along[j] * shrink
            for k in range(size):
                covariance[j, k] -= step * along[k]
    return densities, errors


@njit(cache=True, nogil=True, inline="always")
def _normal(error: float, variance: float) -> float:
    return math.exp(-(error**2) / (2 * variance)) / math.sqrt(2 * math.pi * variance)
