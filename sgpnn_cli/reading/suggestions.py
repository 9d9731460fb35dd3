"""The label options that fit what a file's first rows hold. They are only ever suggested, never applied."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations, groupby
from math import prod

import numpy as np

from sgpnn_cli.errors import IN_SHELL, InputError, listed
from sgpnn_cli.rankings.forms import canonical, ranked_count
from sgpnn_cli.reading.codes import rewritten
from sgpnn_cli.reading.names import shared_ends, words_of
from sgpnn_cli.reading.picks import WORST_WORDS, Offer, other_picks
from sgpnn_cli.reading.recipe import Recipe
from sgpnn_cli.reading.values import are_choices, in_digits
from sgpnn_cli.tables.column import Column, combined
from sgpnn_cli.tables.features import is_yes_no
from sgpnn_cli.tables.headings import is_glob
from sgpnn_cli.tables.numbers import NumberCells
from sgpnn_cli.tables.table import Table

Options = dict[str, list[str]]  # the columns of each option

_FORMS = """\
  --ranks COLS, --scores COLS or --costs COLS    (a column per label: 1, the highest or the lowest is best)
  --ordering COLS    (text such as tea>coffee=juice, or first, second, ... choice)
  --shown COLS --best COL --worst COL    (the labels on offer, and the picks)
  --long-key COLS --long-label COLS --scores COL    (a line per key and label)
  --ordinal COL    (one ordered target)"""
_ID = re.compile(r"(?i:(?<![a-z])id)$|[a-z]I[dD]$")
_MOST = 0.8  # of the rows
_MAX_COLUMNS = 1500
_COSTS = frozenset({"time", "runtime", "seconds", "cost", "price", "error", "loss"})
_OUTCOMES = _COSTS | {"yield", "score", "rating", "rank", "place", "value", "result"}


def how_to_start(table: Table) -> str:
    """The message for a table without label options."""
    columns = {name: column for name, column in table.peek().items() if name and name not in table.export_fields}
    has_rows = any(column.distinct[1] for column in columns.values())
    found = list(_fitting(dict(list(columns.items())[-_MAX_COLUMNS:])))[:3] if has_rows else []
    ids = [name for name in table.names if _ID.search(name) and "collector" not in words_of(name)][:1]
    ids = ids or [name for name in list(columns)[:1] if _numbers_the_rows(columns[name])]
    lines = [f"Say which columns of {table.file} hold the labels. It has: {listed(table.names, 60)}."]
    lines += ["Going by its first rows, this may fit. Check it before you use it:"] * bool(found)
    for options in found:
        named = {name for names in options.values() for name in names}
        id = {"id": ids} if ids and ids[0] not in named and "long-key" not in options else {}
        lines.append(f"  {_command(table, options | id)}")
    return "\n".join([*lines, "The label forms are:", _FORMS])


def _numbers_the_rows(column: Column) -> bool:
    texts = column.distinct[1]
    numbers = [int(text) for text in texts if text.isdecimal() and len(text) < 19]
    return len(numbers) == len(column.cells) > 10 and bool((np.diff(numbers) == 1).all())


def _command(table: Table, options: Options) -> str:
    values = {option: _spelt(table, names) for option, names in options.items()}
    if not IN_SHELL.get():
        return ", ".join(f"{option.replace('-', '_')}={value!r}" for option, value in values.items())
    flags = [word for option, value in values.items() for word in (f"--{option}", value)]
    return shlex.join(["sgpnn", "prepare", table.file.partition(", sheet ")[0], *flags])


def _spelt(table: Table, names: Sequence[str]) -> str:
    """A list of the columns or, if that is long, a glob that stands for just them."""
    plain = ",".join('"{}"'.format(name.replace('"', '""')) if set(name) & set(',="') else name for name in names)
    start = re.split(r'[,="]', shared_ends(names)[0][:30])[0]
    if len(plain) > 60 and start and not is_glob(start) and set(table.find([f"{start}*"], "")) == set(names):
        return f"{start}*"
    return plain


def _fitting(columns: Mapping[str, Column]) -> Iterator[Options]:
    numbers = {name: values for name, column in columns.items() if (values := _numbers(column)) is not None}
    texts = {name: column for name, column in columns.items() if name not in numbers and column.distinct[1]}
    found = _choices(columns, texts)
    free = numbers.keys() - {name for own in found for names in own.values() for name in names}
    runs = [list(names) for fits, names in groupby(columns, lambda n: n in free and not _ID.search(n)) if fits]
    found[:0] = [{"ordering" if are_choices(own) else "ranks": own} for run in runs for own in _ranks(run, numbers)]
    found = found or list(_long_form(columns, numbers))
    found += [{"ordering": [name]} for name, column in columns.items() if _holds_orderings(column)]
    if not found and runs and len(names := _alike(runs[-1], numbers)) > 1:
        found = [{"costs" if _COSTS & words_of(names[0]) else "scores": names}]
    if not found and 2 < len(columns[last := list(columns)[-1]].distinct[1]) <= 10:
        found = [{"ordinal": [last]}]
    yield from found


def _numbers(column: Column) -> np.ndarray | None:
    """A column's numbers, if most of its filled cells are such."""
    with suppress(InputError):
        column = in_digits(column, "ranks")
        cells, (codes, texts) = NumberCells(column), column.distinct
        if texts and column.rows_among(cells.found) >= 0.7 * np.count_nonzero(codes >= 0):
            kept = [text if found else "" for text, found in zip(texts, cells.found, strict=True)]
            return NumberCells(rewritten(column, codes, kept)).numbers("").values
    return None


