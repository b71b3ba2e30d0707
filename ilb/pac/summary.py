"""Every measure of how hard an instance is, under the keys of `ilb complexity --json`."""

import math
from dataclasses import asdict
from typing import Any

from ilb.errors import NotApplicable
from ilb.pac.checks import number
from ilb.pac.complexity import Complexity, lower_bound, rho, rho_lin, rho_values, sample_budgets
from ilb.pac.disagreement import disagreement
from ilb.pac.instance import PacInstance


def summarize(instance: PacInstance, epsilon: float, delta: float, assumes_noise: bool) -> dict[str, Any]:
    """With `assumes_noise`, the instance's noise is a stand-in, so no number of samples follows from it."""
    delta = number(delta, "delta", 0, 1, "()")
    found = rho(instance, epsilon)
    notes = []
    if math.isinf(found.value):
        notes.append(
            "The best policy is tied, so no number of samples singles it out; give an epsilon above 0."
        )
    summary = {
        "epsilon": epsilon,
        "delta": delta,
        "best_policy": instance.best_actions.tolist(),
        **_entries(found, "rho", "design"),
        **dict.fromkeys(("lower_bound", "budget", "budget_uniform")),
        "disagreement": asdict(disagreement(instance, epsilon)),
    }
    if assumes_noise:
        notes.append('For a number of samples, add "noise", the standard deviation of the rewards.')
    else:
        own = rho_values(instance, epsilon).rho_own
        summary["lower_bound"] = lower_bound(math.inf if own is None else own, delta)
        summary["budget"], summary["budget_uniform"] = sample_budgets(instance, found, epsilon, delta)
    if instance.features is not None:
        try:
            linear = rho_lin(instance, epsilon)
            summary |= _entries(linear, "rho_lin", "design_lin")
            noise = None if assumes_noise else instance.noise
            summary["lower_bound_lin"] = (
                None if noise is None else lower_bound(noise**2 * linear.value, delta)
            )
        except NotApplicable as reason:
            summary["rho_lin"] = None
            notes.append(f"{reason}.")
    return summary | {"notes": notes}


def _entries(found: Complexity, name: str, design: str) -> dict[str, Any]:
    return {
        name: found.value,
        f"{name}_lower": found.lower,
        f"{name}_uniform": found.uniform,
        design: found.design.tolist(),
        f"{name}_certificate": {"rivals": found.rivals.tolist(), "duals": found.duals.tolist()},
    }
