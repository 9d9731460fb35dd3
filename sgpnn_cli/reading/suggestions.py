"""The message for a file without label options: its columns, the label forms, and a command if the file proves one.

A wrong command may run and give nonsense, so each rule here asks for a pattern that other data does not have by chance.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise
from os.path import commonprefix

import numpy as np
import pandas as pd

from sgpnn_cli.errors import IN_SHELL, listed
from sgpnn_cli.reading.labels.picks import position_words
from sgpnn_cli.reading.wide import alternative_in
from sgpnn_cli.tables.headings import is_glob
from sgpnn_cli.tables.limits import MAX_LABELS
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import ORDINALS, fold_name

Options = dict[str, list[str]]  # the columns of each option, and none for a flag

_FEWEST_ROWS = 10  # fewer rows may show a pattern by chance
_NEARLY_ALL = 0.9  # of the rows; real surveys have a few slips and half-filled answers
_KEY_COLUMNS = 20  # the first columns, among which a key of two is looked for
_LONGEST_LIST = 60  # characters of column names, beyond which a glob is easier to read

# These are matched against a column's name in lower case, with spaces between its words.
_PERSON = re.compile(
    r"(?:resp|respondent|response|person|user|participant|subject|customer|household)? ?id|resp(?:ondent)?"
)
_CHOSEN = re.compile(r"(?:is )?(?:choice|chosen|selected|picked|bought|winner|won|best|preferred)")
_NOT_A_LABEL = re.compile(  # columns that are places, whose cells may be the numbers of labels; or that are no places
    r"\b(?:first|1st)\b|\b(?:choice|pref|preference|pick|place|rank|pos|position|priority|top) ?#?\d"
    r"|\b(?:score|points?|rating|shown|display|order|slot)s?(?![a-z])"
)

_AVAILABLE = re.compile(r"(?i)(?<![a-z])av(?:ail[a-z]*)?(?![a-z])")
_IN_SERIES = [  # how a wide file calls its columns, and the glob for one feature
    (re.compile(r"(?P<feature>.*\D)(?P<alternative>\d+)"), "{}*"),  # price2
    (re.compile(r"(?P<feature>.+[._])(?P<alternative>[^\W\d_]+)"), "{}*"),  # price.rye
    (re.compile(r"(?P<alternative>[^\W\d_]+)(?P<feature>[._].+)"), "*{}"),  # CAR_TT
]

_FORMS: list[tuple[str, dict[str, str]]] = [
    ("a column per label, where 1 is best", {"ranks": "tea,coffee,juice"}),
    ("the same, where higher is better", {"scores": "tea,coffee,juice"}),
    ("the same, where lower is better", {"costs": "bus,bike,tram"}),
    ("text such as tea>coffee=juice", {"ordering": "order"}),
    ("first choices, ahead of all others", {"ordering": "first,second,third", "top-k": ""}),
    ("the labels shown, and the picks", {"shown": "item1,item2,item3", "best": "most", "worst": "least"}),
    ("a match and its coded result", {"shown": "home,away", "best": "result", "pick-codes": "H,A", "tie": "D"}),
    ("a match and its scores", {"shown": "home,away", "scores": "home_goals,away_goals"}),
    ("a line per row and label", {"long-key": "substrate", "long-label": "ligand", "scores": "yield"}),
    ("a line per nameless alternative", {"long-key": "task", "scores": "chosen", "line-features": "price,brand"}),
    ("columns such as price1, price2", {"best": "choice", "line-features": "price*,time*"}),
    ("one ordered target", {"ordinal": "grade"}),
]


def how_to_start(table: Table) -> str:
    """The message for a table without label options."""
    names = [name for name in table.names if name not in table.export_fields]
    lines = [f"Say which columns of {table.file} hold the labels. It has: {listed(names, 60)}."]
    if commands := [_command(table, options) for options in suggested_options(table)]:
        lines += ["Its first rows fit this:", *(f"  {command}" for command in commands)]
    lines.append("The label forms, with an example of each:")
    width = max(len(meaning) for meaning, _ in _FORMS)
    lines += [f"  {meaning:{width}}  {_spelt_options(example)}" for meaning, example in _FORMS]
    lines.append("Where lines repeat a measurement, add --aggregate mean. For DNF or the like, add --last DNF.")
    return "\n".join(lines)


def suggested_options(table: Table) -> list[Options]:
    """The options that the first rows prove: none, or one set for each question that is a ranking."""
    columns = table.peek()
    people = [name for name in table.names if _PERSON.fullmatch(fold_name(name))][:1]
    rows = pd.DataFrame(
        {name: columns[name].row_texts for name in table.names if name not in table.export_fields}, dtype=object
    )
    if len(rows) < _FEWEST_ROWS:
        return []
    found = [*_ranks(rows), *_orderings(rows), *_numbered_choices(rows), *_picks_among_shown(rows)]
    found = found or list(_long_form(rows)) or list(_wide_form(rows))
    return [{**options, "id": people} if people else options for options in found]


def _numbers(rows: pd.DataFrame) -> np.ndarray:
    """NaN for an empty cell and for text."""
    cells = pd.to_numeric(rows.to_numpy().ravel(), errors="coerce")
    return np.asarray(cells, float).reshape(rows.shape)


def _text_columns(rows: pd.DataFrame) -> list[str]:
    """Those without any number."""
    return rows.columns[np.isnan(_numbers(rows)).all(axis=0)].tolist()


def _names_in(cells: pd.DataFrame | pd.Series) -> set[str]:
    return set(cells.to_numpy().ravel()) - {""}


def _answer_columns(rows: pd.DataFrame) -> list[str]:
    """Those that are called `choice`, `winner` or the like."""
    return [name for name in rows if _CHOSEN.fullmatch(fold_name(name))]


def _ranks(rows: pd.DataFrame) -> Iterator[Options]:
    """Neighbouring columns in which nearly every row has each of the places from 1 once."""
    numbers = _numbers(rows)
    start = 0
    while start < rows.shape[1]:
        answered = ~np.isnan(numbers[:, start])
        size = _permutation_size(numbers[answered, start : start + MAX_LABELS])
        names = rows.columns[start : start + size].tolist()
        if size and not any(_NOT_A_LABEL.search(fold_name(name)) for name in names if len(name) < _LONGEST_LIST):
            yield {"ranks": names}
        start += size or 1


def _permutation_size(numbers: np.ndarray) -> int:
    """How many of the first columns are permutations that differ between the rows. 0 if none are."""
    sizes = np.arange(1, numbers.shape[1] + 1)
    if len(numbers) < _FEWEST_ROWS or np.isin(numbers[:, 0], sizes).mean() < _NEARLY_ALL:
        return 0
    has_right_sum = (np.cumsum(numbers, axis=1) == np.cumsum(sizes)).mean(axis=0) >= _NEARLY_ALL
    for size in sizes[has_right_sum][::-1]:
        block = numbers[:, :size]
        is_permutation = (np.sort(block, axis=1) == sizes[:size]).all(axis=1)
        if is_permutation.mean() >= _NEARLY_ALL and np.ptp(block[is_permutation], axis=0).any():
            return int(size)
    return 0


def _orderings(rows: pd.DataFrame) -> Iterator[Options]:
    """A column of names between `>` signs, in which two names come in both orders, as a path's do not."""
    for name, column in rows.items():
        cells = column[column != ""].tolist()
        orders = [[part.strip() for part in cell.split(">")] for cell in cells if ">" in cell]
        orders = [order for order in orders if all(order)]
        if len(orders) >= max(_FEWEST_ROWS, _NEARLY_ALL * len(cells)):
            pairs = {pair for order in orders for pair in pairwise(order)}
            if any((second, first) in pairs for first, second in pairs):
                yield {"ordering": [str(name)]}