def _are_ranks(values: np.ndarray) -> bool:
    """Whether most rows count 1, 2, 3, ... with few ties."""
    values = np.where((values > 0) & (values <= values.shape[1]), values, np.nan)
    values = values[ranked_count(values) > 1]
    if not len(values):
        return False
    dense, filled = canonical(values), ranked_count(values)
    counts_up = (np.fmin.reduce(values, axis=1) == 1) & (np.fmax.reduce(values, axis=1) <= filled)
    return bool(counts_up.mean() >= _MOST and (np.fmax.reduce(dense, axis=1) / filled).mean() >= 0.7)


def _ranks(run: Sequence[str], numbers: Mapping[str, np.ndarray]) -> Iterator[list[str]]:
    """The stretches of neighbouring columns whose rows are rankings."""

    def highest(name: str) -> float:
        """Of a column that could hold places. Others get infinity. A code such as 99 is passed over."""
        values = numbers[name][~np.isnan(numbers[name])]
        places = values[(values >= 1) & (values <= len(run)) & (2 * values % 1 == 0)]
        codes = np.unique(values[(values > len(run)) | (values < 0)])
        is_flag = (values == 0).any() and values.max() == 1
        fits = 2 * len(places) > np.count_nonzero(values) and len(codes) < 3 and not is_flag
        return float(places.max()) if fits else np.inf

    tops = {name: highest(name) for name in run}
    for is_small, own in groupby(run, lambda name: tops[name] < np.inf):
        names = list(own)
        while is_small and len(names) > 1:
            values = np.column_stack([numbers[name] for name in names])
            sizes = sorted({len(names), *(max(int(tops[name]), 2) for name in names[:10])}, reverse=True)
            windows = [slice(start, start + size) for start in range(min(len(names), 6)) for size in sizes]
            fitting = [at for at in windows if at.stop <= len(names) and _are_ranks(values[:, at])]
            if not fitting:
                break
            # A stray column beside strict rankings shows in the ties that it adds.
            at = max(fitting, key=lambda at: (_strict_share(values[:, at]) > 0.9, at.stop - at.start))
            yield names[at]
            names = names[at.stop :]


def _strict_share(values: np.ndarray) -> float:
    values = np.where((values > 0) & (values <= values.shape[1]), values, np.nan)
    return float((np.nan_to_num(np.fmax.reduce(canonical(values), axis=1)) == ranked_count(values)).mean())


def _holds_orderings(column: Column) -> bool:
    """Whether cells have `>` between names, or the same words in different orders, unlike ticked boxes."""
    texts = [text for text in column.distinct[1] if len(text) < 5000 and not re.fullmatch(r"[\d:/.T -]+", text)]
    bags = [tuple(sorted(re.findall(r"\w+", text.casefold()))) for text in texts]
    orders = {tuple(re.findall(r"\w+", text.casefold())) for text in texts}
    shuffled = len(set(bags)) < 0.7 * len(orders) and len(set().union(*orders)) < 3 * max(map(len, orders))
    return len(texts) > 1 and (shuffled or 2 * sum(bool(re.search(r"\S ?[>≻→] ?\S", t)) for t in texts) > len(texts))


