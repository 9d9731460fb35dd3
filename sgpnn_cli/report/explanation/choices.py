"""The part of the page on a choice study: what matters, what each level is worth, and what people would pay."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted, for_caller, listed
from sgpnn_cli.explanation.answers import Explanation
from sgpnn_cli.explanation.attributes import MOST_LEVELS
from sgpnn_cli.explanation.caveats import Caveats
from sgpnn_cli.report.document import Block, Picture, ReportColumn, ReportTable, cells, decimal, labels
from sgpnn_cli.report.explanation import pictures
from sgpnn_cli.report.explanation.wording import cut, figure, interval, name, names, percent

_MOST_ROWS = 60  # of a table
_MOST_NAMED = 3  # attributes in a finding
_PLAIN_SPANS = (", from 0 to 1", ", from no to yes")  # that go without saying


def choice_findings(found: Explanation) -> list[str]:
    return [*_hidden_none(found.caveats), _importance(found), _willingness(found), *_slopes(found), *_limits(found)]


def choice_blocks(found: Explanation) -> Iterator[Block]:
    importance = found.attributes["importance"]
    if len(importance):
        shown = _shown_levels(found)
        draw = partial(pictures.part_worths, shown, importance)
        yield Picture("Each level's part-worth, with its 95% interval", draw, "part-worths-plot")
        yield _part_worths(found, shown)
        rows = [cells(attribute, percent(share)) for attribute, share in importance.items()]
        columns, data = [*labels("attribute"), ReportColumn("importance")], found.attributes.reset_index()
        yield ReportTable("Importance of the attributes", columns, rows, name="attributes", data=data, folded=True)
    if len(found.willingness_to_pay):
        yield _willingness_table(found)
    if len(found.slopes):
        rows = [
            cells(row.attribute, row.label, figure(row.slope), interval(row.low, row.high, figure))
            for row in found.slopes.itertuples()
        ]
        columns = [*labels("attribute", "label"), ReportColumn("slope"), ReportColumn("95% interval")]
        yield ReportTable("Slopes for each label", columns, rows, keys=2, name="slopes", data=found.slopes, folded=True)


def _shown_levels(found: Explanation) -> pd.DataFrame:
    """The most important attribute first, and its best level. Of many levels, the best and the worst."""
    table, places = found.part_worths, {attribute: place for place, attribute in enumerate(found.attributes.index)}
    table = table.assign(place=table["attribute"].map(places), order=table["number"].fillna(-table["worth"]))
    table = table.sort_values(["place", "order"], kind="stable")
    groups = table.groupby("attribute")
    from_either_end = np.minimum(groups.cumcount(), groups.cumcount(ascending=False))
    table = table[from_either_end < MOST_LEVELS / 2]
    return table[(np.arange(len(table)) < _MOST_ROWS) | (table["attribute"] == found.none)]


def _part_worths(found: Explanation, shown: pd.DataFrame) -> ReportTable:
    importance, rows = found.attributes["importance"].map(percent), []
    for row, is_repeat in zip(shown.itertuples(), shown["attribute"].duplicated(), strict=True):
        head = ("", "") if is_repeat else (row.attribute, importance.get(row.attribute, ""))
        worth = decimal(row.worth, 2), interval(row.low, row.high, partial(decimal, places=2))
        rows.append(cells(*head, row.level, *worth, percent(row.chosen)))
    chosen = "chosen" if found.picks else "first"
    note = (
        "Importance: the mean share of the range of a person's utilities. "
        f"{chosen.capitalize()}: how often, when on offer."
    )
    if shown["chosen"].isna().any():  # a number with many values
        note += " A few extreme values can inflate a number's importance."
    if found.none in set(shown["attribute"]):
        note += f" A product beats {name(found.none)} if its part-worths add up to more."
    pairs = [f"{attribute} {name(one)} and {name(other)}" for attribute, one, other in found.close_levels]
    if pairs:
        note += f" Not clearly different: {'; '.join(pairs[:MOST_LEVELS])}{'; …' * (len(pairs) > MOST_LEVELS)}."
    notes = [note]
    if len(shown) < len(found.part_worths):
        notes.append(f"Of {len(found.part_worths):,} levels, those that matter least are left out. The CSV has all.")
    heads = [*labels("attribute"), ReportColumn("importance"), *labels("level")]
    columns = [*heads, *map(ReportColumn, ("part-worth", "95% interval", chosen))]
    return ReportTable("Part-worths", columns, rows, keys=3, notes=notes, name="part-worths", data=found.part_worths)


def _change(level: str, against: str) -> str:
    return f"{level} instead of {against}" if against else "one more unit"


def _willingness_table(found: Explanation) -> ReportTable:
    table = found.willingness_to_pay
    rows = [
        cells(row.attribute, _change(row.level, row.against), figure(row.value), interval(row.low, row.high, figure))
        for row in table.head(_MOST_ROWS).itertuples()
    ]
    return ReportTable(
        f"Willingness to pay, in the units of {found.price}",
        [*labels("attribute", "change"), ReportColumn("value"), ReportColumn("95% interval")],
        rows,
        keys=2,
        notes=[
            "The rise in price that cancels the change. Below 0, people would pay to avoid it.",
            *cut(table, len(rows)),
        ],
        name="willingness-to-pay",
        data=table,
    )


def _importance(found: Explanation) -> str:
    shares = found.attributes["importance"].head(_MOST_NAMED)
    if len(shares) < 2 or not found.has_line_terms:
        return ""
    ends, texts = found.part_worths.dropna(subset="number").groupby("attribute")["level"].agg(["first", "last"]), []
    for attribute, share in shares.items():
        span = ", from {} to {}".format(*ends.loc[attribute]) if attribute in ends.index else ""
        texts.append(f"{name(attribute)} ({percent(share)}{'' if span in _PLAIN_SPANS else span})")
    return f"The most important attribute is {texts[0]}, then {' and '.join(texts[1:])}."


def _willingness(found: Explanation) -> str:
    """That for the most important attribute's largest change, or why there is none."""
    table, price = found.willingness_to_pay, name(found.price)
    if not found.price:
        return ""
    if table.empty:
        if found.price not in found.attributes.index or len(found.attributes) == 1:
            return f"There is no willingness to pay, which needs the effect of {price} and of another attribute."
        return f"There is no willingness to pay, since a higher {price} does not clearly put people off."
    clear = table[table["low"] * table["high"] > 0]
    if clear.empty:
        return "No willingness to pay is clearly different from 0."
    attribute = next(each for each in found.attributes.index if each in set(clear["attribute"]))
    row = table.loc[clear.loc[clear["attribute"] == attribute, "value"].abs().idxmax()]
    change, (value, low, high) = f"one more unit of {attribute}", row[["value", "low", "high"]]
    if row["against"]:
        better, worse = (row["level"], row["against"])[:: 1 if value > 0 else -1]
        change, (low, value, high) = f"{attribute} {_change(better, worse)}", sorted(map(abs, (value, low, high)))
    return (
        f"The willingness to pay for {change} is {figure(value)} ({interval(low, high, figure)}), "
        f"in the units of {price}."
    )


