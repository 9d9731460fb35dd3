"""An explanation as a document."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from sgpnn_cli.errors import counted, for_caller, listed
from sgpnn_cli.explanation.answers import Explanation
from sgpnn_cli.explanation.segments import LEVEL
from sgpnn_cli.report.document import (
    Block,
    Cell,
    Document,
    Download,
    Findings,
    Paragraph,
    Picture,
    ReportColumn,
    ReportTable,
    SectionHeading,
    cells,
    decimal,
    labels,
)
from sgpnn_cli.report.explanation import pictures
from sgpnn_cli.report.explanation.findings import findings
from sgpnn_cli.report.explanation.subgroups import (
    SubgroupTables,
    at_equal,
    baseline,
    figure,
    percent,
    segment_coefficients,
    subgroup_tables,
)
from sgpnn_cli.report.figures.canvas import short
from sgpnn_cli.stats.periods import half_life_text

_OPEN_MATRIX, _LARGEST_MATRIX = 12, 30  # labels; beyond the first the table is folded, beyond the second only in CSV
_LONGEST_HEAD = 20  # with a longer name, the matrix's columns are numbered
_OPEN_ROWS = 15  # of a table of features
_OPEN_WORTHS = 60  # rows of a table of labels
_SHOWN_ORDER = 12  # labels; of a longer order only both ends are shown


def document(found: Explanation, part: str | None = None) -> Document:
    """The page. It holds the ids' own utilities only if they are the `part` that is asked for, since they name ids."""
    subgroups = subgroup_tables(found)
    compared = [group for group in subgroups if len(group.worths)]
    blocks: list[Block] = [
        Findings(findings(found, subgroups)),
        SectionHeading("What is preferred overall?"),
        _basis(found),
    ]
    for group in compared:
        blocks += [*_worths(group, at_equal(found)), *_trend(group), *_beats(group)]
    blocks += _coefficients(found)
    if found.held_out:
        blocks += [SectionHeading("What does it depend on?"), *_importance(found)]
    if found.segments_tested:
        blocks += [SectionHeading("Which segments differ?"), *_segments(found, compared)]
    if found.differences is not None and len(found.differences):
        blocks += _differences(found, found.differences)
    if part == "individuals":
        blocks.append(Download("Each id's utilities", found.individuals.reset_index(allow_duplicates=True), part))
    main_table = found.coefficients if found.nameless else found.worths
    return Document(f"What {found.name} says about preferences", blocks, main_table.reset_index())


def _basis(found: Explanation) -> Paragraph:
    text = f"From {counted(found.rows, 'row')}"
    if found.people:
        text += f", whose weights count {found.people:,} independent rankings"
    elif found.ids < found.rows:
        text += f" of {counted(found.ids, 'id')}. The intervals count each id as one observation"
    elif found.people_may_repeat:
        text += for_caller(". People seem to repeat, but the intervals count each row. If they do repeat, give --id")
    if found.half_life and found.time:
        text += f". {half_life_text(found.half_life, found.time, found.dated).removesuffix('.')}"
    one = "alternative" if found.nameless else "label"
    return Paragraph(
        f"{text}. A worth is the strength of one {one} against the others, on the log scale of a Plackett–Luce model: "
        f"with a lead of 0.7, one {one} beats another about two times out of three."
    )


def _interval(low: float, high: float, any_size: bool = False) -> str:
    show = figure if any_size else decimal
    return f"{show(low)} to {show(high)}"


def _cut(table: pd.DataFrame, shown: int = _OPEN_ROWS) -> list[str]:
    """The note below a table of which only the first rows are shown."""
    return [f"The first {shown} of {len(table):,}. The CSV has all."] if len(table) > shown else []


def _worths(group: SubgroupTables, equal: str) -> Iterator[Block]:
    caption = group.titled(f"Each label's worth{equal}, with its 95% interval")
    yield Picture(caption, partial(pictures.worths, group, equal), group.named("worths-plot"))

    rows = []
    for place, row in enumerate(group.worths.head(_OPEN_WORTHS).itertuples(), 1):
        best, worst = group.possible_places(row.Index)
        places = f"{best}–{worst}" if best < worst else best
        worth, interval = decimal(row.worth), _interval(row.low, row.high)
        rows.append(cells(row.Index, place, places, worth, interval, percent(row.first), f"{row.rows:,}"))
    if group.worths["counted"].all():
        first = "First choice: the share of the rows that put the label first, counted in those that rank all labels."
    else:
        first = "First choice: the share of the rows that would put the label first among all labels, by a model."
    if equal.removesuffix(" at equal places"):
        first += " It holds at the labels' usual line features, not at equal ones."
    possible = "Possible places: behind the labels that are clearly better, and ahead of those that are clearly worse."
    heads = ("place", "possible places", "worth", "95% interval", "first choice", "rows")
    yield ReportTable(
        group.titled(f"Worths{equal}"),
        [*labels("label"), *map(ReportColumn, heads)],
        rows,
        notes=[possible, first, *_cut(group.worths, _OPEN_WORTHS)],
        name=group.named("worths"),
        data=group.worths.reset_index(),
    )


