"""Randomised learners: an arm's chance of being chosen falls with its gap, through one of a few links."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ilb.errors import NotApplicable
from ilb.inverse.auto.fit import Fit, Kind, default_noise
from ilb.inverse.auto.frame import Frame
from ilb.inverse.auto.sequence import geometric_edges, window_counts
from ilb.inverse.auto.specialists.truncation import truncate
from ilb.numerics.arrays import Floats, Ints

Shape = Literal["probit", "softmax", "inverse_gap"]

LEARNERS: dict[Shape, Kind] = {
    "probit": Kind.THOMPSON,
    "softmax": Kind.SOFTMAX,
    "inverse_gap": Kind.INVERSE_GAP,
}
FIXED = (
    "its preferences do not sharpen with time, so the order is one of popularity: the log may begin after"
    " the learning, or come from a policy that does not learn"
)
# A cell's deviance counts in full up to about this much. Beyond it the learner had probably changed its mind.
DEVIANCE_CAP = 40.0
# Above this many independent arms, each is updated as if the others stood still.
MAX_COUPLED = 200
# The share of its pulls that least squares would need to match Vowpal Wabbit's default regressor, roughly.
ONLINE_EFFICIENCY = 0.04


@dataclass(frozen=True)
class Link:
    """The gap is multiplied by t to the `power`, or for a probit divided by its posterior deviation."""

    shape: Shape
    power: float = 0.0


@dataclass(frozen=True, eq=False)
class LinkFit:
    link: Link
    scores: Floats
    uniform: float
    loss: float
    chances: Floats


class ChoiceTable:
    """A log as a table: a row for each window of rounds, even in log t, and a column for each arm."""

    def __init__(self, frame: Frame) -> None:
        self.frame, rounds = frame, frame.log.rounds
        first = min(max(frame.rank, 10), max(rounds // 10, 1))
        ratio = max((rounds / first) ** (1 / max(12000 / frame.size, 7)), 1.2)
        edges = geometric_edges(rounds, ratio, max(first, int(rounds / 3**7)) if ratio > 3 else first)
        table = window_counts(frame, edges)
        # A learner that holds each draw for a batch has made that many times fewer choices.
        self.edges, self.batch = edges[1:], frame.repeats
        self.counts, self.before = table[1:] / self.batch, np.cumsum(table, axis=0)[:-1]
        self.sizes = self.counts.sum(axis=1, keepdims=True)
        self.times = (edges[1:-1] + edges[2:])[:, None] / (2 * rounds)
        self.growth = self.times * rounds / edges[1:-1, None]
        self.rows = np.arange(len(self.counts))
        self.leaders = np.array([frame.most_pulled(row) for row in self.counts])
        self.pulled = np.flatnonzero(self.counts)
        self.diagonal = frame.independent and frame.rank > MAX_COUPLED

    def tail_persists(self) -> bool:
        """Whether rarely pulled arms are pulled at a rate that falls more slowly than 1/t."""
        frame, rounds = self.frame, self.frame.log.rounds
        rare = frame.totals <= np.median(frame.totals[frame.totals > 0])
        earlier, later = window_counts(frame, np.array([rounds // 16, rounds // 4, rounds])) @ rare
        return bool(later > earlier + math.sqrt(later + earlier))

    def merge_leaders(self) -> None:
        """Credit a window's leader with the long runs of arms that led for only a part of it."""
        log = self.frame.log
        bounds = np.searchsorted(log.ends, self.edges, side="right")
        for row, (start, stop) in enumerate(itertools.pairwise(bounds)):
            pulled, counts = self.frame.pulled[start:stop], self.counts[row]
            runs = np.bincount(pulled, minlength=self.frame.size)
            lone = np.bincount(pulled[log.counts[start:stop] == self.batch], minlength=self.frame.size)
            held = counts * (1 - counts / self.sizes[row]) > 1.3 * runs + 3
            counts[held] = np.minimum(lone, counts)[held]
            counts[self.leaders[row]] += self.sizes[row, 0] - counts.sum()
        self.pulled = np.flatnonzero(self.counts)

    def sharpness(self, link: Link) -> Floats:
        return self._precision if link.shape == "probit" else self.times**link.power

    @cached_property
    def _precision(self) -> Floats:
        """One over the posterior deviation of each arm's gap to the window's leader."""
        frame = self.frame
        if frame.independent:
            variances = 1 / (self.before + 1)
            variances = variances + variances[self.rows, self.leaders, None]
            return np.sqrt(np.where(self.before > 10, self.growth, 1) / variances)
        variances = np.empty_like(self.counts)
        for row, leader in enumerate(self.leaders):
            apart = frame.points - frame.points[leader]
            inverse = frame.estimate_covariance(self.before[row])
            variances[row] = np.einsum("ij,ij->i", apart @ inverse, apart)
        return np.sqrt(np.divide(self.growth, variances, where=variances > 0, out=np.zeros_like(variances)))

    def model(self, link: Link, sharpness: Floats, scores: Floats) -> tuple[Floats, Floats, Ints]:
        """Each arm's chance, the slope of its own weight in its gap, and the arms that have no gap."""
        values = scores if self.frame.independent else self.frame.points @ scores
        tops = np.full_like(self.leaders, np.argmax(values)) if link.shape == "inverse_gap" else self.leaders
        x = (values[tops, None] - values) * sharpness
        if link.shape == "inverse_gap":
            chances = 1 / (len(self.frame.inside) + x)
            slopes = -(chances**2) * sharpness
            chances[self.rows, self.leaders] += 1 - chances.sum(axis=1)
            return chances, slopes, tops
        # The quadratic is within a few per cent of the log-odds Φ(−x)/Φ(x) up to x = 5.
        linear, bend = (1.25, 0.33 * np.abs(x)) if link.shape == "probit" else (1.0, 0.0)
        odds = -x * (linear + bend)
        chances = np.exp(np.maximum(odds - odds.max(axis=1, keepdims=True), -60))
        chances /= chances.sum(axis=1, keepdims=True)
        return chances, -chances * sharpness * (linear + 2 * bend), tops

    def deviances(self, chances: Floats) -> Floats:
        expected = chances * self.sizes
        deviances, seen = 2 * (expected - self.counts), self.counts.flat[self.pulled]
        deviances.flat[self.pulled] += 2 * seen * np.log(seen / expected.flat[self.pulled])
        return deviances

    def loss(self, chances: Floats) -> float:
        """Minus the log-likelihood, up to a constant, with the worst cells' part capped."""
        return DEVIANCE_CAP / 2 * float(np.log1p(self.deviances(chances) / DEVIANCE_CAP).sum())

    def solution(self, link: Link, sharpness: Floats, scores: Floats, uniform: float) -> LinkFit:
        chances = (1 - uniform) * self.model(link, sharpness, scores)[0] + uniform / self.frame.size
        return LinkFit(link, scores, uniform, self.loss(chances), chances)

    def score(self, found: LinkFit, sharpness: Floats) -> tuple[Floats, Floats]:
        """The gradient of minus the loss, and the Fisher information."""
        frame, (own, slopes, tops) = self.frame, self.model(found.link, sharpness, found.scores)
        slopes *= 1 - found.uniform
        slopes[self.rows, self.leaders] = 0
        if found.link.shape == "inverse_gap":
            own = np.zeros_like(own)
            own[self.rows, self.leaders] = 1
        # An arm's chance moves by slope·(top − arm), less its share `own` of what all arms gain.
        weights = 1 / (1 + self.deviances(found.chances) / DEVIANCE_CAP) / found.chances
        residuals, weights = weights * (self.counts - self.sizes * found.chances), weights * self.sizes
        pulls = slopes * (residuals - (residuals * own).sum(axis=1, keepdims=True))
        pulls[self.rows, tops] -= pulls.sum(axis=1)
        squares = weights * slopes**2
        if self.diagonal:
            diagonal = squares.sum(axis=0)
            np.add.at(diagonal, tops, squares.sum(axis=1))
            return -pulls.sum(axis=0), np.diag(diagonal)
        points, heads = frame.points, frame.points[tops]

        def summed(cells: Floats) -> Floats:
            return cells.sum(axis=1, keepdims=True) * heads - cells @ points

        moved = summed(slopes)
        cross = heads.T @ (squares @ points) + moved.T @ summed(weights * slopes * own)
        information = (
            points.T * squares.sum(axis=0) @ points
            + heads.T * squares.sum(axis=1) @ heads
            + moved.T * (weights * own**2).sum(axis=1) @ moved
        )
        return -pulls.sum(axis=0) @ points, information - cross - cross.T

    def solve(self, link: Link, start: Floats, steps: int, uniform: float = 0.01) -> tuple[LinkFit, Floats]:
        """Fisher scoring from the best multiple of `start`. Also returns the information."""
        sharpness = self.sharpness(link)
        found = self.solution(link, sharpness, start, uniform)
        for factor in (2.5, 0.4):
            for _ in range(12):
                trial = self.solution(link, sharpness, found.scores * factor, uniform)
                if trial.loss > found.loss - 0.01:
                    break
                found = trial
        for _ in range(steps):
            previous = found
            share = (self.counts / found.chances).sum() / self.sizes.sum() / self.frame.size
            uniform = min(max(found.uniform * min(share, 3.0) ** 1.5, 1e-7), 0.9)
            found = min(
                found, self.solution(link, sharpness, found.scores, uniform), key=lambda one: one.loss
            )
            gradient, information = self.score(found, sharpness)
            prior = self.frame.prior_precision(2 * found.scores)
            information += prior
            gradient -= prior @ found.scores
            step = (
                gradient / np.diag(information) if self.diagonal else np.linalg.solve(information, gradient)
            )
            for length in 0.3 ** np.arange(6):
                trial = self.solution(link, sharpness, found.scores + length * step, found.uniform)
                if trial.loss < found.loss:
                    found = trial
                    break
            if previous.loss - found.loss < 0.3:
                break
        return found, information

    def initial_scores(self) -> Floats:
        """Invert the probit link in each cell that has pulls, and regress."""
        frame, sharpness = self.frame, self.sharpness(Link("probit"))
        rows, arms = np.nonzero(self.counts)
        counts, sharp = self.counts[rows, arms], sharpness[rows, arms]
        odds = np.log(self.counts[rows, self.leaders[rows]] / counts)
        x, weights = np.sqrt(3.6 + 3 * odds) - 1.9, np.sqrt(np.minimum(counts, 20))
        if frame.independent:
            return -np.bincount(arms, weights * sharp * x, frame.size) / (
                np.bincount(arms, weights * sharp**2, frame.size) + 1e-9
            )
        design = (frame.points[self.leaders[rows]] - frame.points[arms]) * (weights * sharp)[:, None]
        return np.linalg.lstsq(design, weights * x, 1e-3)[0].astype(float)

    def start(self, link: Link, direction: Floats) -> Floats:
        """`direction` at about the length that suits a link."""
        values = self.frame.points @ direction
        typical = np.median((values.max() - values) * self.sharpness(link)[-1]) or np.ptp(values)
        return direction * (10 * self.frame.size if link.shape == "inverse_gap" else 4) / typical

    def greedy_chances(self) -> Floats:
        lead = np.minimum(self.counts[self.rows, self.leaders], self.sizes[:, 0] - 0.5) / self.sizes[:, 0]
        chances = np.tile((1 - lead[:, None]) / (self.frame.size - 1), self.frame.size)
        chances[self.rows, self.leaders] = lead
        return chances

    def explained(self, chances: Floats) -> float:
        """The gain in log-likelihood over uniform choice, as a share of what earlier counts gain."""
        recent = (
            np.vstack([self.before[:1], self.counts[:-1]]) + 1 / self.frame.size + 0.1 * (self.before > 0)
        )
        recent = 0.99 * recent / recent.sum(axis=1, keepdims=True) + 0.01 / self.frame.size
        seen = self.counts.flat[self.pulled]
        model, free = (
            seen @ np.log(table.flat[self.pulled] * self.frame.size) for table in (chances, recent)
        )
        return max(float(model), 0.0) / max(float(model), float(free), 1e-9)


