"""An explanation as a document."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from sgpnn_cli.errors import counted, for_caller
from sgpnn_cli.explanation.answers import Explanation
from sgpnn_cli.explanation.attributes import MOST_LEVELS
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
from sgpnn_cli.report.explanation.choices import choice_blocks
from sgpnn_cli.report.explanation.findings import findings
from sgpnn_cli.report.explanation.people import people_blocks
from sgpnn_cli.report.explanation.subgroups import (
    SubgroupTables,
    at_equal,
    baseline,
    segment_coefficients,
    subgroup_tables,
)
from sgpnn_cli.report.explanation.wording import OPEN_LABELS, cut, figure, interval, percent
from sgpnn_cli.report.figures.canvas import short
from sgpnn_cli.stats.periods import half_life_text

_OPEN_MATRIX, _LARGEST_MATRIX = 12, 30  # labels; beyond the first the table is folded, beyond the second only in CSV
_LONGEST_HEAD = 20  # with a longer name, the matrix's columns are numbered
_OPEN_ROWS = 15  # of a table of features
_SHOWN_ORDER = 12  # labels; of a longer order only both ends are shown
# Tables that the page may lack: the first since it names ids, and the others where they say nothing new.
_ON_REQUEST = ("individuals", "classes", "part-worths", "attributes", "willingness-to-pay", "slopes")


def document(found: Explanation, part: str | None = None) -> Document:
    """The page, with the `part` that is asked for."""
    subgroups = subgroup_tables(found)
    compared = [group for group in subgroups if len(group.worths)]
    blocks: list[Block] = [Findings(findings(found, subgroups))]
    if found.has_line_terms:
        blocks += [SectionHeading("What is each level worth?"), *choice_blocks(found)]
    blocks += [SectionHeading("What is preferred overall?"), _basis(found)] if compared else [_basis(found)]
    for group in compared:
        is_an_attribute = found.has_line_terms and len(group.worths) <= MOST_LEVELS  # so the part-worths show it
        blocks += [*_worths(found, group, is_an_attribute), *_trend(group), *_beats(group, is_an_attribute)]
    blocks += _coefficients(found)
    if found.held_out and found.has_row_features:
        blocks += [SectionHeading("What does it depend on?"), *_importance(found)]
    if found.segments_tested:
        blocks += [SectionHeading("Which segments differ?"), *_segments(found, compared)]
    blocks += people_blocks(found)
    main_table = found.coefficients if found.nameless else found.worths
    page = Document(f"What {found.name} says about preferences", blocks, main_table.reset_index())
    if part in _ON_REQUEST and part not in page.parts():
        table = getattr(found, part.replace("-", "_"))
        blocks.append(Download(part, table.reset_index(drop=table.index.name is None, allow_duplicates=True), part))
    return page


def _basis(found: Explanation) -> Paragraph:
    text = f"From {counted(found.rows, 'row')}"
    if found.people:
        text += f", whose weights count {found.people:,} independent rankings"
    elif found.ids < found.rows:
        text += f" of {counted(found.ids, 'id')}. The intervals count each id as one observation"
    elif found.people_may_repeat:
        text += for_caller(". People or cases seem to repeat, but the intervals count each row. If they do, give --id")
    if found.tied_rows:
        text += f". In {found.tied_rows:,} of them all labels tie, so the shares leave those out"
    if found.half_life and found.time:
        text += f". {half_life_text(found.half_life, found.time, found.dated).removesuffix('.')}"
    one = "alternative" if found.nameless else "label"
    return Paragraph(
        f"{text}. Worths are on the log scale of a Plackett–Luce model: with a lead of 0.7, one {one} beats another "
        f"two times out of three. The log-likelihood is {found.log_likelihood:,.1f}, and "
        f"{found.null_log_likelihood:,.1f} with equal worths."
    )


def _worths(found: Explanation, group: SubgroupTables, folded: bool) -> Iterator[Block]:
    equal = at_equal(found)
    caption = group.titled(f"Each label's worth{equal}, with its 95% interval")
    yield Picture(caption, partial(pictures.worths, group, equal), group.named("worths-plot"), folded)

    rows = []
    for place, row in enumerate(group.worths.head(OPEN_LABELS).itertuples(), 1):
        best, worst = group.possible_places(row.Index)
        places = f"{best}–{worst}" if best < worst else best
        worth, ends = decimal(row.worth), interval(row.low, row.high)
        first = [percent(row.first)] if group.first_heading else []
        rows.append(cells(row.Index, place, places, worth, ends, *first, f"{row.rows:,}"))
    notes = ["Possible places: behind the labels that are clearly better, and ahead of those that are clearly worse."]
    if group.worths["counted"].all():
        notes.append("First choice: the share of the rows that put the label first, whether or not it was on offer.")
    elif group.first_heading:
        notes.append("First choice: the share of the rows that would put the label first among all labels, by a model.")
    if group.first_heading and found.has_line_terms:
        notes[-1] += " It holds at the labels' usual line features, not at equal ones."
    heads = filter(None, ("place", "possible places", "worth", "95% interval", group.first_heading, "rows"))
    yield ReportTable(
        group.titled(f"Worths{equal}"),
        [*labels("label"), *map(ReportColumn, heads)],
        rows,
        notes=notes + cut(group.worths, OPEN_LABELS),
        name=group.named("worths"),
        data=group.worths.reset_index(),
        folded=folded and found.none_is_apart,
    )


def _trend(group: SubgroupTables) -> Iterator[Block]:
    if len(group.trend) > 1:
        caption = group.titled("Today's leading labels over time, each moment from the rows up to it")
        yield Picture(caption, partial(pictures.trend, group), group.named("trend-plot"))
        yield Download(
            group.titled("Worths over time"), group.trend.reset_index(allow_duplicates=True), group.named("trend")
        )


def _beats(group: SubgroupTables, folded: bool) -> Iterator[Block]:
    yield Picture(group.titled("Who beats whom"), partial(pictures.beats, group), group.named("beats-plot"), folded)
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
        notes=[pictures.beats_note(group, len(names)), *cut(group.beats, len(names))],
        name=group.named("beats"),
        data=group.beats.reset_index(allow_duplicates=True),
        folded=folded or len(names) > _OPEN_MATRIX,
    )


def _coefficients(found: Explanation) -> Iterator[Block]:
    """The line features and places in their own order, then the label features, the clearest first."""
    table = found.coefficients
    if table.empty:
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
    shown = pd.concat([of_lines.head(OPEN_LABELS), of_labels.sort_values("p", kind="stable").head(_OPEN_ROWS)])
    rows = []
    for row in shown.itertuples():
        kind = f"{row.kind}, alone" if row.model == "alone" else row.kind
        ends = interval(row.low, row.high, figure)
        rows.append(cells(row.Index, kind, figure(row.coefficient), figure(row.se), ends))
    yield ReportTable(
        "Coefficients",
        [*labels("feature", "kind"), *map(ReportColumn, ("coefficient", "standard error", "95% interval"))],
        rows,
        notes=notes + cut(table, len(shown)),
        name="coefficients",
        data=table.reset_index(),
        folded=found.has_line_terms and of_labels.empty,
    )


def _importance(found: Explanation) -> Iterator[Block]:
    held_out, table = found.held_out, found.importance
    assert held_out is not None
    has_regret = "regret" in table and not found.marks_picks
    later = f" that are later in {found.time} than those learnt from" if found.time else ""
    text = (
        f"On {counted(held_out.rows, 'held-out row')}{later}, sgpnn-plus in its fast setting has a tau of "
        f"{decimal(held_out.tau)}, and {baseline(found)} {decimal(held_out.constant_tau)}."
    )
    if has_regret:
        text += f" Their regrets are {figure(held_out.regret)} and {figure(held_out.constant_regret)}."
    if not held_out.better:
        yield Paragraph(f"{text} That is no clear gain.")
        return
    yield Paragraph(text)

    caption = "The held-out tau that is lost when a feature is shuffled, with its 95% interval"
    yield Picture(caption, partial(pictures.importance, table.head(_OPEN_ROWS)), "importance-plot")
    columns, rows = [*labels("feature"), ReportColumn("tau lost"), ReportColumn("95% interval")], []
    if has_regret:
        columns += [ReportColumn("regret gained"), ReportColumn("95% interval")]
    for row in table.head(_OPEN_ROWS).itertuples():
        rows.append(cells(row.Index, decimal(row.importance), interval(row.low, row.high)))
        if has_regret:
            rows[-1] += cells(figure(row.regret), interval(row.regret_low, row.regret_high, figure))
    notes = ["Features that say the same thing share their importance.", *cut(table, _OPEN_ROWS)]
    yield ReportTable(
        "Importance of the row features", columns, rows, notes=notes, name="importance", data=table.reset_index()
    )

    colours = pictures.effect_colours(found.effects)
    for name, effect in found.effects.groupby("feature", sort=False):
        caption = f"How the {'choices move' if found.picks else 'standing moves'} with {name}, as counted in the rows"
        yield Picture(
            caption, partial(pictures.effect, effect, colours[name], found.picks), f"effect-{short(name, 30)}"
        )


def _segments(found: Explanation, subgroups: Sequence[SubgroupTables]) -> Iterator[Block]:
    segments = found.segments
    is_divided = len(segments) > 1
    passed = "Each split passed" if is_divided else "No split by a feature into segments of a useful size passed"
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
        caption, part = group.titled("Worths in each segment"), group.named("segment-worths")
        yield _by_segment(caption, group.segments, "label", part, folded=found.has_line_terms)
    if (coefficients := segment_coefficients(found)).shape[1]:
        yield _by_segment("Coefficients in each segment", coefficients, "feature", "segment-coefficients", folded=False)


def _by_segment(caption: str, table: pd.DataFrame, key: str, name: str, folded: bool) -> ReportTable:
    """A table of segments × values, turned so that each segment is a column."""
    show = decimal if key == "label" else figure
    return ReportTable(
        caption,
        [*labels(key), *(ReportColumn(str(number)) for number in table.index)],
        [cells(row_name, *map(show, values)) for row_name, values in table.iloc[:, :OPEN_LABELS].items()],
        notes=cut(table.T, OPEN_LABELS),
        name=name,
        data=table.T.rename_axis(key).reset_index(),
        folded=folded or table.shape[1] > 2 * _OPEN_MATRIX,
    )


def _order(worths: pd.Series) -> str:
    names = list(worths.dropna().sort_values(ascending=False, kind="stable").index)
    return " > ".join(names if len(names) <= _SHOWN_ORDER else [*names[:5], "…", *names[-2:]])
