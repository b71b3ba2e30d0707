"""`ilb complexity`: how hard an instance is, how to sample it, and how many samples to plan for."""

import argparse
import json
import math
from typing import Any

from ilb.display.tables import text_table

_CONTEXTS = 20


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

    from ilb.io.pac_instances import InstanceFile
    from ilb.pac.summary import summarize

    source = InstanceFile(arguments.path, arguments.name)
    epsilon = source.epsilon if arguments.epsilon is None else arguments.epsilon
    summary = summarize(source.instance, epsilon, arguments.delta, source.assumes_noise)
    print(json.dumps(_finite(summary), allow_nan=False) if arguments.json else _text(summary))
    return 0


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
        ("lower bound", summary["lower_bound"], "samples, with these rewards; a theorem for epsilon = 0"),
        ("sample budget", summary["budget"], "a planning figure for `anytime`, not a guarantee"),
        ("sample budget, uniform", summary["budget_uniform"], "the same for an A/B/n test"),
        ("policy disagreement", coefficients["policy"], ""),
        ("  its bound on rho", coefficients["policy_bound"], ""),
        ("cost-sensitive disagreement", coefficients["cost_sensitive"], ""),
        ("  its bound on rho", coefficients["cost_sensitive_bound"], ""),
    ]
    names, values, remarks = zip(*(row for row in rows if row[1] is not None), strict=True)
    figures = [f"{value:,.0f}" if 1e4 <= value < 1e15 else f"{value:,.6g}" for value in values]
    lines = [f"epsilon = {summary['epsilon']:g}, delta = {summary['delta']:g}", ""]
    lines += text_table({"measure": names, "value": figures, "remark": remarks}, ["measure", "remark"])
    for key, title in ("design", "Optimal design"), ("design_lin", "Optimal design for linear rewards"):
        if key in summary:
            lines += ["", f"{title} (a column per action; * marks the best policy's action)"]
            lines += _design(summary[key], summary["best_policy"])
    return "\n".join(lines + [f"\n{note}" for note in summary["notes"]])


def _design(design: list[list[float]], best: list[int]) -> list[str]:
    shown = design[:_CONTEXTS]
    actions = {
        str(action): [f"{p:.3f}{'*' if action == best[context] else ''}" for context, p in enumerate(shares)]
        for action, shares in enumerate(zip(*shown, strict=True))
    }
    lines = text_table({"context": list(map(str, range(len(shown)))), **actions}, actions)
    return lines + ([f"  ...  --json prints all {len(design)} contexts"] if len(design) > _CONTEXTS else [])
