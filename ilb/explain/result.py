"""The answer of `ilb.estimate`, and its three outputs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilb.errors import InputError
from ilb.explain import text, wording
from ilb.explain.findings import Findings
from ilb.numerics.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Findings):
    """The answer of `ilb.estimate`. NaN stands for what the log cannot tell."""

    _scorer: Callable[[object], Floats] | None = None

    def score(self, items: object) -> Floats:
        """The reward of each row of a table, or under `ranking_only` a score that ranks the rows.

        `items` is a data frame, a path or an array, with the features as the log had them. A row that the
        log says nothing about, such as one of a new category, gets NaN.
        """
        if self._scorer is None:
            raise InputError(f"there is no θ to score items with. {self.reason}")
        return self._scorer(items)

    def to_dict(self) -> dict[str, Any]:
        """What `ilb estimate --json` prints."""
        answer = {
            "method": self.method,
            "verdict": self.verdict,
            "reason": self.reason,
            "learner": self.learner or None,
            "rounds": self.rounds,
            "given": dict(self.given),
            "roles": self.roles,
            "features": self.features,
            "categorical": dict(self.categorical),
            "theta": _listed(self.theta),
            "coefficients": _records(self.coefficients),
            "unspanned": self.unspanned,
            "diagnostics": {name: _plain(float(value)) for name, value in self.diagnostics.items()},
            "arms": _records(self.arms),
            "checks": [{**check._asdict(), "passed": bool(check.passed)} for check in self.checks],
            "best_fit": _listed(self.best_fit),
            "beliefs": [],
        }
        if self.beliefs is not None:
            rounds, rows = self.beliefs.index.tolist(), _listed(self.beliefs)
            answer["beliefs"] = [{"round": t, "theta": row} for t, row in zip(rounds, rows, strict=True)]
        if self.change is not None:
            before, after = _listed(self.change.before), _listed(self.change.after)
            answer["change"] = {"near": self.round_name(self.change.round), "before": before, "after": after}
        if self.pursued is not None:
            answer["outcomes"] = _records(self.outcomes)
            answer["pursued"] = self.pursued._asdict() | {"message": wording.pursued(self)}
        if self.sessions is not None:
            answer["sessions"] = [
                {name: _plain(value) for name, value in row.items()}
                | {name: _listed(row[name]) for name in ("theta", "theta_intervals")}
                | {"arms": _records(row["arms"])}
                for row in self.sessions.to_dict("records")
            ]
        return answer

    def to_html(self) -> str:
        """One self-contained page."""
        # Matplotlib is slow to import.
        from ilb.explain import page

        return page.render(self)

    def __str__(self) -> str:
        return text.render(self)

    def __repr__(self) -> str:
        return str(self)


def _plain(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _listed(values: Any) -> Any:
    if values is None:
        return None
    values = np.asarray(values, float)
    return np.where(np.isfinite(values), values, np.array(None)).tolist()


def _records(table: Any) -> list[dict[str, Any]]:
    """From a frame, or a mapping of columns."""
    columns = []
    for name in table:
        values = table[name] if isinstance(table[name], list) else np.asarray(table[name]).tolist()
        cells = map(_plain, values)
        columns.append([rank and int(rank) for rank in cells] if name.startswith("rank") else list(cells))
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]
