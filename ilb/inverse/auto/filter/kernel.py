"""An assumed-density filter for (θ, m): the true parameter, and the learner's hidden estimate of it.

The learner takes the highest index x·(m + ξ) + α√(xᵀWx) + e, where W is its inverse Gram matrix,
ξ ~ N(0, v²W) is shared by the offer and e ~ N(0, τ²) is drawn for each row. It then moves m by recursive
least squares towards a reward x·θ + N(0, σ²). Both steps are linear in (θ, m), so only the choice, which
cuts the normal along one plane for each rival, needs an approximation: each cut keeps two moments.
`reference.py` is the same filter in plain NumPy, and the place to start reading.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from ilb.numerics.arrays import Floats, Ints

# A rival this many standard deviations behind wins less than 4 times in a million, and is left out.
FAR = 4.5
# Only the closest rivals count. The very closest cut the normal, and the rest only move its mean, as the
# cost grows with the square of the number of cuts.
MAX_RIVALS, MAX_CUTS = 48, 9
# Φ underflows a little below this.
TAIL = -30.0
# A log chance below these is as good as none: beside the rarest lapse, and in a sum over an offer.
HOPELESS, NEGLIGIBLE = -35.0, -9.0
# A cut never takes all the variance, which rounding could turn negative.
MAX_SHRINK = 0.999
# What changes with time is stated at this round of a session.
REFERENCE_ROUND = 100.0
# The column number that stands for a constant.
CONSTANT = -1

# The mean and the covariance of (θ, m), and W.
_State = tuple[Floats, Floats, Floats]

compiled = njit(cache=True, nogil=True, error_model="numpy")
inlined = njit(cache=True, nogil=True, error_model="numpy", inline="always")


class Learner(NamedTuple):
    """How the learner chooses and learns. A `_power` p multiplies its setting by (t / 100)^p."""

    bonus: float = 0.0  # α
    bonus_power: float = 0.0
    sampling: float = 0.0  # v
    jitter: float = 0.05  # τ
    jitter_power: float = 0.0
    lapse: float = 0.005  # ε, the chance of a uniform pick
    lapse_power: float = 0.0
    spells: float = 0.0  # how much of the next round's ε is the chance that this round was a lapse
    noise: float = 0.5  # σ
    forgetting: float = 0.0  # added to W's diagonal each round, which keeps the steps large
    forgetting_power: float = 0.0
    decay: float = 0.0  # if not 0, the learner takes gradient steps: W is its first value over t^decay
    head_start: float = 0.0  # rounds played before the session's first
    batch: float = 1.0  # rounds between updates; infinite if it never learns
    drift: float = 0.0  # the variance that θ gains each round, as a share of its prior's
    between: float = 0.0  # the variance of a session's θ about the common one, in the same unit


class Rounds(NamedTuple):
    """Entry i shows that `seen[i]` had the highest index (−1: nothing), and then `counts[i]` pulls."""

    features: Floats
    offsets: Ints
    offer: Ints
    seen: Ints
    chosen: Ints
    counts: Ints
    session: Ints


class Start(NamedTuple):
    """Coordinate i is `features[:, columns[i]] * factors[i]`. A session starts at m = Aθ + N(0, N)."""

    columns: Ints
    factors: Floats
    # The variances of which `drift` and `between` are shares.
    variances: Floats
    inverse: Floats  # W
    known: Floats  # A
    error: Floats  # N


class Record(NamedTuple):
    """What a pass writes. It skips the arrays that are empty."""

    log_chances: Floats
    mean: Floats
    covariance: Floats
    # The chance of each candidate of the first choices that are seen, one offer after another.
    chances: Floats
    # The mean of (θ, m), and θ's covariance, after each of the entries `marks`, which rise.
    marks: Ints
    path: Floats
    path_covariances: Floats
    session_means: Floats
    session_covariances: Floats


class _Cuts(NamedTuple):
    """Scratch space. A cut moves (m + ξ, e) along its covariance with a row of `normals`."""

    rivals: Ints
    margins: Floats
    normals: Floats
    weights: Floats
    shift: Floats
    reach: Floats
    moves: Floats


class _Offer(NamedTuple):
    """Scratch space: each row less the seen one, its product with `shared`, and its mean index."""

    x: Floats
    spread: Floats
    indices: Floats
    # The covariance of m + ξ.
    shared: Floats
    taken: Floats


@inlined
def _multiply(matrix: Floats, corner: int, rows: Floats, j: int, out: Floats, k: int, d: int) -> None:
    """out[k] = rows[j] @ matrix[corner:corner + d]. Skipping zeros makes a θ per arm cheap."""
    for b in range(matrix.shape[1]):
        out[k, b] = 0.0
    for a in range(d):
        value = rows[j, a]
        if value != 0.0:
            for b in range(matrix.shape[1]):
                out[k, b] += value * matrix[corner + a, b]


@inlined
def _rivals(c: int, size: int, offer: _Offer, jitter2: float, least: float, cuts: _Cuts) -> int:
    """List row c's rivals, the closest first. −1 if one alone leaves it a log chance below `least`."""
    x, spread, index, rivals, margins = offer.x, offer.spread, offer.indices, cuts.rivals, cuts.margins
    count = 0
    for j in range(size):
        if j == c:
            continue
        variance = 0.0
        for a in range(x.shape[1]):
            variance += (x[c, a] - x[j, a]) * (spread[c, a] - spread[j, a])
        margin = (index[c] - index[j]) / math.sqrt(max(variance, 0.0) + 2 * jitter2)
        # Φ(−x) < exp(−x²/2).
        if margin < 0 and -margin * margin / 2 < least:
            return -1
        if margin < FAR and (count < MAX_RIVALS or margin < margins[count - 1]):
            count = min(count + 1, MAX_RIVALS)
            place = count - 1
            while place and margins[place - 1] > margin:
                margins[place], rivals[place] = margins[place - 1], rivals[place - 1]
                place -= 1
            margins[place], rivals[place] = margin, j
    return count


