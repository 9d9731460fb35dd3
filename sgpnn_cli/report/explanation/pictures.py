"""The pictures of an explanation. Each fills an empty figure."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.variables import EMPTY, Variable
from sgpnn_cli.report.explanation.subgroups import SubgroupTables
from sgpnn_cli.report.explanation.wording import percent
from sgpnn_cli.report.figures.canvas import COLOURS, GREY, INK, footnote, line_style, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS, _MOST_MATRIX, _MOST_COLUMNS = 40, 20, 20  # labels that a picture can name
_MOST_LINES = 30  # grey ones, of an effect
_NARROWEST = 7  # inches; a page shows every picture equally wide, and their letters should be about equally large
_PALE = "#cfd4db"
_LETTER = 0.075  # inches
_FIRST_WIDE_LETTER = "\u2e80"  # from here on, letters of East Asian scripts take twice the room
_COLOURED_OF_MANY = 4  # labels of an effect that get a colour where not all can
_EMPTY_GAP = 0.2  # of a scale's length, from its end to the bin of empty cells
ESTIMATED = "*"


def _room(names: list[str]) -> float:
    """The inches that the longest name needs, at most."""
    return _LETTER * max(sum(2 if char >= _FIRST_WIDE_LETTER else 1 for char in name) for name in names)


def _title(axes: "Axes", text: str) -> None:
    axes.set_title(short(text, 70), loc="left", weight="bold", pad=10)


def _right_labels(axes: "Axes", places: np.ndarray, texts: list[str], title: str = "") -> None:
    right = axes.secondary_yaxis("right")
    right.set_ticks(places, texts)
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)
    right.set_ylabel(title)


def _intervals(figure: "Figure", table: pd.DataFrame, column: str, strong: np.ndarray) -> "Axes":
    """A line for each row of the table, with a dot at `column`."""
    names, places = [short(name) for name in table.index], np.arange(len(table))
    figure.set_size_inches(max(5.5 + _room(names), _NARROWEST), 1.1 + len(table) * (0.28 if len(table) <= 25 else 0.17))
    axes = figure.subplots()
    colours = np.where(strong, COLOURS[0], GREY)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(places, table["low"], table["high"], colors=list(colours), linewidth=2.2, alpha=0.55)
    axes.scatter(table[column], places, c=colours, s=22, zorder=3)
    axes.set_yticks(places, names)
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return axes


def worths(group: SubgroupTables, condition: str, figure: "Figure") -> None:
    """`condition` ends the title, where the worths hold only under one."""
    table = group.worths.head(_MOST_ROWS)
    axes = _intervals(figure, table, "worth", np.ones(len(table), bool))
    _title(axes, group.titled(f"What is preferred{condition or ' overall'}"))
    axes.set_xlabel("worth (log scale, mean 0), with its 95% interval")
    _right_labels(axes, np.arange(len(table)), list(map(percent, table["first"])), group.first_heading)
    if len(table) < len(group.worths):
        footnote(figure, f"The best {len(table)} of {len(group.worths):,} labels.")


def part_worths(levels: pd.DataFrame, importance: pd.Series, figure: "Figure") -> None:
    """A band for each attribute. A number is a line between its two ends."""
    groups = levels.groupby("attribute")["number"]
    is_inner = (levels["number"] > groups.transform("min")) & (levels["number"] < groups.transform("max"))
    table = levels[~is_inner & levels["worth"].notna()].reset_index(drop=True)
    is_product = table["attribute"].isin(importance.index)
    names = (table["attribute"].map(partial(short, most=20)) + ": ").where(is_product, "") + table["level"]
    axes = _intervals(figure, table.set_axis(names), "worth", is_product.to_numpy())
    figure.set_figheight(1 + 0.18 * len(table))
    middles, heads = [], []
    for number, (attribute, rows) in enumerate(table.groupby("attribute", sort=False)):
        if number % 2 == 0:
            axes.axhspan(rows.index[0] - 0.5, rows.index[-1] + 0.5, color=_PALE, alpha=0.25, linewidth=0)
        if rows["number"].notna().all():
            axes.plot(rows["worth"], rows.index, color=COLOURS[0], linewidth=0.7)
        middles.append(np.mean(rows.index))
        heads.append(percent(importance.get(attribute, np.nan)))
    _right_labels(axes, np.array(middles), heads, "importance")
    axes.grid(False, axis="y")
    axes.set_xlabel("part-worth (log scale), with its 95% interval")
    _title(axes, "What each level is worth")


def trend(group: SubgroupTables, figure: "Figure") -> None:
    table = group.trend.iloc[:, : len(COLOURS)]
    names = [short(name, 32) for name in table.columns]
    figure.set_size_inches(6.3 + _room(names), 3.5)
    axes = figure.subplots()
    keys = [
        axes.plot(table.index, worths, marker="o", markersize=3, **line_style(number))[0]
        for number, (_, worths) in enumerate(table.items())
    ]
    axes.legend(keys, names, loc="center left", bbox_to_anchor=(1, 0.5), handlelength=3)
    axes.set(xlabel=short(table.index.name, 70), ylabel="worth (log scale, mean 0)")
    _title(axes, group.titled("Worths over time"))


def _grid(axes: "Axes", depths: np.ndarray, texts: np.ndarray, rows: list[str], columns: list[str]) -> None:
    """Texts in cells that turn blue as their `depths` near 1, and red towards −1. The columns are named on top."""
    axes.pcolormesh(depths, cmap="RdBu", vmin=-1.5, vmax=1.5, edgecolors="white", linewidth=1)
    for row, column in np.argwhere(~np.isnan(depths)):
        text, colour = texts[row, column], "white" if abs(depths[row, column]) > 0.85 else INK
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=8, in_layout=False)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.xaxis.tick_top()
    crowded = _room(columns) > max(4 / len(columns), 0.3)
    slanted: dict[str, Any] = {"rotation": 45, "ha": "left", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, **slanted)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(False)


def beats(group: SubgroupTables, figure: "Figure") -> None:
    shares = group.beats.to_numpy(copy=True)[:_MOST_MATRIX, :_MOST_MATRIX]
    names = [short(name, 28) for name in group.beats.index[:_MOST_MATRIX]]
    side = len(names) * float(np.clip(5 / len(names), 0.32, 0.6))
    figure.set_size_inches(max(side + 1.5 * _room(names), _NARROWEST), 0.7 * side + 0.7 * _room(names) + 0.7)
    axes = figure.subplots()
    np.fill_diagonal(shares, np.nan)
    marks = np.where(group.beats_counted, "", ESTIMATED)[:_MOST_MATRIX, :_MOST_MATRIX]
    _grid(axes, 2 * shares - 1, np.strings.mod("%.0f", 100 * shares) + marks, names, names)
    _title(axes, group.titled("Who beats whom"))
    some = f" The best {len(names)} of {len(group.worths):,} labels." if len(names) < len(group.worths) else ""
    footnote(figure, f"How often the row beats the column, in percent. {beats_note(group, len(names))}{some}")


def beats_note(group: SubgroupTables, shown: int) -> str:
    """Where the shares of the first `shown` labels' pairs come from."""
    text = "Counted in the rows that order the two."
    if group.beats_counted.to_numpy()[np.triu_indices(shown, 1)].all():
        return text
    return f"{text} {ESTIMATED}: few rows rank both, so the share follows from their worths."