def _picks_among_shown(rows: pd.DataFrame) -> Iterator[Options]:
    """Neighbouring columns that share their names, and never repeat one in a row, may be the labels shown.

    They are if `best` and `worst` hold positions, or if a column such as `winner`, and no other, always names one.
    """
    ends = {fold_name(name): [name] for name in rows if fold_name(name) in ("best", "worst")}
    marks = {fold_name(cell) for names in ends.values() for cell in _names_in(rows[names])}
    for shown in _runs_of_labels(rows):
        picks = [name for name in rows.columns.drop(shown) if _names_one_of(rows[name], rows[shown])]
        if len(ends) == 2 and marks <= position_words(shown).keys():
            yield {"shown": shown, "best": ends["best"], "worst": ends["worst"]}
        elif len(picks) == 1 and picks[0] in _answer_columns(rows):
            yield {"shown": shown, "best": picks}


def _numbered_choices(rows: pd.DataFrame) -> Iterator[Options]:
    """Columns of text that are called first choice, second choice and so on, once each."""
    names: list[str] = []
    for number, word in enumerate(ORDINALS, start=1):
        found = [name for name in rows if re.search(rf"\b(?:{word}|{number}[a-z][a-z]) choice", fold_name(name))]
        if len(found) != 1:
            break
        names += found
    if len(names) > 1 and _text_columns(rows[names]) == names:
        is_complete = len(_names_in(rows[names])) <= len(names)
        yield {"ordering": names} if is_complete else {"ordering": names, "top-k": []}


def _runs_of_labels(rows: pd.DataFrame) -> list[list[str]]:
    runs: list[list[str]] = [[]]
    for name in _text_columns(rows):
        column, run = rows[name], rows[runs[-1]]
        shares_names = len(_names_in(column) & _names_in(run.iloc[:, -1:])) > 1
        repeats_one = run.eq(column, axis=0)[column != ""].any(axis=None)
        if repeats_one or not shares_names:
            runs.append([])
        runs[-1].append(name)
    return [run for run in runs if len(run) > 1]