def best_link(choices: ChoiceTable) -> tuple[LinkFit, Floats]:
    """Try each link briefly, and finish the best. Only a posterior gives up on bad arms quickly."""
    frame = choices.frame
    direction = choices.initial_scores()
    if np.ptp(frame.points @ direction) < 1e-9:
        raise NotApplicable("the features do not tell the often pulled arms from the others")
    if not choices.tail_persists():
        found, information = choices.solve(Link("probit"), direction, 20, 1e-3)
        if found.loss < choices.loss(choices.greedy_chances()):
            return found, information
    choices.merge_leaders()
    # Where the leader dwarfs all other arms, their order among themselves is the better guide.
    centred = frame.points - frame.points.mean(axis=0)
    popularity = np.log1p(choices.counts.sum(axis=0))
    tail = popularity if frame.independent else np.linalg.lstsq(centred, popularity, 1e-4)[0]
    tried = []
    for link in (Link("probit"), Link("softmax", 0.5), Link("inverse_gap", 0.5)):
        start = direction if link.shape == "probit" else choices.start(link, tail)
        tried.append(choices.solve(link, start, 5)[0])
    rival = min(tried[1:], key=lambda found: found.loss)
    for power in (0.0, 1.0):
        tried.append(choices.solve(replace(rival.link, power=power), rival.scores, 2, rival.uniform)[0])
    best = min(tried, key=lambda found: found.loss)
    return choices.solve(best.link, best.scores, 20, best.uniform)