@inlined
def _tail(y: float) -> tuple[float, float]:
    """log Φ(y), and the hazard φ(y)/Φ(y)."""
    if y > TAIL:
        chance = 0.5 * math.erfc(-y / math.sqrt(2))
        return math.log(chance), math.exp(-0.5 * y * y) / (math.sqrt(2 * math.pi) * chance)
    hazard = -y - 1 / y
    return -(0.5 * y * y + math.log(math.sqrt(2 * math.pi) * hazard)), hazard


@compiled
def _win(c: int, size: int, offer: _Offer, jitter2: float, least: float, cuts: _Cuts) -> tuple[float, int]:
    """The log chance that row c has the highest index, and the number of cuts that this leaves in `cuts`."""
    rivals, _, normals, weights, shift, reach, _ = cuts
    x, spread, index = offer.x, offer.spread, offer.indices
    d, count = x.shape[1], _rivals(c, size, offer, jitter2, least, cuts)
    if count < 0:
        return least, 0
    shift.fill(0.0)
    total = 0.0
    for rival in range(count):
        j, r = rivals[rival], min(rival, MAX_CUTS)
        for a in range(d):
            normals[r, a], reach[a] = x[c, a] - x[j, a], spread[c, a] - spread[j, a]
        normals[r, d], reach[d] = 1.0, jitter2
        lead, variance = index[c] - index[j], 0.0
        for a in range(d + 1):
            lead += shift[a] * reach[a]
            variance += normals[r, a] * reach[a]
        for q in range(r):
            overlap = 0.0
            for a in range(d + 1):
                overlap += normals[q, a] * reach[a]
            variance -= weights[q] * overlap * overlap
            overlap *= weights[q]
            for a in range(d + 1):
                normals[r, a] -= overlap * normals[q, a]
        variance = max(variance, 0.0) + jitter2
        deviation = math.sqrt(variance)
        y = lead / deviation
        log_chance, hazard = _tail(y)
        total += log_chance
        if total < least:
            return least, 0
        weights[r] = min(hazard * (hazard + y), MAX_SHRINK) / variance
        for a in range(d + 1):
            shift[a] += hazard / deviation * normals[r, a]
    return total, min(count, MAX_CUTS)


