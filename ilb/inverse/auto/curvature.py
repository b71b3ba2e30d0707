"""On fixed arms: would the same learner, on squares and products of the features too, have chosen so?"""

from dataclasses import replace

import numpy as np

from ilb.errors import option
from ilb.inverse.auto import thresholds
from ilb.inverse.auto.filter.baselines import item_codes
from ilb.inverse.auto.filter.model import Model, Track
from ilb.inverse.auto.filter.posterior import Posterior
from ilb.inverse.auto.filter.search import FIRST_STEPS
from ilb.inverse.auto.filter.settings import climb
from ilb.inverse.auto.filter.space import Space
from ilb.inverse.types import Check
from ilb.numerics.arrays import Floats, Ints

# Products are taken among this many directions, which keeps their number at six.
DIRECTIONS = 3
# A product with less than this share of its size beyond the linear features' reach adds nothing.
NEW = 1e-6
CHECKS = ("residuals", "linearity")


def test(posterior: Posterior, track: Track) -> Check:
    """`track` is the posterior's part of the log, with the further columns."""
    fit, ridge, d = posterior.fit, posterior.fit.model.ridge, posterior.part.d
    more = np.full(track.d - d, thresholds.CURVE_RIDGE * np.median(ridge[fit.model.used]))
    bent = climb(track, Model(fit.model.learner, np.insert(ridge, d, more)), fit.free, FIRST_STEPS)
    gain = bent.log_posterior - fit.log_posterior
    limit = thresholds.MIN_GAIN - thresholds.APPROXIMATION_ERROR * fit.found.total
    rows = track.rounds.features[: len(posterior.log.features)] * track.space.factors
    alike = np.corrcoef(rows @ bent.found.mean, rows[:, :d] @ fit.found.mean)[0, 1]
    differs = 2 - 2 * alike > thresholds.MIN_EFFECT**2
    pulls = np.bincount(item_codes(posterior.log)[posterior.log.rows], posterior.log.counts)
    others = int(pulls.sum() - pulls.max())
    if differs and abs(gain) <= limit and others < thresholds.LEAST_OTHERS:
        return _unshown(
            f"With {others} pulls of arms other than the favourite, a curve fits as well as a line."
        )
    return curved(bool(differs and gain > limit))


def unaided(posterior: Posterior, checks: tuple[Check, ...]) -> tuple[Check, ...]:
    """For a learner that no specialist bears out. With habits enough, a line can mimic any popularity."""
    if posterior.subsampled or posterior.log_chance - posterior.popularity > thresholds.BEHIND_POPULARITY:
        return checks
    found = _unshown("No known learner fits closely, and a line foretells little that popularity does not.")
    return (*(check for check in checks if check.name not in CHECKS), found)


def _unshown(why: str) -> Check:
    return Check("linearity", False, f"{why} {option('method', 'smooth')} does not assume a line.")


def curved(bends: bool) -> Check:
    if not bends:
        return Check("residuals", True, "A curve in the features explains the choices no better than a line.")
    advice = f"Try {option('method', 'smooth')}, or add squares and products of the features."
    return Check("residuals", False, f"The rewards are not linear in the features. {advice}")


def products(arms: Floats, totals: Ints | Floats, space: Space) -> Floats:
    """The squares and products along the directions in which the pulls differ most, of variance 1 in all."""
    standard, weights = (arms - arms.mean(axis=0)) * space.factors, np.sqrt(totals)
    centred = (standard - np.average(standard, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    leading = standard @ np.linalg.svd(centred, full_matrices=False)[2][:DIRECTIONS].T
    first, second = np.triu_indices(leading.shape[1])
    columns = leading[:, first] * leading[:, second]
    columns -= columns.mean(axis=0)
    beyond = columns - standard @ np.linalg.lstsq(standard, columns)[0]
    columns = columns[:, beyond.std(axis=0) > NEW * standard.std()]
    return columns / (columns.std(axis=0) * np.sqrt(columns.shape[1]))


def beside(track: Track, plain: Track) -> Track | None:
    """A track with such columns, in which the others keep the standard coordinates of the `plain` one."""
    factors = np.append(plain.space.factors, np.ones(track.d - plain.d))
    return replace(track, space=replace(track.space, factors=factors)) if track.d > plain.d else None
