"""The two disagreement coefficients, and the bounds on ρ that they give."""

from dataclasses import dataclass

import numpy as np

from ilb.numerics.arrays import Floats
from ilb.pac.checks import number
from ilb.pac.complexity import Comparisons
from ilb.pac.instance import PacInstance


@dataclass(frozen=True)
class DisagreementCoefficients:
    """The coefficients at ε, and the bounds on ρ of Li et al.'s Corollary 2.16.

    `uniform_gap` is the least that leaving the best policy's action costs in any context. Both bounds need
    ε > 0, and `policy_bound` a positive `uniform_gap`; otherwise they are None.
    """

    policy: float
    cost_sensitive: float
    uniform_gap: float | None
    policy_bound: float | None
    cost_sensitive_bound: float | None


def disagreement(instance: PacInstance, epsilon: float = 0.0) -> DisagreementCoefficients:
    """sup over radii r ≥ ε of P(some policy within r of the best differs from it) / r.

    The radius is the probability of differing for `policy`, and the gap for `cost_sensitive`.
    """
    epsilon = number(epsilon, "epsilon", 0)
    task = Comparisons(instance)
    differs, actions = task.rivals != task.best, task.lost.shape[1]

    def coefficient(radii: Floats, least: float) -> float:
        # A context joins the region at the radius of the nearest rival that differs there.
        entry = np.where(differs, radii[:, None], np.inf).min(axis=0, initial=np.inf)
        order = np.argsort(entry)
        with np.errstate(divide="ignore"):
            return float((np.cumsum(task.mass[order]) / np.maximum(entry[order], least)).max())

    distances = differs @ task.mass
    others = (task.lost / task.mass[:, None])[np.arange(actions) != task.best[:, None]]
    gap = float(others.min()) if len(others) else None
    cost_sensitive = coefficient(task.gaps(task.rivals), epsilon)
    policy_bound = None
    if epsilon > 0 and gap is not None and gap > 0:
        policy_bound = 2 * actions * coefficient(distances, epsilon / gap) / (epsilon * gap)
    bound = 2 * actions * cost_sensitive / epsilon if epsilon > 0 else None
    return DisagreementCoefficients(coefficient(distances, epsilon), cost_sensitive, gap, policy_bound, bound)