@inlined
def _subtract_outer(matrix: Floats, weight: float, rows: Floats, j: int) -> None:
    for a in range(matrix.shape[0]):
        for b in range(matrix.shape[0]):
            matrix[a, b] -= weight * (rows[j, a] * rows[j, b])


@inlined
def _load(rounds: Rounds, row: int, start: Start, out: Floats, j: int) -> None:
    for a in range(len(start.columns)):
        column = start.columns[a]
        out[j, a] = start.factors[a] * (1.0 if column == CONSTANT else rounds.features[row, column])


@inlined
def _learn(x: Floats, pulls: float, noise: float, z: Floats, s: Floats, w: Floats, work: Floats) -> None:
    """m += k·(x·(θ − m) + noise) with the gain k of `pulls` pulls of x[0]; `s` is the covariance of z."""
    d = len(w)
    _multiply(w, 0, x, 0, work, 0, d)
    width, innovation = 1 / pulls, 0.0
    for b in range(2 * d):
        work[1, b] = 0.0
    for a in range(d):
        width += x[0, a] * work[0, a]
        innovation += x[0, a] * (z[a] - z[d + a])
        for b in range(2 * d):
            work[1, b] += x[0, a] * (s[a, b] - s[d + a, b])
    variance = noise * noise / pulls
    for a in range(d):
        variance += x[0, a] * (work[1, a] - work[1, d + a])
    _subtract_outer(w, 1 / width, work, 0)
    for a in range(d):
        work[0, a] /= width
        z[d + a] += work[0, a] * innovation
        work[1, d + a] += 0.5 * variance * work[0, a]
    for a in range(d):
        for b in range(d):
            s[d + a, b] += work[0, a] * work[1, b]
            s[b, d + a] = s[d + a, b]
            s[d + a, d + b] += work[0, a] * work[1, d + b] + work[0, b] * work[1, d + a]


@inlined
def _begin(start: Start, between: float, record: Record, z: Floats, s: Floats, w: Floats) -> None:
    """A fresh learner, and a θ drawn about the common one that `record` holds."""
    d = len(w)
    for a in range(d):
        z[a] = record.mean[a]
        for b in range(d):
            s[a, b], w[a, b] = record.covariance[a, b], start.inverse[a, b]
            s[d + a, b], s[d + a, d + b] = 0.0, start.error[a, b]
        s[a, a] += between * start.variances[a]
    for a in range(d):
        z[d + a] = 0.0
        for k in range(d):
            z[d + a] += start.known[a, k] * z[k]
            for b in range(d):
                s[d + a, b] += start.known[a, k] * s[k, b]
    for a in range(d):
        for b in range(d):
            s[b, d + a] = s[d + a, b]
        for b in range(a + 1):
            for k in range(d):
                s[d + a, d + b] += s[d + a, k] * start.known[b, k]
            s[d + b, d + a] = s[d + a, d + b]


@inlined
def _solve(matrix: Floats, sides: Floats) -> None:
    """sides = matrix⁻¹ sides, by Gauss-Jordan elimination. A positive definite matrix needs no pivoting."""
    d = len(matrix)
    for k in range(d):
        for a in range(d):
            ratio = matrix[a, k] / matrix[k, k] * (a != k)
            for b in range(d):
                matrix[a, b] -= ratio * matrix[k, b]
                sides[a, b] -= ratio * sides[k, b]
    for k in range(d):
        for a in range(d):
            sides[k, a] /= matrix[k, k]


@compiled
def _pool(start: Start, between: float, record: Record, z: Floats, s: Floats) -> None:
    """Condition the common θ, of covariance P, on the session's, whose prior had P + D."""
    d = len(start.columns)
    mean, covariance = record.mean, record.covariance
    total, gain, change, moved = np.empty((d, d)), np.empty((d, d)), np.empty((d, d)), np.zeros(d)
    for a in range(d):
        for b in range(d):
            total[a, b] = covariance[a, b] + (a == b) * between * start.variances[a]
            gain[a, b], change[a, b] = covariance[a, b], s[a, b] - total[a, b]
    _solve(total, gain)
    for a in range(d):
        for b in range(d):
            moved[a] += gain[b, a] * (z[b] - mean[b])
            total[a, b] = 0.0
            for k in range(d):
                total[a, b] += gain[k, a] * change[k, b]
    for a in range(d):
        mean[a] += moved[a]
        for b in range(a + 1):
            for k in range(d):
                covariance[a, b] += total[a, k] * gain[k, b]
            covariance[b, a] = covariance[a, b]


