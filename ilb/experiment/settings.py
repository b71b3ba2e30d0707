"""What an experiment declares."""

from dataclasses import dataclass, field

import numpy as np

from ilb.errors import option, require
from ilb.experiment.candidates import Codes
from ilb.experiment.rows import Rows, with_gaps
from ilb.io.tables.table import key, quoted

# The baseline is cut at these quantiles. They are finer at the top, where spending has its long tail.
_QUANTILES = (*np.arange(1, 20) / 20, 0.975, 0.99, 0.997)


@dataclass(eq=False)
class Declarations:
    epsilon: float
    delta: float
    reward_range: tuple[float, float]
    current: str | None
    cap: bool
    default_reward: float | None
    entropy: str
    # A column's name, "none", or None while it is not declared.
    unit: str | None = None
    cycle: int = 1
    baseline: str | None = None
    # The baseline's cuts, from the first table in which it varies.
    cuts: list[float] = field(default_factory=list)

    @property
    def unit_key(self) -> str | None:
        return None if self.unit in (None, "none") else key(self.unit or "")

    def declare(self, unit: str | None) -> None:
        if unit is not None:
            require(isinstance(unit, str) and key(unit), f"{option('unit')} must be a column's name, or none")
            same = self.unit is None or key(self.unit) == key(unit)
            require(same, f"the unit was declared as {quoted(self.unit)}, and cannot change")
            self.unit = "none" if key(unit) == "none" else unit

    def strata(self, rows: Rows, needed: bool) -> Codes:
        """Each row's bin of the baseline, from 1, or 0 where it has none."""
        if self.baseline is None or not (needed or rows.table.find(self.baseline)):
            return np.zeros(len(rows), np.uint8)
        values = with_gaps(rows.column(self.baseline, f"for {option('baseline')}"))
        known = np.isfinite(values)
        if not self.cuts and known.any():
            cuts = np.unique(np.quantile(values[known], _QUANTILES, method="lower"))
            self.cuts = cuts[cuts < values[known].max()].tolist()
        return (known * (1 + np.searchsorted(self.cuts, values))).astype(np.uint8)
