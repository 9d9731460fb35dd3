"""The cells of rank, score and cost columns as numbers."""

import re
from collections.abc import Sequence

import numpy as np

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.reading.codes import answered, numbers_among, refuse_codes, rewritten, rows_with
from sgpnn_cli.reading.recipe import Recipe
from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.features import is_yes_no, read_feature
from sgpnn_cli.tables.numbers import UNLIKE_PERCENTAGES, NumberCells, Numbers, are_fractions, read_numbers, same_unit
from sgpnn_cli.tables.text import ORDINALS, fold_name, plain, shown

_ORDINAL = rf"(?:{'|'.join(ORDINALS)}|\d+(?:st|nd|rd|th))"
_WORDS = r"[^\W\d]\D*"
_ANCHORED = re.compile(
    rf"(-?\d+) ?(?:[-=:.] ?|\(|(?=most|least|best|worst|highest|lowest)){_WORDS}"  # 4 (worst)
    rf"|{_WORDS}(?:\(|[=:] ?)(-?\d+)\)?"  # Good (4)
)
_PLACE = re.compile(
    rf"(?!{_ORDINAL}[ -](?:to[ -])?(?:last|least|worst|lowest))"  # `second last` counts from the other end
    rf"(?:({_ORDINAL})\b\D*|(?:rank|choice|place|preference|priority|no\.|[#=tp]) ?#?(\d+)|(\d+)[.=])"
)
_BEST, _WORST = (
    re.compile(rf"\b(?:{one}|{degree} (?:preferred|important|favou?rite|liked))\b")
    for one, degree in (("best|highest", "most"), ("worst|lowest", "least"))
)
_CHOICE = r"(?:choice|pref|preference|pick|place)"
_NAMES_A_CHOICE = re.compile(rf"{_ORDINAL}|.*\b(?:{_ORDINAL} ?(?:{_CHOICE}|rank)|{_CHOICE} ?#?(?:{_ORDINAL}|\d+))\b.*")
_SMALL = 1e4  # ranks below it fit single precision, which halves the work
_FEW = 10  # labels
_MAX_WORDED = 1000  # distinct cells


def read_values(columns: Sequence[Column], form: str, recipe: Recipe) -> np.ndarray:
    """Columns side by side. A `--no-answer` cell is NaN, and a `--last` cell is infinite."""
    numbers, last = [], []
    for column in columns:
        if recipe.last:
            last.append(rows_with(column, recipe.last))
            column = column.without(last[-1])
        numbers.append(_numbers(answered(column, recipe), form))
    unit = next((unit for _, unit in numbers if unit), "")
    for column, (values, own) in zip(columns, numbers, strict=True):
        if own and not same_unit(own, unit):
            raise InputError(f"{column.where} is in {shown(own)}, but another label is in {shown(unit)}. Use one unit.")
        if unit == "%" and not own and are_fractions(values):
            raise column.row_error(first(np.abs(values) > 0), f"the number {UNLIKE_PERCENTAGES}")
    arrays = [values for values, _ in numbers]
    are_small = form == "ranks" and all(-_SMALL < np.fmin.reduce(own) <= np.fmax.reduce(own) < _SMALL for own in arrays)
    table: np.ndarray = np.array(arrays, np.float32 if are_small else np.float64).T
    is_last = np.transpose(last) | np.isin(table, numbers_among(recipe.last)) if last else None
    if coded := numbers_among([*recipe.no_answer, *recipe.last]):  # also as `99 (refused)`, or behind a value label
        table[np.isin(table, coded)] = np.nan
    refuse_codes(table, columns, recipe)
    if form == "ranks" and (table < 0).any():
        row = int(np.argwhere(table < 0)[0, 0])
        fix = "Name it in --no-answer if it is a code, or use --scores or --costs if these are no places."
        raise columns[first(table[row] < 0)].row_error(row, f"a rank cannot be negative. {fix}")
    if is_last is not None:
        table[is_last] = np.inf
    return table