def fit_link(choices: ChoiceTable, found: LinkFit, information: Floats) -> Fit:
    frame = choices.frame
    greedy = choices.greedy_chances()
    # Each parameter gains a half by chance. The simpler story stands unless it is clearly worse.
    chance = (frame.rank - len(greedy)) / 2 + 3 * math.sqrt((frame.rank + len(greedy)) / 2)
    if (found.link.shape != "probit" or choices.tail_persists()) and choices.loss(
        greedy
    ) < found.loss + chance:
        return _greedy(choices, greedy)
    expected = found.chances * choices.sizes
    busy = expected > 1
    dispersion = 2 * float(np.median(choices.deviances(found.chances)[busy])) if busy.any() else 1.0
    covariance = max(dispersion, 1.0) * np.linalg.inv(information)
    fixed = found.link == Link("softmax", 0.0)
    fit = Fit(
        Kind.FIXED_SOFTMAX if fixed else LEARNERS[found.link.shape],
        found.scores,
        covariance,
        choices.explained(found.chances),
        noise_covariance=_learner_covariance(choices, found.link.shape == "inverse_gap"),
        unit=1.0 if found.link.shape == "probit" else None,
        unit_error=0.08,
        # Any link fits a fixed preference, unless the features bear it out.
        caveat=FIXED if fixed and (frame.size < 2 * frame.rank or dispersion > 3) else "",
        diagnostics={"uniform_share": found.uniform},
    )
    return fit if frame.independent or found.link.shape != "inverse_gap" else _with_leader(choices, fit)


