"""The part of the page on how people differ: their classes, and the spread of their utilities."""

import pandas as pd

from sgpnn_cli.explanation.answers import Explanation
from sgpnn_cli.explanation.classes import MOST_CLASSES
from sgpnn_cli.explanation.people import RARE_LINES
from sgpnn_cli.report.document import Block, ReportColumn, ReportTable, SectionHeading, cells, labels
from sgpnn_cli.report.explanation.wording import OPEN_LABELS, cut, figure, name, percent


def people_finding(found: Explanation) -> str:
    return " ".join(filter(None, [_spread(found), _division(found)]))


def people_blocks(found: Explanation) -> list[Block]:
    one = "id" if found.has_ids else "row"
    has_classes = len(found.class_traits) > 0
    tables = [_classes(found)] if has_classes else []
    if found.differences is not None and len(found.differences):
        tables.append(_differences(found, found.differences, one, folded=has_classes))
    return [SectionHeading(f"How do the {one}s differ?"), *tables] if tables else []


def _classes(found: Explanation) -> ReportTable:
    traits = found.class_traits
    notes, data = [], pd.concat([found.classes, traits], axis=1).reset_index(allow_duplicates=True)
    columns = [*labels("class"), ReportColumn("share"), *labels("compared with all, it")]
    texts = [traits.index, found.classes["share"].map(percent), traits["tastes"]]
    if len(traits) == MOST_CLASSES:
        notes.append(f"At most {MOST_CLASSES} are sought.")
    if traits["features"].any():
        columns += labels("its members")
        texts.append(traits["features"])
    elif found.has_row_features:
        notes.append("No feature clearly goes with a class.")
    rows = list(map(cells, *texts))
    return ReportTable("Classes with like tastes", columns, rows, notes=notes, name="classes", data=data)


def _differences(found: Explanation, table: pd.DataFrame, one: str, folded: bool) -> ReportTable:
    of_labels, of_terms = table.iloc[: len(found.worths)].dropna(), table.iloc[len(found.worths) :]
    if len(of_labels) > OPEN_LABELS:
        of_labels = of_labels.sort_values("spread", ascending=False, kind="stable")
    known = pd.concat([of_labels.head(OPEN_LABELS), of_terms])
    note = (
        f"Each {one} has worths of its own, its utilities, which --part individuals writes. They are larger than the "
        f"figures above, in which the differences between {one}s count as noise. Spread: their standard "
        f"deviation{_beyond(found)}."
    )
    return ReportTable(
        f"The {one}s' utilities",
        [*labels("utility of"), ReportColumn("mean"), ReportColumn("spread")],
        [
            cells(row.Index, figure(row.mean), figure(row.spread) if row.spread else "not clear")
            for row in known.itertuples()
        ],
        notes=[note, *cut(table.dropna(), len(known))],
        name="differences",
        data=table.rename_axis("utility of").reset_index(),
        folded=folded or len(known) > OPEN_LABELS,
    )


def _beyond(found: Explanation) -> str:
    return " beyond what their features explain" if found.has_row_features else ""


def _division(found: Explanation) -> str:
    shares = [percent(share) for share in found.classes["share"]]
    if len(shares) == 1:
        return ""
    if found.classes_are_distinct:
        return f"By their tastes, they fall into {len(shares)} classes, of {', '.join(shares[:-1])} and {shares[-1]}."
    return (
        f"The {len(shares)} classes are only a summary: a continuum of tastes predicts held-out people "
        "at least about as well."
    )


def _spread(found: Explanation) -> str:
    """How much the ids differ beyond their features. Nothing where the data cannot tell."""
    table = found.differences
    if table is None:
        return ""
    who, beyond = "ids" if found.has_ids else "rows", _beyond(found)
    if table.empty:
        return f"The {who} show no clear tastes of their own{beyond}."
    of_labels = table["spread"].iloc[: len(found.worths)][found.worths["rows"] >= RARE_LINES]
    spreads = of_labels if of_labels.any() else (table["spread"] / found.coefficients["se"]).fillna(0)
    if not spreads.any():
        return f"The {who} differ{beyond}, but it is not clear on what."
    most = spreads.idxmax()
    return f"The {who} differ{beyond}, most on {name(most)} (standard deviation {figure(table['spread'][most])})."
