"""Table 2: the datasets."""

from typing import Any

import pandas as pd

from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report import provenance
from sgpnn_cli.report.document import (
    DATASET,
    NOT_RUN,
    Block,
    Document,
    Items,
    Line,
    ReportColumn,
    SectionHeading,
    tabulate,
)
from sgpnn_cli.report.paper.printed import printed, require

_COUNTS = ["rows", "features", "subgroups", "labels"]
_DESCRIPTION = ["category", "domain", "type", "relation"]
_NOTES = [
    "restaurants: one row per user who rated any of the most-rated restaurants. The authors' files have one rated "
    "restaurant per row, and so hold no pair to rank.",
    "emotions: all 593 songs. The authors' file has 391 under a header, and is emotions-391 here. The paper counts "
    "three subgroups, but lists the labels of two: the third is the relation between them, one ordinal target.",
    "sushi: respondents with equal features are unified into one row, with a subgroup for each of their rankings.",
    "Distinct rankings: the paper's Equation 5, for each subgroup, and in a conjoint set over its source's rows. "
    "The printed shares cannot come from that equation: "
    "two subgroups of three labels allow 36 rankings, which is 0.13% of the 26,700 rows of iris-wine, not 99.7%.",
]


def _share(value: float) -> str:
    if 0 < value < 1e-4:
        return "<0.01%"
    return f"{value:.2%}" if value < 0.01 else f"{value:.1%}"


def _counts(about: dict[str, Any]) -> dict[str, Any]:
    groups = about["subgroups"]
    return {
        "rows": about["rows"],
        "features": about["features"],
        "subgroups": len(groups),
        "labels": ", ".join(str(group["labels"]) for group in groups),
        "distinct": " / ".join(_share(group["distinct"]) for group in groups),
    }


def _beside(entry: dict[str, Any], here: dict[str, Any], keys: list[str]) -> Line:
    """For each key, the paper's cell and ours."""
    line = {}
    for key in keys:
        ours = here.get(key, NOT_RUN)
        line[ReportColumn("paper", key.capitalize())] = entry[key]
        line[ReportColumn("here", key.capitalize())] = f"{ours:,}" if isinstance(ours, int) else ours
    return line


def document(run: Run) -> Document:
    """The printed counts, beside those of the datasets in a run of `table4`."""
    entries, datasets = printed("table2"), run.record["datasets"]
    require(run, "Table 2", datasets=[entry["ours"] for entry in entries])
    sizes, kinds, data = [], [], []
    for entry in entries:
        name = entry["ours"]
        here = _counts(datasets[name]) if name in datasets else {}
        sizes.append({DATASET: name} | _beside(entry, here, _COUNTS))
        described = {ReportColumn(key.capitalize(), numeric=False): entry[key] for key in _DESCRIPTION}
        kinds.append({DATASET: name} | described | _beside(entry, here, ["distinct"]))
        paper = {f"printed_{key}": entry[key] for key in ["dataset", *_DESCRIPTION, *_COUNTS, "distinct"]}
        data.append({"dataset": name} | paper | here)
    caption = "Kinds, as printed, and the share of distinct rankings"
    blocks: list[Block] = [
        tabulate("Sizes", sizes, name="sizes", data=pd.DataFrame(data)),
        tabulate(caption, kinds, notes=["s-s: semi-synthesized."], name="kinds"),
        SectionHeading("Notes"),
        Items(_NOTES),
        *provenance.gaps(run, []),
        *provenance.rerun(run),
    ]
    return Document("Table 2: the datasets", blocks, pd.DataFrame(data), provenance.flags(run))
