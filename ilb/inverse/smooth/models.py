"""Three accounts of a log, each over a grid of its unknown settings.

The rewards are f = basis·w with w standard normal, which is a Gaussian process.

- A *learner* holds a posterior for f, with mean μ and standard deviation σ, and prefers the arm with the
  highest (μ − level)/σ. The level is a few σ above the μ of its most pulled arm. UCB chooses so, with the
  top index as the level, and Thompson sampling nearly so. Pulls fix σ, and μ is linear in f up to noise.
  A sampler also favours *exposed* arms, at the edge or far from others, since a draw peaks there more often.
- A *standing* preference has the utility f in every round.
- A *blind* chooser is the learner with f = 0: it explores, and no arm is better than another.

All three may also stay near their last choice, and choose at random in a share of rounds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, logsumexp

from ilb.errors import NotApplicable
from ilb.inverse.decisions import Decisions
from ilb.inverse.smooth.logit import Laplace, fit_logit
from ilb.inverse.smooth.sample import Sample, sample_of
from ilb.numerics.arrays import Floats, Ints
from ilb.numerics.gaussian_process import squared_exponential

# In units of the arms' root-mean-square distance from their centre. The longest is nearly a plane.
LENGTH_SCALES = 2.0 / 1.45 ** np.arange(10)
# The variance that the learner assumes of the noise, over that of the rewards.
RIDGES = (0.03, 0.2, 1.4)
# The standard deviation of the utilities' weights: from a vague chooser to one that never errs.
SHARPNESSES = 0.5 * 2.0 ** np.arange(7)
# Prior deviations of the level, in σ, and of its slope in log t.
LEVEL_SDS = (3.0, 0.5)
# The prior deviation of the exposure's weight, and the draws that estimate the exposure.
EXPOSURE_SD, EXPOSURE_DRAWS = 0.5, 4000
# The prior deviation of the log odds that a unit of distance costs a move.
NEAR_SD = 2.0
# More pulls of an arm count as this many, which keeps σ² well above the rounding of the matrices.
MAX_COUNT = 1e6
# The share of the kernel's variance that the basis may leave out, and the most functions that it may have.
LEFT_OUT, MAX_BASIS = 1e-3, 150
# Shorter length-scales are not tried once the log evidence has fallen this far below the best. It can dip
# among the longest, so those with a basis up to this size, which cost little, never end the search.
BEHIND, SMALL_BASIS = 8.0, 30


@dataclass(frozen=True)
class SmoothFit:
    """The posterior of the rewards under one setting, in units of their prior standard deviation."""

    log_evidence: float
    length_scale: float
    random_share: float
    mean: Floats
    # The covariance is root·rootᵀ.
    root: Floats


@dataclass(frozen=True)
class Accounts:
    learner: list[SmoothFit] = field(default_factory=list)
    standing: list[SmoothFit] = field(default_factory=list)
    blind: list[Laplace] = field(default_factory=list)

    def add(
        self, sample: Sample, steps: Floats, basis: Floats, length_scale: float, ridges: Sequence[float]
    ) -> float:
        """Fit each account with this basis. Returns the log evidence of those that have rewards."""
        standing = np.broadcast_to(basis, (len(steps), *basis.shape))
        models = [_model(length_scale, basis, *fit) for fit in _sharpen(sample, standing, steps)]
        self.standing.extend(models)
        exposure = np.broadcast_to(EXPOSURE_SD * _exposure(basis)[:, None], steps.shape)
        for ridge in ridges:
            rewards, levels = learner_columns(sample, basis, ridge)
            levels = np.concatenate((levels, exposure), axis=2)
            # Under a negative level it would return to its favourites, which is a preference.
            self.blind.extend(fit for _, fit in _sharpen(sample, levels, steps) if fit.mode[0] > 0)
            # Choices cannot show more than the learner knows, so its own uncertainty is added.
            unknown = _covariances(sample.totals[None], basis, ridge)[0]
            fits = _sharpen(sample, np.concatenate((rewards, levels), axis=2), steps)
            self.learner.extend(learners := [_model(length_scale, basis, *fit, unknown) for fit in fits])
            models += learners
        return log_evidence(models)


def log_evidence(fits: Sequence[SmoothFit | Laplace]) -> float:
    """That of an account whose settings are equally likely."""
    return float(logsumexp([fit.log_evidence for fit in fits]) - np.log(len(fits)))


def fit_accounts(log: Decisions, rng: np.random.Generator) -> Accounts:
    sample, points = sample_of(log, rng), standardised(log.features)
    distances = cdist(points, points)
    # The length of each possible move.
    steps = (distances[sample.previous] * (sample.previous >= 0)[:, None])[..., None]
    accounts = Accounts(blind=[fit_logit(sample, steps, np.array([NEAR_SD]))])
    spacing, best = np.median(np.where(distances > 0, distances, np.inf).min(axis=1)), -np.inf
    for length_scale in LENGTH_SCALES[spacing <= LENGTH_SCALES]:
        if (basis := basis_of(points, length_scale)).shape[1] > MAX_BASIS:
            break
        best = max(best, evidence := accounts.add(sample, steps, basis, length_scale, RIDGES))
        if evidence < best - BEHIND and basis.shape[1] > SMALL_BASIS:
            break
    if len(points) <= MAX_BASIS:
        # Rewards need not be smooth. Between unrelated arms, the ridge matters only for the first pulls.
        accounts.add(sample, steps, np.eye(len(points)), 0.0, RIDGES[1:2])
    if not accounts.learner:
        raise NotApplicable(f"the arms vary in more than {MAX_BASIS} ways, too many for a smooth function")
    return accounts


def standardised(arms: Floats) -> Floats:
    """Each feature counts alike whatever its unit, and the mean squared distance from the centre is 1."""
    varying = arms[:, np.ptp(arms, axis=0) > 0]
    if not varying.size:
        raise NotApplicable("all arms have the same features")
    varying = (varying - varying.min(axis=0)) / np.ptp(varying, axis=0)
    return (varying - varying.mean(axis=0)) / (varying.std(axis=0) * np.sqrt(varying.shape[1]))


def basis_of(points: Floats, length_scale: float) -> Floats:
    """The kernel's leading eigenvectors, each times the root of its eigenvalue."""
    values, vectors = np.linalg.eigh(squared_exponential(points, length_scale))
    kept = np.cumsum(values) > LEFT_OUT * values.sum()
    return vectors[:, kept] * np.sqrt(values[kept])