def _choices(columns: Mapping[str, Column], texts: Mapping[str, Column]) -> list[Options]:
    """Neighbouring columns with the same names, seldom twice in a row: choices or, with picks, the labels on offer."""
    runs: list[list[Column]] = []
    for column in texts.values():
        own, last = set(column.distinct[1]), runs[-1][-1] if runs else column
        shared = len(own & set(last.distinct[1])) >= max(2, min(len(own), len(last.distinct[1])) / 2)
        if shared and ((last.cells == column.cells) & (column.distinct[0] >= 0)).mean() < 0.1:
            runs[-1].append(column)
        else:
            runs.append([column])
    for run in (run for run in runs if len(run) > 1 and not is_yes_no(run[0])):
        names = [column.name for column in run]
        with suppress(InputError):
            others = [column for name, column in columns.items() if name not in names]
            picks = [] if are_choices(names) else other_picks(Offer(run, (), Recipe()), (), others)
            picks = [name for name in picks if "overall" in words_of(name)] or picks
            best = [name for name in picks if not WORST_WORDS & words_of(name)][:1]
            worst = [name for name in picks if name not in best and WORST_WORDS & words_of(name)][:1]
            if best:
                return [{"shown": names, "best": best} | ({"worst": worst} if worst else {})]
        return [{"ordering": names}]
    return []


def _long_form(columns: Mapping[str, Column], numbers: Mapping[str, np.ndarray]) -> Iterator[Options]:
    """One or two columns for the key and for the label, such that each line has its own cell of a well-filled grid."""
    codes = {name: combined([column.distinct[0]]) for name, column in columns.items()}
    rows = len(next(iter(codes.values())))
    counts = {name: int(own.max(initial=0)) + 1 for name, own in codes.items()}
    distinct = {codes[name].tobytes(): name for name in reversed(codes) if 1 < counts[name] <= rows / 2}
    factors = sorted(distinct.values(), key=lambda name: name in numbers)[:12]
    for size in (2, 3, 4):
        grids = [own for own in combinations(factors, size) if rows <= prod(counts[name] for name in own) <= 2 * rows]
        for grid in sorted(grids, key=lambda own: prod(counts[name] for name in own)):
            names = [name for name in grid if name not in numbers]
            if not names or combined([codes[name] for name in grid]).max() + 1 < rows:
                continue
            label = _label_among(grid, names, codes)
            key = [name for name in grid if name not in label]
            keys = combined([codes[name] for name in key])
            varying = [n for n in numbers if n not in grid and combined([keys, codes[n]]).max() > keys.max()]
            if varying:
                value = max(varying, key=lambda name: (bool(_OUTCOMES & words_of(name)), counts[name]))
                values = np.full((keys.max() + 1, prod(counts[name] for name in label)), np.nan)
                values[keys, combined([codes[name] for name in label])] = numbers[value]
                form = "ranks" if _are_ranks(values) else "costs" if _COSTS & words_of(value) else "scores"
                is_id = len(key) == 1 and (key[0] in numbers or _ID.search(key[0]))
                yield {"long-key": key, "long-label": label, form: [value]} | ({"id": key} if is_id else {})
                return


def _label_among(grid: Sequence[str], names: Sequence[str], codes: Mapping[str, np.ndarray]) -> list[str]:
    """The label changes from line to line or, in a file that is sorted by it, has far fewer values than the key."""
    fastest = sorted(names, key=lambda name: -np.count_nonzero(np.diff(codes[name])))
    if codes[fastest[0]].max() > max(30, 3 * codes[fastest[-1]].max()):
        fastest.reverse()
    return fastest[: 2 if len(names) > 2 or len(grid) > 3 else 1]


def _alike(run: Sequence[str], numbers: Mapping[str, np.ndarray]) -> list[str]:
    """The last columns of a run of numbers, as far as they seem to be on one scale."""

    def extent(name: str) -> tuple[float, float]:
        values = np.unique(numbers[name][~np.isnan(numbers[name])])
        ends_in_code = len(values) > 2 and values[-1] - values[-2] > 5 * (values[-2] - values[0])
        return values[0], values[-2 if ends_in_code else -1]

    if len(numbers[run[0]]) < 3:  # too few rows to show a scale
        return []
    names, (low, high) = [], extent(run[-1])
    for name in reversed(run):
        own = extent(name)
        if own[0] > high or own[1] < low or not (high - low) / 4 <= own[1] - own[0] <= 4 * (high - low):
            break
        names.append(name)
        low, high = min(low, own[0]), max(high, own[1])
    return names[::-1]