def _learner_covariance(choices: ChoiceTable, online: bool) -> Floats:
    """The choices average the learner's estimates over time, so they know less than its last one.

    A learner that takes `online` gradient steps knows far less than least squares would.
    """
    frame = choices.frame
    counts = choices.before[np.abs(choices.edges[:-1] / frame.log.rounds - 0.4).argmin()]
    counts = counts * (ONLINE_EFFICIENCY if online else 1)
    return frame.estimate_covariance(counts)


def _with_leader(choices: ChoiceTable, fit: Fit) -> Fit:
    """Add that the most pulled arm looked best, which a link that is flat at the top ignores."""
    points = choices.frame.points
    rows = points[choices.frame.leader] - points
    noise = default_noise(points @ fit.scores)
    blur = noise * np.sqrt(np.einsum("ij,ij->i", rows @ _learner_covariance(choices, False), rows).clip(0))
    scores, covariance = truncate(fit.scores, fit.covariance, rows, np.zeros(len(rows)), blur)
    return replace(fit, scores=scores, covariance=covariance)


def _greedy(choices: ChoiceTable, chances: Floats) -> Fit:
    """Such a log shows which arm looked best and nothing else."""
    frame, leader, explained = choices.frame, choices.frame.leader, choices.explained(chances)
    if frame.independent:
        caveat = "its other pulls are at random, so they show only which arm it prefers"
        return Fit(Kind.GREEDY, frame.points[leader], np.eye(frame.rank), explained, caveat=caveat)
    prior = np.linalg.inv(frame.metric).astype(float)
    guess = prior @ (frame.points[leader] - frame.points.mean(axis=0))
    guess *= math.sqrt(frame.rank / (guess @ frame.metric @ guess + 1e-300))
    fit = Fit(
        Kind.GREEDY, 1e-3 * guess, prior, explained, noise_covariance=_learner_covariance(choices, True)
    )
    return _with_leader(choices, fit)