def _covariances(counts: Floats | Ints, basis: Floats, ridge: float) -> Floats:
    """The learner's posterior covariance of w, for each row of `counts`."""
    weights = np.minimum(counts, MAX_COUNT)[:, None] / ridge
    return np.linalg.inv((basis.T * weights) @ basis + np.eye(basis.shape[1])).astype(float)


def beliefs(counts: Floats, basis: Floats, ridge: float) -> tuple[Floats, Floats]:
    """For each row of `counts`: the matrix that takes w to the learner's expected μ, and its σ."""
    unlearnt = basis @ _covariances(counts, basis, ridge)
    return basis - unlearnt, np.sqrt(np.einsum("tar,ar->ta", unlearnt, basis))


def learner_columns(sample: Sample, basis: Floats, ridge: float) -> tuple[Floats, Floats]:
    """(μ − level)/σ is linear in w and in the level's two numbers. These are the columns of each."""
    means, deviations = beliefs(sample.counts, basis, ridge)
    leader = np.arange(len(means)), sample.counts.argmax(axis=1)
    time = np.log1p(sample.counts.sum(axis=1))
    level = (
        -deviations[leader][:, None] * np.column_stack((np.ones(len(time)), time - time.mean())) * LEVEL_SDS
    )
    return (means - means[leader][:, None]) / deviations[..., None], level[:, None] / deviations[..., None]


def _exposure(basis: Floats) -> Floats:
    """The log of how often each arm is the best under the prior, up to a constant."""
    # With the symmetric root of the kernel, the draws do not depend on the eigenvectors' signs.
    normal = np.random.default_rng(0).standard_normal((EXPOSURE_DRAWS, len(basis)))
    best = (normal @ (basis / np.linalg.norm(basis, axis=0)) @ basis.T).argmax(axis=1)
    return np.log1p(np.bincount(best, minlength=len(basis)))


def _sharpen(sample: Sample, columns: Floats, steps: Floats) -> Iterator[tuple[float, Laplace]]:
    """A fit for each sharpness, until the evidence falls."""
    both, last = np.concatenate((columns, steps), axis=2), None
    for sharpness in SHARPNESSES:
        deviations = np.repeat((sharpness, NEAR_SD), (columns.shape[2], steps.shape[2]))
        fit = fit_logit(sample, both, deviations, last and last.mode)
        yield sharpness, fit
        if last and fit.log_evidence < last.log_evidence:
            return
        last = fit


def _model(
    length_scale: float, basis: Floats, sharpness: float, fit: Laplace, unknown: Floats | float = 0.0
) -> SmoothFit:
    size = basis.shape[1]
    covariance = np.linalg.inv(fit.precision)[:size, :size] / sharpness**2 + unknown
    return SmoothFit(
        fit.log_evidence,
        length_scale,
        expit(fit.mode[-1]),
        basis @ fit.mode[:size] / sharpness,
        basis @ np.linalg.cholesky(covariance),
    )