def _numbers(column: Column, form: str) -> Numbers:
    if column.cells.dtype.kind == "i":
        return Numbers(column.cells)
    if form != "ranks" and is_yes_no(column):
        return Numbers(np.asarray(read_feature(column, "yes/no", "", False).values))
    column = in_digits(column, form)
    try:
        return read_numbers(column, ", or name it in --no-answer or --last")
    except InputError:
        if form != "ranks" or len(column.distinct[1]) < 2 or NumberCells(column).found.any():
            raise
        problem = "is not a place. If the cells name labels, and the columns are choices, use --ordering."
        raise column.cell_error(0, problem) from None


def in_digits(column: Column, form: str) -> Column:
    """The column with 4 for `4 (worst)` and, among ranks, with 1 for `First choice`."""
    if column.is_numeric or column.declared.codes or len(column.distinct[1]) > _MAX_WORDED:
        return column
    codes, texts = column.distinct
    folded = [plain(text).casefold() for text in texts]
    digits = [_number_in(text, form == "ranks") for text in folded]
    best, worst = (
        next((i for i, text in enumerate(folded) if digits[i] and end.search(text)), None) for end in (_BEST, _WORST)
    )
    if best is not None and worst is not None and best != worst and form != "costs":
        rises = float(digits[best]) > float(digits[worst])
        if rises != (form == "scores"):
            option = "--scores, where higher" if rises else "--ranks, where lower"
            raise column.cell_error(best, f"beside {shown(texts[worst])} calls for {option} is better.")
    return (
        rewritten(column, codes, [d or text for d, text in zip(digits, texts, strict=True)]) if any(digits) else column
    )


def _number_in(text: str, is_rank: bool) -> str:
    found = len(text) < 200 and (_ANCHORED.fullmatch(text) or (is_rank and _PLACE.fullmatch(text)))
    if not found:
        return ""
    number = next(filter(None, found.groups()))
    return str(ORDINALS.index(number) + 1) if number in ORDINALS else number.rstrip("stndrh")


def are_choices(names: Sequence[str]) -> bool:
    """Whether columns are called after places, as `1st choice` and `2nd choice` are, and differ in nothing else."""
    folded = [fold_name(name) for name in names]
    stems = {re.sub(rf"{_ORDINAL}|\d+", "", name) for name in folded}
    return len(names) > 1 == len(stems) and all(map(_NAMES_A_CHOICE.fullmatch, folded))


def refuse_other_form(file: str, labels: Sequence[str], ranks: np.ndarray, is_wide: bool) -> None:
    """Ask about `--ranks` that look like scores, or like the numbers of the labels that were chosen."""
    if is_wide and are_choices(labels):
        raise InputError(
            f"{file}: {listed(labels, 4)} are called after places, so their cells seem to name labels. Use --ordering "
            "in place of --ranks. If each column is a label and holds its place, call the columns after the labels."
        )
    rows = np.sort(ranks[:20_000], axis=1)
    places = rows[np.isfinite(rows) & (rows > 0)]
    # Places from a larger field are ranks too: 7 in four columns of a question with ten items, but not 7.3.
    field = max(4 * len(labels), 50 if (places <= 3).any() else 20)
    odd = places[(places < 1) | (places > field) | ((places > len(labels)) & (2 * places % 1 != 0))]
    # Nor do such places often stand twice in a row, as ratings do. The last one may, for all that were left over.
    twice = (np.diff(rows) == 0) & (rows[:, 1:] > len(labels)) & (rows[:, 1:] < places.max(initial=0))
    if len(odd):
        problem = f"{odd.max():g} is no place among {len(labels):,} labels"
    elif len(labels) <= _FEW and twice.any(axis=1).sum() >= max(2, len(rows) / 25):
        problem = f"among {len(labels)} labels, several rows share a place as late as {rows[:, 1:][twice].max():g}"
    else:
        return
    raise InputError(
        f"{file}: {problem}, so these do not look like --ranks. "
        "Use --scores if higher is better, or --costs if lower is better, as with places in a large field."
    )