@inlined
def _copy(z: Floats, s: Floats, mean: Floats, covariance: Floats) -> None:
    for a in range(len(mean)):
        mean[a] = z[a]
    for a in range(len(covariance)):
        for b in range(len(covariance)):
            covariance[a, b] = s[a, b]


@inlined
def _end(start: Start, between: float, record: Record, session: int, z: Floats, s: Floats) -> None:
    if len(record.session_means):
        _copy(z, s, record.session_means[session], record.session_covariances[session])
    if between:
        _pool(start, between, record, z, s)
    else:
        _copy(z, s, record.mean, record.covariance)


@inlined
def _indices(
    rounds: Rounds, i: int, start: Start, bonus: float, sampling: float, state: _State, offer: _Offer
) -> None:
    """Fill `offer` for entry i."""
    z, s, w = state
    x, spread, index, shared, taken = offer
    d, first = len(w), rounds.offsets[rounds.offer[i]]
    for a in range(d):
        for b in range(d):
            shared[a, b] = s[d + a, d + b] + sampling**2 * w[a, b]
    _load(rounds, first + rounds.seen[i], start, taken, 0)
    for j in range(rounds.offsets[rounds.offer[i] + 1] - first):
        _load(rounds, first + j, start, x, j)
        width, value = 0.0, 0.0
        if bonus != 0.0:
            _multiply(w, 0, x, j, spread, j, d)
            for a in range(d):
                width += x[j, a] * spread[j, a]
        # Only differences matter from here on, and a large common part would cost precision.
        for a in range(d):
            x[j, a] -= taken[0, a]
            value += x[j, a] * z[d + a]
        index[j] = value + bonus * math.sqrt(max(width, 0.0))
        _multiply(shared, 0, x, j, spread, j, d)


@compiled
def _chances(c: int, offer: _Offer, jitter2: float, lapse: float, cuts: _Cuts, out: Floats) -> None:
    """Every row's chance. They are approximate, so a fair score needs them scaled to add up to 1."""
    size, total = len(out), 0.0
    for j in range(size):
        log_won, _ = _win(j, size, offer, jitter2, HOPELESS if j == c else NEGLIGIBLE, cuts)
        out[j] = math.exp(log_won) if log_won > NEGLIGIBLE or j == c else 0.0
        total += out[j]
    for j in range(size):
        out[j] = (1 - lapse) * out[j] / total + lapse / size


@inlined
def _choose(
    c: int, size: int, offer: _Offer, jitter2: float, lapse: float, cuts: _Cuts, state: _State
) -> tuple[float, float]:
    """Condition the state on row c's being taken. Returns the chance of that, and that it was a lapse."""
    z, s, w = state
    log_won, count = _win(c, size, offer, jitter2, HOPELESS, cuts)
    chance = (1 - lapse) * math.exp(log_won) + lapse / size
    meant = (1 - lapse) * math.exp(log_won) / chance
    if count and meant > 0:
        # The mixture of a meant choice and a lapse is wider along the shift between them.
        for a in range(len(w)):
            cuts.normals[count, a] = cuts.shift[a]
        cuts.weights[count] = meant - 1
        for r in range(count + 1):
            _multiply(s, len(w), cuts.normals, r, cuts.moves, r, len(w))
        for r in range(count + 1):
            _subtract_outer(s, meant * cuts.weights[r], cuts.moves, r)
        for a in range(len(z)):
            z[a] += meant * cuts.moves[count, a]
    return chance, 1 - meant