def _slopes(found: Explanation) -> Iterator[str]:
    for attribute, table in found.slopes.groupby("attribute", sort=False):
        slopes = [f"{figure(row.slope)} for {name(row.label)}" for row in table.sort_values("slope").itertuples()]
        yield f"The slope of {name(attribute)} differs by label: {listed(slopes)}. Its part-worths use one for all."


def _hidden_none(caveats: Caveats) -> Iterator[str]:
    advice = for_caller('If that means "none of these", give --none.')
    if caveats.rows_without_pick:
        yield f"No alternative was picked in {counted(caveats.rows_without_pick, 'row')}, which are left out. {advice}"
    if caveats.has_fixed_alternative:
        yield f"One alternative is the same in every row, and counts as a product. {advice}"


def _limits(found: Explanation) -> Iterator[str]:
    for title, others, counts_as in found.caveats.confounded[:MOST_LEVELS]:
        if not others:
            yield f"There is no part-worth for {name(title)}, since it never differs within a row."
            continue
        instead = f"It counts as {name(counts_as)}" if counts_as else "It has no part-worth"
        yield f"{name(title)} cannot be told apart from {names(others)}. {instead}, and the others make up for it."
    if empty := [f"{name(attribute)} in {counted(count, 'line')}" for attribute, count in found.caveats.empty.items()]:
        yield f"Empty cells count as the attribute's mean: {listed(empty)}."
