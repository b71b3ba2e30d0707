"""`ilb complexity`: how hard an instance is, how to sample it, and how many samples to plan for."""

import argparse
import json
import math
from dataclasses import asdict
from typing import Any


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="ilb complexity",
        description="Compute a PAC instance's complexity, optimal design and sample budget.",
    )
    parser.add_argument(
        "path", metavar="INSTANCE.json", help="a JSON object with nu, mean_reward and policies"
    )
    parser.add_argument("--name", help="the instance to use, if the file lists several")
    parser.add_argument("--epsilon", type=float, help="the gap to tolerate (default: the file's eps, else 0)")
    parser.add_argument("--delta", type=float, default=0.1, help="the failure probability (default: 0.1)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args(argv)

    from ilb.io.pac_instances import load_pac_instance

    instance, epsilon = load_pac_instance(arguments.path, arguments.name)
    summary = _summary(instance, epsilon if arguments.epsilon is None else arguments.epsilon, arguments.delta)
    print(json.dumps(_finite(summary), allow_nan=False) if arguments.json else _text(summary))
    return 0


def _summary(instance: Any, epsilon: float, delta: float) -> dict[str, Any]:
    from ilb.errors import NotApplicable
    from ilb.pac.checks import number
    from ilb.pac.complexity import lower_bound, rho, rho_lin, sample_budget
    from ilb.pac.disagreement import disagreement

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
        "lower_bound": lower_bound(found.value, delta),
        "budget": sample_budget(instance, found.value, delta),
        "budget_uniform": sample_budget(instance, found.uniform, delta),
        "disagreement": asdict(disagreement(instance, epsilon)),
    }
    if instance.features is not None:
        try:
            linear = rho_lin(instance, epsilon)
            summary |= _entries(linear, "rho_lin", "design_lin")
            summary["lower_bound_lin"] = lower_bound(linear.value, delta)
        except NotApplicable as reason:
            summary["rho_lin"] = None
            notes.append(f"{reason}.")
    return summary | {"notes": notes}


def _entries(found: Any, name: str, design: str) -> dict[str, Any]:
    return {
        name: found.value,
        f"{name}_lower": found.lower,
        f"{name}_uniform": found.uniform,
        design: found.design.tolist(),
        f"{name}_certificate": {"rivals": found.rivals.tolist(), "duals": found.duals.tolist()},
    }


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _text(summary: dict[str, Any]) -> str:
    coefficients = summary["disagreement"]
    rows = [
        ("rho", summary["rho"], f"proved to be at least {summary['rho_lower']:,.6g}"),
        ("rho, uniform sampling", summary["rho_uniform"], ""),
        ("rho_lin", summary.get("rho_lin"), f"proved to be at least {summary.get('rho_lin_lower', 0):,.6g}"),
        ("rho_lin, uniform sampling", summary.get("rho_lin_uniform"), ""),
        ("lower bound", summary["lower_bound"], "samples; a theorem for epsilon = 0 and unit Gaussian noise"),
        ("sample budget", summary["budget"], "a planning figure for `anytime`, not a guarantee"),
        ("sample budget, uniform", summary["budget_uniform"], "the same for an A/B/n test"),
        ("policy disagreement", coefficients["policy"], ""),
        ("  its bound on rho", coefficients["policy_bound"], ""),
        ("cost-sensitive disagreement", coefficients["cost_sensitive"], ""),
        ("  its bound on rho", coefficients["cost_sensitive_bound"], ""),
    ]
    lines = [f"epsilon = {summary['epsilon']:g}, delta = {summary['delta']:g}", ""]
    for name, value, note in rows:
        if value is not None:
            figure = f"{value:,.0f}" if 1e4 <= value < 1e15 else f"{value:,.6g}"
            lines.append(f"{name:<28}{figure:>14}  {note}".rstrip())
    for key, title in ("design", "Optimal design"), ("design_lin", "Optimal design for linear rewards"):
        if key in summary:
            lines += ["", f"{title} (a row per context; * marks the best policy's action)"]
            for context, (row, best) in enumerate(
                zip(summary[key][:20], summary["best_policy"], strict=False)
            ):
                cells = (f"{p:.3f}{'*' if action == best else ' '}" for action, p in enumerate(row))
                lines.append(f"{context:>5}  {' '.join(cells)}".rstrip())
            if len(summary[key]) > 20:
                lines.append(f"  ...  --json prints all {len(summary[key])} contexts")
    return "\n".join(lines + [f"\n{note}" for note in summary["notes"]])