def importance(table: pd.DataFrame, figure: "Figure") -> None:
    axes = _intervals(figure, table, "importance", table["low"].to_numpy() > 0)
    _title(axes, "What the order depends on")
    axes.set_xlabel("held-out tau lost when the feature is shuffled")


def _movement(table: pd.DataFrame) -> pd.Index:
    """The labels of one feature's effect, those whose standing moves most first."""
    rows, labels = table["rows"], table["label"]
    mean = (rows * table["standing"]).groupby(labels).transform("sum") / rows.groupby(labels).transform("sum")
    squares = (rows * (table["standing"] - mean) ** 2).groupby(labels).sum()
    return squares.sort_values(ascending=False).index


def effect_colours(effects: pd.DataFrame) -> dict[str, dict[str, str]]:
    """For each feature, the colours of the labels that move most. A label keeps its colour where that is free."""
    earlier: dict[str, str] = {}
    result = {}
    for feature, table in effects.groupby("feature", sort=False):
        moving = _movement(table)
        coloured = moving if len(moving) <= len(COLOURS) else moving[:_COLOURED_OF_MANY]
        chosen: dict[str, str] = {}
        for label in sorted(coloured, key=lambda label: label not in earlier):
            free = [colour for colour in COLOURS if colour not in chosen.values()]
            never_used = [colour for colour in free if colour not in earlier.values()]
            chosen[label] = earlier[label] if earlier.get(label) in free else (never_used or free)[0]
        earlier = chosen | earlier
        result[str(feature)] = chosen
    return result


