"""Whether subgroups are learnt better together: methods named `…joint` against those named `…separate`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.document import Cell, ReportColumn, ReportTable, labels, p_text, signed
from sgpnn_cli.report.statistics import ALPHA, holm
from sgpnn_cli.report.targets import Target

_KINDS = {
    "related": "With related subgroups",
    "scarce": "Where few training rows answer a subgroup",
    "unrelated": "In products of unrelated datasets",
}


@dataclass(frozen=True)
class _Gain:
    """The joint method's lead on one target. `p` is Holm-corrected for the method's targets of that `kind`."""

    method: str
    kind: str
    target: Target
    gain: float
    p: float


def _kind(target: Target) -> str:
    if target.condition.scarce:
        return "scarce"
    return "unrelated" if target.about["family"] == "conjoint" else "related"


def _gains(analysis: Analysis, joint: str, kind: str) -> list[_Gain]:
    separate = joint.removesuffix("joint") + "separate"
    found = []
    for target, tests in analysis.within.items():
        same_metric = target.headline == analysis.fair[0].headline  # gains in two metrics have no mean
        if same_metric and _kind(target) == kind and {joint, separate} <= set(tests.methods):
            pair = tests.methods.index(joint), tests.methods.index(separate)
            found.append((target, target.metrics[target.headline] * tests.differences[pair], tests.p[pair]))
    corrected = holm(np.array([p for _, _, p in found]))
    return [_Gain(joint, kind, target, gain, p) for (target, gain, _), p in zip(found, corrected, strict=True)]


def _sentence(gains: Sequence[_Gain]) -> str:
    first, mean = gains[0], float(np.mean([gain.gain for gain in gains]))
    better = [gain.target.name for gain in gains if gain.p < ALPHA and gain.gain > 0]
    worse = [gain.target.name for gain in gains if gain.p < ALPHA and gain.gain < 0]
    verdicts = [f"{word} on {listed(names)}" for word, names in (("better", better), ("worse", worse)) if names]
    verdict = f"It is significantly {', and '.join(verdicts)}." if verdicts else "No difference is significant."
    return (
        f"{_KINDS[first.kind]}, the gain of {first.method} over learning each alone averages {signed(mean)} "
        f"in {first.target.headline}, on {counted(len(gains), 'subgroup')}. {verdict}"
    )


def _table(gains: Sequence[_Gain]) -> ReportTable:
    methods = list(dict.fromkeys(gain.method for gain in gains))
    lines: dict[Target, dict[str, Cell]] = {}
    for gain in gains:
        detail = "" if np.isnan(gain.p) else f"({p_text(gain.p)})"
        lines.setdefault(gain.target, {})[gain.method] = Cell(signed(gain.gain), detail, strong=gain.p < ALPHA)
    rows = [
        [Cell(target.name), Cell(_kind(target)), *(line.get(method, Cell()) for method in methods)]
        for target, line in lines.items()
    ]
    data = pd.DataFrame(
        [(g.target.dataset, g.target.subgroup, g.kind, g.method, g.target.headline, g.gain, g.p) for g in gains],
        columns=["dataset", "subgroup", "kind", "method", "metric", "gain", "p"],
    )
    note = (
        "Each method's lead over its twin that learns every subgroup alone, on the same splits. Nadeau and Bengio's "
        f"paired test, Holm-corrected for the rows of one kind. Bold: significant at {ALPHA}."
    )
    columns = [*labels("Dataset", "Kind"), *map(ReportColumn, methods)]
    return ReportTable(
        "Gain from joint training (p-value)", columns, rows, keys=2, notes=[note], name="joint", data=data
    )


def joint_training(analysis: Analysis) -> tuple[list[str], ReportTable] | None:
    """What the run shows, in a sentence for each method and kind of data, and the table behind it."""
    methods = [method for method in analysis.run.record["methods"] if method.endswith("joint")]
    groups = [gains for method in methods for kind in _KINDS if (gains := _gains(analysis, method, kind))]
    if not groups:
        return None
    return [_sentence(gains) for gains in groups], _table([gain for gains in groups for gain in gains])