def _trend(group: SubgroupTables) -> Iterator[Block]:
    if len(group.trend) > 1:
        caption = group.titled("Today's leading labels over time, each moment from the rows up to it")
        yield Picture(caption, partial(pictures.trend, group), group.named("trend-plot"))
        yield Download(
            group.titled("Worths over time"), group.trend.reset_index(allow_duplicates=True), group.named("trend")
        )


def _beats(group: SubgroupTables) -> Iterator[Block]:
    yield Picture(group.titled("Who beats whom"), partial(pictures.beats, group), group.named("beats-plot"))
    names = heads = list(group.beats.index[:_LARGEST_MATRIX])
    if max(map(len, names)) > _LONGEST_HEAD:
        heads = [str(place + 1) for place in range(len(names))]
        names = [f"{head}. {name}" for head, name in zip(heads, names, strict=True)]
    shares, is_counted, rows = group.beats.to_numpy(), group.beats_counted.to_numpy(), []
    for row, name in enumerate(names):
        texts = [
            Cell(f"{100 * shares[row, column]:.0f}", mark="" if is_counted[row, column] else pictures.ESTIMATED)
            for column in range(len(names))
        ]
        texts[row] = Cell()
        rows.append([Cell(name), *texts])
    yield ReportTable(
        group.titled("How often the row's label beats the column's, in percent"),
        [*labels("label"), *map(ReportColumn, heads)],
        rows,
        notes=[pictures.beats_note(group, len(names)), *_cut(group.beats, len(names))],
        name=group.named("beats"),
        data=group.beats.reset_index(allow_duplicates=True),
        folded=len(names) > _OPEN_MATRIX,
    )


def _coefficients(found: Explanation) -> Iterator[Block]:
    """The line features and places in their own order, then the label features, the clearest first."""
    table = found.coefficients
    redundant = f"Left out, since the labels or the other features decide them: {listed(found.redundant, 4)}."
    if table.empty:
        yield from [Paragraph(redundant)] if found.redundant else []
        return
    of_lines, of_labels = table[table["kind"] != "label"], table[table["kind"] == "label"]
    notes = ["The change in worth for each unit of the feature, or against the reference category."]
    if len(of_labels):
        notes.append("For a label feature, the labels are the observations.")
    if len(of_labels) > _OPEN_ROWS:
        notes.append(
            f"These are the clearest of {len(of_labels):,}, of which one in twenty would look clear by chance."
        )
    if (table["model"] == "alone").any():
        notes.append("Alone: the labels are too few to tell this feature from the others, so it was fitted by itself.")
    if found.redundant:
        notes.append(redundant)
    shown = pd.concat([of_lines.head(_OPEN_WORTHS), of_labels.sort_values("p", kind="stable").head(_OPEN_ROWS)])
    rows = []
    for row in shown.itertuples():
        kind = f"{row.kind}, alone" if row.model == "alone" else row.kind
        interval = _interval(row.low, row.high, any_size=True)
        rows.append(cells(row.Index, kind, figure(row.coefficient), figure(row.se), interval))
    yield ReportTable(
        "Coefficients",
        [*labels("feature", "kind"), *map(ReportColumn, ("coefficient", "standard error", "95% interval"))],
        rows,
        notes=notes + _cut(table, len(shown)),
        name="coefficients",
        data=table.reset_index(),
    )