def _places(table: pd.DataFrame, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Where each bin of an effect stands, and whether on a scale. Categories and empty cells have none."""
    numbers = table.groupby("bin")["number"].first().to_numpy()
    is_scaled = ~np.isnan(numbers)
    if kind == "category":
        return np.arange(len(numbers)), is_scaled
    beyond = np.nanmax(numbers) + (_EMPTY_GAP * np.ptp(numbers[is_scaled]) or 1)
    return np.where(is_scaled, numbers, beyond), is_scaled


def effect(table: pd.DataFrame, colours: dict[str, str], picks: bool, figure: "Figure") -> None:
    """Each label's standing in each bin of one feature, or how often it was picked. Without a colour it is pale."""
    feature, column, kind = table.iloc[0][["feature", "column", "kind"]]
    shares = table.pivot_table("first" if picks else "standing", "bin", "label")
    named = list(shares[list(colours)].ffill().iloc[-1].sort_values(ascending=False).index)  # as the lines end
    others = [label for label in _movement(table) if label not in colours][:_MOST_LINES]
    names = [short(label, 32) for label in named]
    figure.set_size_inches(6.3 + _room(names), 3.3)
    axes = figure.subplots()

    (places, is_scaled), keys = _places(table, kind), []
    joined = is_scaled | (len(places) == 2)
    for index, label in enumerate([*named, *others]):
        colour, size, layer = (colours[label], 5, 3) if label in colours else (_PALE, 3, 2)
        dodge = 0.07 * (index - (len(named) - 1) / 2) if label in colours and not joined.any() else 0
        axes.plot(places[joined], shares[label][joined], color=colour, linewidth=size / 2.6, zorder=layer)
        keys += axes.plot(places + dodge, shares[label], "o", color=colour, markersize=size, zorder=layer)
    if len(keys) > 1:
        texts = [*names, "others"] if others else names
        axes.legend(keys[: len(texts)], texts, loc="center left", bbox_to_anchor=(1, 0.5))

    _name_bins(axes, list(table.groupby("bin")["value"].first()), places, is_scaled, kind)
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")
    axes.set_ylabel("chosen, when on offer" if picks else "share of its rivals that it beats")
    axes.set_xlabel(short(column, 70) + (" (the most telling descriptor)" if column != feature else ""))
    _title(axes, f"{'Choices' if picks else 'Standing'} by {short(feature, 50)}")


def _name_bins(axes: "Axes", values: list[str], places: np.ndarray, is_scaled: np.ndarray, kind: str) -> None:
    """Ticks at the bins, if they are categories or just two. Otherwise at round numbers, and at the empty cells."""
    ticks, texts = list(places), [short(value, max(26, 80 // len(values))) for value in values]
    if is_scaled.sum() > 2:
        scale = Variable("", places, is_date=kind == "date")
        low, high = places[is_scaled][[0, -1]]
        ticks = [tick for tick in axes.get_xticks() if low - (high - low) / 20 <= tick <= high + (high - low) / 20]
        ticks, texts = [*ticks, *places[~is_scaled]], [*map(scale.text, ticks), *[EMPTY] * sum(~is_scaled)]
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(ticks, texts, **(slanted if _room(texts) * len(texts) > 6 else {}))
    axes.margins(x=0.08)


def segments(group: SubgroupTables, conditions: pd.Series, sizes: pd.Series, figure: "Figure") -> None:
    table = group.segments
    places = table.rank(axis=1, ascending=False, method="min")
    kept = table.columns.isin((table.max() - table.min()).nlargest(_MOST_COLUMNS).index)
    worths, places = table.loc[:, kept].to_numpy(), places.loc[:, kept].to_numpy()
    lines = [[f"{short(name, 32)} {short(text, 34)}" for name, text in rule.items()] for rule in conditions]
    rows = ["\n".join(rule) for rule in lines]
    names = [short(name, 28) for name in table.columns[kept]]
    width = len(names) * float(np.clip(5 / len(names), 0.34, 0.7)) + _room("\n".join(rows).split("\n"))
    height = len(rows) * (0.18 + 0.14 * max(2, *map(len, lines)))
    figure.set_size_inches(max(width + 1.2, _NARROWEST), height + 0.7 * _room(names) + 0.6)
    axes = figure.subplots()
    reach = max(float(np.nanquantile(np.abs(worths), 0.95)), 0.1)
    _grid(axes, (worths / reach).clip(-1.2, 1.2), np.strings.mod("%.0f", places), rows, names)
    _right_labels(axes, axes.get_yticks(), [f"segment {number}\n{size:,.0f} rows" for number, size in sizes.items()])
    _title(axes, group.titled("Which segments differ"))
    some = f" The {len(names)} of {len(kept):,} labels that differ most." if not kept.all() else ""
    footnote(figure, f"Each label's place in the segment. Blue is a worth above the average, red one below.{some}")
