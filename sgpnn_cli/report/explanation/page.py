"""An explanation as a document."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.explanation.answers import Explanation
from sgpnn_cli.explanation.segments import LEVEL
from sgpnn_cli.report.document import (
    Block,
    Cell,
    Column,
    Document,
    Findings,
    Heading,
    Paragraph,
    Picture,
    Table,
    cells,
    decimal,
    labels,
)
from sgpnn_cli.report.explanation import pictures
from sgpnn_cli.report.explanation.findings import findings
from sgpnn_cli.report.explanation.parts import Part, figure, parts, percent
from sgpnn_cli.report.figures.canvas import short

_OPEN_MATRIX, _LARGEST_MATRIX = 12, 120  # labels; beyond the first the table is folded, beyond the second only in CSV
_LONGEST_HEAD = 20  # with a longer name, the matrix's columns are numbered
_OPEN_ROWS = 15  # of a table of features
_SHOWN_ORDER = 12


def document(found: Explanation) -> Document:
    every = parts(found)
    compared = [part for part in every if len(part.worths)]
    blocks: list[Block] = [Findings(findings(found, every)), Heading("What is preferred overall?"), _basis(found)]
    for part in compared:
        blocks += _overall(part)
    if len(found.coefficients):
        blocks += _coefficients(found.coefficients)
    if found.held_out:
        blocks += [Heading("What does it depend on?"), *_importance(found)]
    if found.held_out or len(found.segments) > 1:
        blocks += [Heading("Which subgroups differ?"), *_segments(found, compared)]
    return Document(f"What {found.name} says about preferences", blocks, found.worths.reset_index())


def _basis(found: Explanation) -> Paragraph:
    text = f"From {counted(found.rows, 'row')} with a preference"
    if found.people:
        text += f", whose weights count {found.people:,} independent rankings"
    elif found.ids < found.rows:
        text += f", which belong to {counted(found.ids, 'id')} or sets of copies. The intervals allow for that"
    return Paragraph(
        f"{text}. A worth is the label's strength in a Plackett–Luce model, on a log scale with mean 0: a lead of 0.7 "
        "means that one label beats the other two times out of three."
    )


def _interval(row: pd.Series, prefix: str = "") -> str:
    show = figure if prefix or "coefficient" in row else decimal
    return f"{show(row[f'{prefix}low'])} to {show(row[f'{prefix}high'])}"


def _overall(part: Part) -> Iterator[Block]:
    caption = part.titled("Each label's worth, with its 95% interval")
    yield Picture(caption, partial(pictures.worths, part), part.named("worths-plot"))
    yield Table(
        part.titled("Worths"),
        [
            *labels("label"),
            *map(Column, ("place", "worth", "95% interval", "chance of first", "rows")),
            *labels("cannot be separated from places"),
        ],
        [
            cells(
                label,
                place + 1,
                decimal(row["worth"]),
                _interval(row),
                percent(row["first"]),
                f"{row['rows']:,.0f}",
                _runs(part.worths.index.get_indexer(part.rivals(str(label))) + 1),
            )
            for place, (label, row) in enumerate(part.worths.iterrows())
        ],
        notes=["The chance of being first is the model's, with all these labels on offer."],
        name=part.named("worths"),
        data=part.worths.reset_index(),
    )
    yield Picture(part.titled("Who beats whom"), partial(pictures.beats, part), part.named("beats-plot"))
    shown = part.beats.iloc[:_LARGEST_MATRIX, :_LARGEST_MATRIX]
    heads = names = list(shown.index)
    if max(map(len, names)) > _LONGEST_HEAD:
        heads = [str(place + 1) for place in range(len(names))]
        names = [f"{head}. {name}" for head, name in zip(heads, names, strict=True)]
    yield Table(
        part.titled("The chance that the row's label beats the column's, in percent"),
        [*labels("label"), *map(Column, heads)],
        [
            [Cell(name)]
            + [
                Cell() if other == label else Cell(f"{100 * chance:.0f}", mark="" if apart else "?")
                for other, chance, apart in zip(shown.columns, shown.loc[label], part.separated[label], strict=False)
            ]
            for name, label in zip(names, shown.index, strict=True)
        ],
        notes=["? The comparisons cannot separate the two: the 95% interval of their difference includes 0."]
        + [f"The {len(shown)} best labels. The CSV has all."] * (len(shown) < len(part.beats)),
        name=part.named("beats"),
        data=part.beats.reset_index(allow_duplicates=True),
        folded=len(shown) > _OPEN_MATRIX,
    )


def _runs(places: np.ndarray) -> str:
    """Such as `2–5, 7`."""
    runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1) if len(places) else []
    return listed([f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs], 6)


def _cut(table: pd.DataFrame) -> list[str]:
    return [f"The first {_OPEN_ROWS} of {len(table):,}. The CSV has all."] if len(table) > _OPEN_ROWS else []


def _coefficients(table: pd.DataFrame) -> Iterator[Block]:
    notes = ["The change in a label's log-worth for each unit of the feature."]
    if (table["model"] == "alone").any():
        notes.append("The labels are too few to tell their features apart, so each label feature was fitted alone.")
    ordered = table.assign(strength=(table["coefficient"] / table["se"]).abs())
    ordered = ordered.sort_values(["kind", "strength"], ascending=False, kind="stable")
    yield Table(
        "Features of the labels",
        [*labels("feature", "kind"), *map(Column, ("coefficient", "standard error", "95% interval"))],
        [
            cells(name, row["kind"], figure(row["coefficient"]), figure(row["se"]), _interval(row))
            for name, row in ordered.head(_OPEN_ROWS).iterrows()
        ],
        notes=notes + _cut(table),
        name="coefficients",
        data=table.reset_index(),
    )


def _importance(found: Explanation) -> Iterator[Block]:
    held_out, table = found.held_out, found.importance
    assert held_out is not None
    text = (
        f"On {counted(held_out.rows, 'held-out row')}, sgpnn-plus in its fast setting has a tau of "
        f"{decimal(held_out.tau)}, and the constant ranking {decimal(held_out.constant_tau)}."
    )
    if regret := "regret" in table:
        text += f" Their regrets are {figure(held_out.regret)} and {figure(held_out.constant_regret)}."
    yield Paragraph(text if held_out.better else f"{text} That is no clear gain, so nothing is drawn.")
    if not held_out.better:
        return
    caption = "The held-out tau that is lost when a feature is shuffled, with its 95% interval"
    yield Picture(caption, partial(pictures.importance, table.head(_OPEN_ROWS)), "importance-plot")
    measures = ["tau lost", *["regret gained"] * regret]
    yield Table(
        "Importance",
        [*labels("feature"), *(Column(label) for measure in measures for label in (measure, "95% interval"))],
        [
            cells(name, decimal(row["importance"]), _interval(row))
            + (cells(figure(row["regret"]), _interval(row, "regret_")) if regret else [])
            for name, row in table.head(_OPEN_ROWS).iterrows()
        ],
        notes=["Features that say the same thing share their importance.", *_cut(table)],
        name="importance",
        data=table.reset_index(),
    )
    colours = pictures.effect_colours(found.effects)
    for name, effect in found.effects.groupby("feature", sort=False):
        caption = f"How each label's standing moves with {name}, as counted from the rankings"
        yield Picture(caption, partial(pictures.effect, effect, colours[name]), f"effect-{short(name, 30)}")


def _segments(found: Explanation, compared: Sequence[Part]) -> Iterator[Block]:
    segments = found.segments
    passed = "Each split passed" if len(segments) > 1 else "No split into segments of a useful size passed"
    yield Paragraph(f"{passed} a test at the {LEVEL:.0%} level that allows for the search over features and cuts.")
    sizes = segments["weight"].round() if found.people else segments["rows"]
    if len(segments) > 1:
        for part in compared:
            draw = partial(pictures.segments, part, segments["conditions"], sizes)
            yield Picture(part.titled("The labels' places in each segment"), draw, part.named("segments-plot"))
    yield Table(
        "Segments",
        [*labels("segment", "rule"), Column("rows"), *labels(*(part.name or "order" for part in compared))],
        [
            cells(number, rule, f"{sizes[number]:,.0f}", *(_order(part.segments.loc[number]) for part in compared))
            for number, rule in segments["rule"].items()
        ],
        name="segments",
        data=segments.drop(columns="conditions").reset_index(),
        folded=len(segments) == 1,
    )
    for part in compared if len(segments) > 1 else ():
        yield Table(
            part.titled("Worths in each segment"),
            [*labels("label"), *(Column(str(number)) for number in segments.index)],
            [cells(label, *map(decimal, worths)) for label, worths in part.segments.items()],
            name=part.named("segment-worths"),
            data=part.segments.T.reset_index(),
            folded=len(part.worths) > 2 * _OPEN_MATRIX,
        )


def _order(worths: pd.Series) -> str:
    names = list(worths.dropna().sort_values(ascending=False, kind="stable").index)
    return " > ".join(names if len(names) <= _SHOWN_ORDER else [*names[:5], "…", *names[-2:]])
