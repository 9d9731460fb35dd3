"""Whether subgroups are learnt better together: methods named `…joint` against those named `…separate`."""

from itertools import product

import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.document import DATASET, Block, Findings, ReportColumn, signed, tabulate
from sgpnn_cli.report.findings import outcome
from sgpnn_cli.report.grouping import grouped
from sgpnn_cli.report.significance import difference_cell
from sgpnn_cli.report.statistics import ALPHA, holm
from sgpnn_cli.report.targets import Target

_KINDS = {
    "related": "With related subgroups",
    "scarce": "Where few training rows answer a subgroup",
    "unrelated": "In products of unrelated datasets",
}
_NOTE = (
    "Each method's lead over its twin that learns every subgroup alone, on the same splits. Nadeau and Bengio's "
    f"paired test, Holm-corrected for the rows of one kind. Bold: significant at {ALPHA}."
)


def joint_training(analysis: Analysis) -> list[Block]:
    """A sentence for each method and kind of data, and the table behind them. Nothing without such methods."""
    gains = _gains(analysis)
    if gains.empty:
        return []
    texts = []
    for (method, kind), of_kind in gains.groupby(["method", "kind"]):
        significant = grouped((outcome(row.gain, row.p), row.name) for row in of_kind.itertuples() if row.p < ALPHA)
        verdict = " ".join(f"It is {words} on {listed(names)}." for words, names in significant.items())
        texts.append(
            f"{_KINDS[kind]}, the gain of {method} over learning each alone averages {signed(of_kind['gain'].mean())} "
            f"in {analysis.headline}, on {counted(len(of_kind), 'subgroup')}. "
            + (verdict or "No difference is significant.")
        )
    lines = [
        {DATASET: name, ReportColumn("Kind", numeric=False): kind}
        | {row.method: difference_cell(row.gain, row.p) for row in of_target.itertuples()}
        for (name, kind), of_target in gains.groupby(["name", "kind"], sort=False)
    ]
    caption, data = "Gain from joint training (p-value)", gains.drop(columns="name")
    return [Findings(texts), tabulate(caption, lines, keys=2, notes=[_NOTE], name="joint", data=data)]


def _gains(analysis: Analysis) -> pd.DataFrame:
    """The joint methods' leads on each target. `p` is Holm-corrected for a method's targets of one `kind`."""
    methods = [method for method in analysis.run.record["methods"] if method.endswith("joint")]
    rows = []
    for method, (target, tests) in product(methods, analysis.within.items()):
        test, metric = tests.get((method, method.removesuffix("joint") + "separate")), target.headline
        if test and metric == analysis.headline:  # gains in two metrics have no mean
            gain = target.metrics[metric] * test.difference
            rows.append((target.name, target.dataset, target.subgroup, _kind(target), method, metric, gain, test.p))
    gains = pd.DataFrame(rows, columns=["name", "dataset", "subgroup", "kind", "method", "metric", "gain", "p"])
    gains["p"] = gains.groupby(["method", "kind"])["p"].transform(lambda p: holm(p.to_numpy()))
    return gains.sort_values(["method", "kind"], kind="stable")


def _kind(target: Target) -> str:
    if target.condition.scarce:
        return "scarce"
    return "unrelated" if target.about["family"] == "conjoint" else "related"
