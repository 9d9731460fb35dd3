"""Table 2: the datasets."""

from typing import Any

import pandas as pd

from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report import provenance
from sgpnn_cli.report.document import (
    NOT_RUN,
    Block,
    Cell,
    Document,
    Items,
    ReportColumn,
    ReportTable,
    SectionHeading,
    cells,
    labels,
)
from sgpnn_cli.report.paper.printed import printed, require

_COUNTS = {"rows": "Rows", "features": "Features", "subgroups": "Subgroups", "labels": "Labels"}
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


def _cell(value: int | str | None) -> Cell:
    return NOT_RUN if value is None else Cell(f"{value:,}" if isinstance(value, int) else value)


def document(run: Run) -> Document:
    """The printed counts, beside those of the datasets in a run of `table4`."""
    entries, datasets = printed("table2"), run.record["datasets"]
    require(run, "Table 2", datasets=[entry["ours"] for entry in entries])
    counts, rankings, data = [], [], []
    for entry in entries:
        name = entry["ours"]
        here = _counts(datasets[name]) if name in datasets else {}
        counts.append([Cell(name), *(cell for key in _COUNTS for cell in (Cell(entry[key]), _cell(here.get(key))))])
        described = cells(name, *(entry[key] for key in _DESCRIPTION), entry["distinct"])
        rankings.append([*described, _cell(here.get("distinct"))])
        data.append(
            {"dataset": name, "printed_dataset": entry["dataset"]}
            | {f"printed_{key}": entry[key] for key in [*_DESCRIPTION, *_COUNTS, "distinct"]}
            | {key: here.get(key) for key in [*_COUNTS, "distinct"]}
        )
    pairs = [ReportColumn(side, group) for group in _COUNTS.values() for side in ("paper", "here")]
    kinds = [
        *labels("Dataset", *map(str.capitalize, _DESCRIPTION)),
        ReportColumn("paper", "Distinct"),
        ReportColumn("here", "Distinct"),
    ]
    blocks: list[Block] = [
        ReportTable("Sizes", [*labels("Dataset"), *pairs], counts, name="sizes", data=pd.DataFrame(data)),
        ReportTable(
            "Kinds, as printed, and the share of distinct rankings",
            kinds,
            rankings,
            notes=["s-s: semi-synthesized."],
            name="kinds",
        ),
        SectionHeading("Notes"),
        Items([*_NOTES, *provenance.absent(run)]),
        *provenance.rerun(run),
    ]
    return Document("Table 2: the datasets", blocks, pd.DataFrame(data), provenance.flags(run))