@inlined
def _decay(start: Start, decay: float, played: float, w: Floats) -> None:
    for a in range(len(w) if decay else 0):
        shrink = (played + 1) ** -decay
        for b in range(len(w)):
            w[a, b] = start.inverse[a, b] * shrink


@inlined
def _forget(start: Start, amount: float, w: Floats) -> None:
    for a in range(len(w)):
        if start.inverse[a, a] > 0:
            w[a, a] += amount


@inlined
def _drift(start: Start, share: float, learns: bool, s: Floats) -> None:
    d = len(start.variances)
    for a in range(d if share else 0):
        gained = share * start.variances[a]
        s[a, a] += gained
        if not learns:
            # One who does not learn acts on θ itself.
            s[a, d + a] += gained
            s[d + a, a] += gained
            s[d + a, d + a] += gained


@compiled
def run(rounds: Rounds, learner: Learner, start: Start, record: Record, widest: int) -> None:
    """One pass. `record` comes with θ's prior, and leaves with its posterior."""
    d, entries = len(start.columns), len(rounds.offer)
    z, s, w = state = np.empty(2 * d), np.empty((2 * d, 2 * d)), np.empty((d, d))
    taken, work = np.empty((1, d)), np.empty((2, 2 * d))
    offer = _Offer(np.empty((widest, d)), np.empty((widest, d)), np.empty(widest), np.empty((d, d)), taken)
    cuts = _Cuts(
        np.empty(MAX_RIVALS, np.int64),
        np.empty(MAX_RIVALS),
        np.empty((MAX_CUTS + 1, d + 1)),
        np.empty(MAX_CUTS + 1),
        np.empty(d + 1),
        np.empty(d + 1),
        np.empty((MAX_CUTS + 1, 2 * d)),
    )
    played, waiting, lapsed = 0.0, 0.0, 0.0
    learnt, written, mark = 0, 0, 0
    for i in range(entries):
        if i == 0 or rounds.session[i] != rounds.session[i - 1]:
            _begin(start, learner.between, record, z, s, w)
            played, waiting, learnt, lapsed = 0.0, 0.0, i, -1.0
        size, c = rounds.offsets[rounds.offer[i] + 1] - rounds.offsets[rounds.offer[i]], rounds.seen[i]
        age = math.log((learner.head_start + played + 1) / REFERENCE_ROUND)
        record.log_chances[i] = 0.0
        if c >= 0 and size > 1:
            bonus = learner.bonus * math.exp(learner.bonus_power * age)
            jitter2 = learner.jitter**2 * math.exp(2 * learner.jitter_power * age)
            odds = learner.lapse / (1 - learner.lapse) * math.exp(learner.lapse_power * age)
            lapse = odds / (1 + odds)
            lapse += learner.spells * (lapsed - lapse) * (lapsed >= 0)
            _indices(rounds, i, start, bonus, learner.sampling, state, offer)
            chance, lapsed = _choose(c, size, offer, jitter2, lapse, cuts, state)
            if written + size <= len(record.chances):
                _chances(c, offer, jitter2, lapse, cuts, record.chances[written : written + size])
                chance = record.chances[written + c]
            record.log_chances[i] = math.log(chance)
            written += size

        pulls = float(rounds.counts[i])
        played, waiting = played + pulls, waiting + pulls
        if waiting >= learner.batch:
            for k in range(learnt, i + 1):
                _load(rounds, rounds.offsets[rounds.offer[k]] + rounds.chosen[k], start, taken, 0)
                _learn(taken, float(rounds.counts[k]), learner.noise, z, s, w, work)
            _decay(start, learner.decay, played, w)
            _forget(start, waiting * learner.forgetting * math.exp(learner.forgetting_power * age), w)
            learnt, waiting = i + 1, waiting % learner.batch
        _drift(start, pulls * learner.drift, math.isfinite(learner.batch), s)

        if mark < len(record.marks) and record.marks[mark] == i:
            _copy(z, s, record.path[mark], record.path_covariances[mark])
            mark += 1
        if i + 1 == entries or rounds.session[i] != rounds.session[i + 1]:
            _end(start, learner.between, record, rounds.session[i], z, s)
