"""The pictures of an explanation. Each fills an empty figure."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.variables import EMPTY
from sgpnn_cli.report.explanation.subgroups import SubgroupTables, percent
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
    _right_labels(axes, np.arange(len(table)), list(map(percent, table["first"])), "first choice")
    if len(table) < len(group.worths):
        footnote(figure, f"The best {len(table)} of {len(group.worths):,} labels.")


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


def _grid(axes: "Axes", values: np.ndarray, reach: float, rows: list[str], columns: list[str]) -> None:
    """Cells that are blue above 0 and red below, with the columns named on top."""
    axes.pcolormesh(values, cmap="RdBu", vmin=-1.5 * reach, vmax=1.5 * reach, edgecolors="white", linewidth=1)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.xaxis.tick_top()
    crowded = _room(columns) > max(4 / len(columns), 0.3)
    slanted: dict[str, Any] = {"rotation": 45, "ha": "left", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, **slanted)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(False)


def _write(axes: "Axes", row: int, column: int, text: str, depth: float) -> None:
    """Text in a cell of a `_grid`, whose colour has a `depth` from -1 to 1."""
    colour = "white" if abs(depth) > 0.85 else INK
    axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=8, in_layout=False)


def beats(group: SubgroupTables, figure: "Figure") -> None:
    shares = group.beats.to_numpy(copy=True)[:_MOST_MATRIX, :_MOST_MATRIX]
    names = [short(name, 28) for name in group.beats.index[:_MOST_MATRIX]]
    side = len(names) * float(np.clip(5 / len(names), 0.32, 0.6))
    figure.set_size_inches(max(side + 1.5 * _room(names), _NARROWEST), 0.7 * side + 0.7 * _room(names) + 0.7)
    axes = figure.subplots()
    np.fill_diagonal(shares, np.nan)
    _grid(axes, shares - 0.5, 0.5, names, names)
    is_counted = group.beats_counted.to_numpy()
    for row, column in np.argwhere(~np.isnan(shares)):
        text = f"{100 * shares[row, column]:.0f}{'' if is_counted[row, column] else ESTIMATED}"
        _write(axes, row, column, text, 2 * shares[row, column] - 1)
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


def _joined(values: list[str], kind: str) -> int:
    """How many of an effect's bins a line joins. Categories, like empty cells, have no place in an order."""
    if len(values) == 2:
        return 2
    if kind.endswith("category"):
        return 0
    return len(values) - 1 if values[-1] == EMPTY else len(values)


def effect(table: pd.DataFrame, colours: dict[str, str], figure: "Figure") -> None:
    """Each label's standing in each bin of one feature. The labels without `colours` are pale."""
    feature, column, kind = table.iloc[0][["feature", "column", "kind"]]
    standing = table.pivot_table("standing", "bin", "label")
    values = [short(value, max(26, 80 // len(standing))) for value in table.groupby("bin")["value"].first()]
    named = list(standing[list(colours)].ffill().iloc[-1].sort_values(ascending=False).index)  # as the lines end
    others = [label for label in _movement(table) if label not in colours][:_MOST_LINES]
    names = [short(label, 32) for label in named]
    slanted = _room(values) * len(values) > 6
    figure.set_size_inches(6.3 + _room(names), 3.5 + (_room(values) / 2 if slanted else 0))
    axes = figure.subplots()

    places, joined, keys = np.arange(len(values)), _joined(values, kind), []
    for index, label in enumerate([*named, *others]):
        colour, size, layer = (colours[label], 5, 3) if label in colours else (_PALE, 3, 2)
        dodge = 0.07 * (index - (len(named) - 1) / 2) if label in colours and not joined else 0
        axes.plot(places[:joined], standing[label].iloc[:joined], color=colour, linewidth=size / 2.6, zorder=layer)
        keys += axes.plot(places + dodge, standing[label], "o", color=colour, markersize=size, zorder=layer)
    if len(keys) > 1:
        texts = [*names, "others"] if others else names
        axes.legend(keys[: len(texts)], texts, loc="center left", bbox_to_anchor=(1, 0.5))

    style: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(places, values, **style)
    axes.set_xlim(-0.4, len(values) - 0.6)
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")
    axes.set_ylabel("share of its rivals that it beats")
    whose = "its own " if kind.startswith("line") else ""
    axes.set_xlabel(whose + short(column, 70) + (" (the most telling descriptor)" if column != feature else ""))
    _title(axes, f"Standing by {short(feature, 50)}")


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
    _grid(axes, worths.clip(-1.2 * reach, 1.2 * reach), reach, rows, names)
    for row, column in np.argwhere(~np.isnan(worths)):
        _write(axes, row, column, f"{places[row, column]:.0f}", worths[row, column] / reach)
    _right_labels(axes, axes.get_yticks(), [f"segment {number}\n{size:,.0f} rows" for number, size in sizes.items()])
    _title(axes, group.titled("Which segments differ"))
    some = f" The {len(names)} of {len(kept):,} labels that differ most." if not kept.all() else ""
    footnote(figure, f"Each label's place in the segment. Blue is a worth above the average, red one below.{some}")
