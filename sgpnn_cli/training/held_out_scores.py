"""What `train`'s check found on held-out rows. A model keeps it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from typing import Any


@dataclass(frozen=True)
class HeldOut:
    """One subgroup's scores on `rows` held-out rows.

    Attributes
    ----------
    subgroup, ordinal : its name, and whether it is an ordinal target.
    metrics : each metric's mean for the method.
    constant_metrics : the same for the constant ranking, which ignores the features.
    beats_constant : whether the gain in tau or MAE on the constant ranking is beyond chance.
    best_label_regret : with scores, what always picking the training rows' best single label would lose. Else NaN.
    beats_best_label : whether the gain in regret on that label is beyond chance. None where regret is not judged.
    grouping : says so if rows without an id were held out together, as repeats of one person, or by a date.
    """

    subgroup: str
    ordinal: bool
    rows: int
    metrics: dict[str, float]
    constant_metrics: dict[str, float]
    beats_constant: bool
    best_label_regret: float
    beats_best_label: bool | None
    grouping: str | None

    @property
    def score(self) -> float:
        """The method's tau, or its MAE on an ordinal target."""
        return self.metrics.get("mae" if self.ordinal else "tau", nan)

    @property
    def constant(self) -> float:
        """The same figure for the constant ranking."""
        return self.constant_metrics.get("mae" if self.ordinal else "tau", nan)

    @property
    def regret(self) -> float:
        """What the method's first pick loses against the row's best label. NaN without scores."""
        return self.metrics.get("regret", nan)

    @property
    def better(self) -> bool:
        """Whether the method beats the constant ranking and, on scores, the best single label too."""
        return self.beats_constant and self.beats_best_label is not False


def summary_of(checks: Sequence[HeldOut], dataset: str, method: str) -> list[dict[str, Any]]:
    """An entry for each subgroup and method, as `--json` prints them and bounds judge them."""
    entries = []
    for check in checks:
        means_of = {method: check.metrics}
        means_of.setdefault("constant", check.constant_metrics)
        entries += [
            {"dataset": dataset, "subgroup": check.subgroup, "method": name, "n_scored": check.rows, **means}
            for name, means in means_of.items()
        ]
    return entries
