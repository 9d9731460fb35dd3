"""Label cells that are no value: the user's `--no-answer` and `--last`, and numbers that look like such codes."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.recipe import Recipe
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.text import fold, tidy

_CODE = re.compile(r"-?(?:9+[5-8]?|99+\.9+|8+|7+|66+)|-[1-6]")
_NO_CODES = "none"  # in --no-answer, it says that all other numbers are values
_SAMPLE = 20_000  # rows
_SMALL_SCALE = 11  # 0 to 10, or -3 to 3


class InDoubt(InputError):
    """A question that an option of training settles. `advice` is for `predict`, which has no such option."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice


def rewritten(column: Column, codes: np.ndarray, texts: Sequence[str]) -> Column:
    """The column with other text for each of its distinct cells."""
    return replace(column, cells=np.array([*texts, np.nan], dtype=object)[codes])


def rows_with(column: Column, words: Sequence[str]) -> np.ndarray:
    """The rows whose cell is one of the words."""
    if column.is_numeric:
        return np.isin(column.cells, numbers_among(words))
    codes, typed = column.typed
    return np.array([*among(typed, words, column), False])[codes]


def among(texts: Sequence[str], words: Sequence[str], column: Column) -> list[bool]:
    """Which of a column's texts are one of the words, or the value label of one."""
    numbers = numbers_among(words)
    labelled = [label for label, code in column.declared.codes.items() if code in numbers]
    wanted = {fold(tidy(word)) for word in (*words, *labelled)}
    return [fold(tidy(text)) in wanted for text in texts]


def answered(column: Column, recipe: Recipe) -> Column:
    """The column without its `--no-answer` cells."""
    return column.without(rows_with(column, recipe.no_answer)) if recipe.no_answer else column


def numbers_among(words: Sequence[str]) -> list[float]:
    return [float(word) for word in words if re.fullmatch(r"[-+]?(?:\d+(\.\d+)?|[Ii]nf)", word)]


def refuse_codes(values: np.ndarray, columns: Sequence[Column], recipe: Recipe, can_be_last: bool = True) -> None:
    """Ask about a code far from all other values. `values` has a column for each of the `columns`."""
    if not _asks(recipe) or not values.size:
        return
    sample = values[:_SAMPLE].ravel()
    ends = [np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)]
    sample = np.append(sample, [end for end in ends if end not in sample])
    if codes := _far_codes(*np.unique(sample[~np.isnan(sample)], return_counts=True)):
        row, at = np.argwhere(values == float(codes[0]))[0]
        column = columns[at]
        found = str(column.row_error(row, f"{codes[0]} lies far from all other values, like a code for no answer."))
        words = ",".join([*recipe.no_answer, *codes])
        last = f" --last {codes[0]} if it means worse than every other," * can_be_last
        raise InDoubt(
            f"{found} Give --no-answer {words} if it is one,{last} or --no-answer {_NO_CODES} if it is a value.",
            f"{found} Leave such cells empty.",
        )


def refuse_named_code(spellings: Counter[str], recipe: Recipe, error: Callable[[str, str], InputError]) -> None:
    """The same question for labels that are called by numbers."""
    if _asks(recipe) and all(re.fullmatch(r"-?\d{1,9}", name) for name in spellings):
        names = sorted(spellings, key=int)
        if codes := _far_codes(np.array(names, dtype=float), np.array([spellings[name] for name in names])):
            raise error(
                next(name for name in names if int(name) == int(codes[0])),
                f"{codes[0]} lies far from all other labels, like a code for no answer. Give --no-answer "
                f"{','.join(codes)} if it is one, or else list all labels in --labels.",
            )


def _asks(recipe: Recipe) -> bool:
    return recipe.version > 1 and _NO_CODES not in map(str.casefold, recipe.no_answer)


def _far_codes(values: np.ndarray, counts: np.ndarray) -> list[str]:
    """The few highest or lowest of some sorted distinct values, if they look like codes and the others lie far off."""
    for size in range(min(len(values) - 2, 4), 0, -1):
        for ends, others in ((slice(-size, None), slice(-size)), (slice(size), slice(size, None))):
            if _are_codes(values[ends], int(counts[ends].min()), values[others], int(counts[others].sum())):
                return [_spelt(code) for code in values[ends]]
    return []


def _spelt(code: float) -> str:
    return str(code).removesuffix(".0")


def _are_codes(codes: np.ndarray, repeats: int, others: np.ndarray, evidence: int) -> bool:
    """Each code occurs at least `repeats` times, and `evidence` cells hold one of the other values."""
    if 0 <= codes[0] < others[0]:
        return False
    nearest = float(np.abs(codes).min())
    if evidence < (20 if nearest < 10 else 6):
        return False
    gap, spread = max(codes[0] - others[-1], others[0] - codes[-1]), others[-1] - others[0]
    is_scale = (others == np.rint(others)).all() and np.abs(others).max() < _SMALL_SCALE
    if not all(_CODE.fullmatch(_spelt(code)) for code in codes):  # 100 among answers from 1 to 5
        return bool(is_scale and len(others) > 2 and len(codes) == 1 and evidence >= 30 and gap > 4 * spread)
    if codes[-1] < 0 <= others[0]:  # -1 is a value beside 0, and on the scale -1, 1
        has_no_zero = others[0] > 0 and len(codes) < others[-1] - 1  # nor are -2, -1, 1, 2 codes
        is_set_apart = (repeats > 1 and (nearest > 6 or has_no_zero)) or (is_scale and gap > spread)
        return bool(nearest > 10 or (len(others) > 2 and is_set_apart))
    return bool(gap >= max(spread - 1, 3) and (nearest > 10 or is_scale))