def _names_one_of(column: pd.Series, shown: pd.DataFrame) -> bool:
    """Whether each filled cell is one of its row's shown labels, or the name of a shown column."""
    is_pick = (shown.eq(column, axis=0).any(axis=1) | column.isin(shown.columns))[column != ""]
    return len(is_pick) >= _FEWEST_ROWS and is_pick.all()


def _long_form(rows: pd.DataFrame) -> Iterator[Options]:
    """A column such as `chosen` with a single 1 for each key, whose lines stand together."""
    for chosen in (name for name in _answer_columns(rows) if set(rows[name]) == {"0", "1"}):
        names = rows.columns.drop(chosen)
        for key in map(list, [*combinations(names, 1), *combinations(names[:_KEY_COLUMNS], 2)]):
            keys = rows.groupby(key, sort=False).ngroup()
            if keys.is_monotonic_increasing and _has_one_each(keys, rows[chosen]):
                # Of two key columns, the person's must be first, with each person's lines together.
                if rows.groupby(key[0], sort=False).ngroup().is_monotonic_increasing:
                    yield from _choice_options(rows.drop(columns=[*key, chosen]), keys, key, chosen)
                return


def _has_one_each(keys: pd.Series, marks: pd.Series) -> bool:
    ones = np.bincount(keys, marks == "1")[:-1]  # the last key may be cut off
    return len(ones) >= _FEWEST_ROWS and (ones == 1).all()


def _choice_options(others: pd.DataFrame, keys: pd.Series, key: list[str], chosen: str) -> Iterator[Options]:
    """What varies within a key: one column of names and the line features, or line features alone.

    A column that numbers the lines may be a product or a place on the screen, so there is no suggestion for it.
    """
    counts = others.groupby(keys).nunique()
    varying = [name for name in others if counts[name].max() > 1]
    recurring = [name for name in varying if others[name].nunique() <= len(keys) / _FEWEST_ROWS]
    labels = [name for name in recurring if counts[name].sum() == len(keys)]  # each line of a key has its own
    has_other_answer = any(_has_one_each(keys, others[name]) for name in varying)  # such as a column `worst`
    if varying and len(labels) < 2 and _text_columns(others[labels]) == labels and not has_other_answer:
        features = [name for name in varying if name not in labels]
        person = key[:-1]  # the second of two columns numbers their tasks
        options = {"long-key": key, "long-label": labels, "scores": [chosen], "line-features": features, "id": person}
        yield {option: names for option, names in options.items() if names}


def _wide_form(rows: pd.DataFrame) -> Iterator[Options]:
    """A column such as `choice` whose cells name alternatives, and series of columns with one for each of those."""
    series = defaultdict(set)  # the alternatives that each glob matches
    for name in rows.columns:
        for pattern, glob in _IN_SERIES:
            if (found := pattern.fullmatch(name)) and not re.search(r'[*?[,="]', name):
                series[glob.format(found["feature"])].add(found["alternative"])
    for chosen in _answer_columns(rows):
        picks = _names_in(rows[chosen])
        fitting = {
            glob: alternatives
            for glob, alternatives in series.items()
            if len(alternatives) > 1 and all(alternative_in(pick, list(alternatives)) >= 0 for pick in picks)
        }
        if len(picks) > 1 and len(set(map(frozenset, fitting.values()))) == 1:
            offering = [glob for glob in fitting if _AVAILABLE.search(glob)]
            features = [glob for glob in fitting if glob not in offering]
            if features and len(offering) < 2:
                yield {"best": [chosen], "line-features": features} | ({"available": offering} if offering else {})


def _command(table: Table, options: Options) -> str:
    spelt = _spelt_options({option: _spelt_names(table, names) for option, names in options.items()})
    return f"sgpnn prepare {shlex.quote(str(table.path))} {spelt}" if IN_SHELL.get() else spelt


def _spelt_options(options: dict[str, str]) -> str:
    """As flags for the shell, or as keywords for Python."""
    if IN_SHELL.get():
        return shlex.join(word for option, value in options.items() for word in (f"--{option}", value) if word)
    return ", ".join(f"{option.replace('-', '_')}={value or True!r}" for option, value in options.items())


def _spelt_names(table: Table, names: list[str]) -> str:
    """A list of the columns or, if that is long, a glob that stands for just them."""
    quoted = ('"' + name.replace('"', '""') + '"' if re.search('[,="]', name) else name for name in names)
    in_full = ",".join(quoted)
    start = re.split('[,="]', commonprefix(names)[: _LONGEST_LIST // 2])[0]  # noqa: RUF071 (text, not paths)
    if (
        len(in_full) > _LONGEST_LIST
        and start
        and not any(map(is_glob, names))
        and set(table.find([f"{start}*"], "")) == set(names)
    ):
        return f"{start}*"
    return in_full