def _importance(found: Explanation) -> Iterator[Block]:
    held_out, table = found.held_out, found.importance
    assert held_out is not None
    has_regret = "regret" in table and not found.picks
    later = f" that are later in {found.time} than those learnt from" if found.time else ""
    text = (
        f"On {counted(held_out.rows, 'held-out row')}{later}, sgpnn-plus in its fast setting has a tau of "
        f"{decimal(held_out.tau)}, and {baseline(found)} {decimal(held_out.constant_tau)}."
    )
    if has_regret:
        text += f" Their regrets are {figure(held_out.regret)} and {figure(held_out.constant_regret)}."
    elif found.picks:  # a wrong pick has a regret of 1
        hits = percent(1 - held_out.regret), percent(1 - held_out.constant_regret)
        text += f" Their first picks are right in {hits[0]} and {hits[1]} of the rows."
    if not held_out.better:
        yield Paragraph(f"{text} That is no clear gain, so nothing is drawn.")
        return
    yield Paragraph(text)

    caption = "The held-out tau that is lost when a feature is shuffled, with its 95% interval"
    yield Picture(caption, partial(pictures.importance, table.head(_OPEN_ROWS)), "importance-plot")
    columns, rows = [*labels("feature"), ReportColumn("tau lost"), ReportColumn("95% interval")], []
    if has_regret:
        columns += [ReportColumn("regret gained"), ReportColumn("95% interval")]
    for row in table.head(_OPEN_ROWS).itertuples():
        rows.append(cells(row.Index, decimal(row.importance), _interval(row.low, row.high)))
        if has_regret:
            rows[-1] += cells(figure(row.regret), _interval(row.regret_low, row.regret_high, any_size=True))
    notes = ["Features that say the same thing share their importance.", *_cut(table)]
    yield ReportTable("Importance", columns, rows, notes=notes, name="importance", data=table.reset_index())

    colours = pictures.effect_colours(found.effects)
    for name, effect in found.effects.groupby("feature", sort=False):
        caption = f"How the standing moves with {name}, as counted from the rankings"
        yield Picture(caption, partial(pictures.effect, effect, colours[name]), f"effect-{short(name, 30)}")


def _segments(found: Explanation, subgroups: Sequence[SubgroupTables]) -> Iterator[Block]:
    segments = found.segments
    is_divided = len(segments) > 1
    passed = "Each split passed" if is_divided else "No split into segments of a useful size passed"
    yield Paragraph(f"{passed} a test at the {LEVEL:.0%} level that allows for the search over features and cuts.")
    sizes = segments["weight"].round() if found.people else segments["rows"]
    if is_divided:
        for group in subgroups:
            draw = partial(pictures.segments, group, segments["conditions"], sizes)
            yield Picture(group.titled("The labels' places in each segment"), draw, group.named("segments-plot"))
    yield ReportTable(
        "Segments",
        [*labels("segment", "rule"), ReportColumn("rows"), *labels(*(group.name or "order" for group in subgroups))],
        [
            cells(number, rule, f"{sizes[number]:,.0f}", *(_order(group.segments.loc[number]) for group in subgroups))
            for number, rule in segments["rule"].items()
        ],
        name="segments",
        data=segments.drop(columns="conditions").reset_index(),
        folded=not is_divided,
    )
    if not is_divided:
        return
    for group in subgroups:
        yield _by_segment(
            group.titled("Worths in each segment"), group.segments, "label", group.named("segment-worths")
        )
    if segment_coefficients(found).shape[1]:
        yield _by_segment(
            "Coefficients in each segment", segment_coefficients(found), "feature", "segment-coefficients"
        )


def _by_segment(caption: str, table: pd.DataFrame, key: str, name: str) -> ReportTable:
    """A table of segments × values, turned so that each segment is a column."""
    show = decimal if key == "label" else figure
    return ReportTable(
        caption,
        [*labels(key), *(ReportColumn(str(number)) for number in table.index)],
        [cells(row_name, *map(show, values)) for row_name, values in table.iloc[:, :_OPEN_WORTHS].items()],
        notes=_cut(table.T, _OPEN_WORTHS),
        name=name,
        data=table.T.rename_axis(key).reset_index(),
        folded=table.shape[1] > 2 * _OPEN_MATRIX,
    )


def _order(worths: pd.Series) -> str:
    names = list(worths.dropna().sort_values(ascending=False, kind="stable").index)
    return " > ".join(names if len(names) <= _SHOWN_ORDER else [*names[:5], "…", *names[-2:]])


def _differences(found: Explanation, table: pd.DataFrame) -> Iterator[Block]:
    one = "id" if found.has_ids else "row"
    beyond = ", beyond what their features explain" if found.has_row_features else ""
    yield SectionHeading(f"How much do the {one}s differ?")
    yield Paragraph(
        f"Each {one} has worths of its own, its utilities, which --part individuals writes. They are larger than the "
        f"figures above, in which the differences between {one}s count as noise."
    )
    of_labels, of_terms = table.iloc[: len(found.worths)].dropna(), table.iloc[len(found.worths) :]
    if len(of_labels) > _OPEN_WORTHS:
        of_labels = of_labels.sort_values("spread", ascending=False, kind="stable")
    known = pd.concat([of_labels.head(_OPEN_WORTHS), of_terms])
    yield ReportTable(
        f"The {one}s' utilities",
        [*labels("utility of"), ReportColumn("mean"), ReportColumn("spread")],
        [
            cells(row.Index, figure(row.mean), figure(row.spread) if row.spread else "not clear")
            for row in known.itertuples()
        ],
        notes=[f"Spread: the standard deviation among the {one}s{beyond}.", *_cut(table.dropna(), len(known))],
        name="differences",
        data=table.rename_axis("utility of").reset_index(),
        folded=len(known) > _OPEN_WORTHS,
    )
