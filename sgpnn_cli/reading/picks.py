"""Offered and picked: a row was shown some labels, and names the best, and perhaps the worst. The others tie."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from string import ascii_lowercase

import numpy as np

from sgpnn_cli.errors import InputError, counted, listed
from sgpnn_cli.reading.codes import answered
from sgpnn_cli.reading.names import find_labels, shared_ends, words_of
from sgpnn_cli.reading.recipe import Recipe
from sgpnn_cli.tables.column import Column, first
from sgpnn_cli.tables.limits import MAX_CELLS, check_limit
from sgpnn_cli.tables.text import fold_name, shown

BEST_WORDS = frozenset({"best", "pos", "most", "winner", "chosen", "choice", "pick", "preferred"})
WORST_WORDS = frozenset({"worst", "neg", "least", "loser"})

_EMPTY, _TIE, _WRONG = -1, -2, -3  # beside the positions that a pick can name
_TIES = ("tie", "tied", "draw", "equal", "same", "no preference")
_REASONS = frozenset({"reason", "reasons", "why", "comment", "comments"})
_ENOUGH = 10  # rows


class Offer:
    """The labels, and rows × shown columns of their numbers, with -1 where a row was shown fewer."""

    def __init__(self, columns: Sequence[Column], known: Sequence[str], recipe: Recipe) -> None:
        self._columns = columns = [answered(column, recipe) for column in columns]
        self._keep_case = recipe.keep_case
        spellings: Counter[str] = Counter()
        for codes, texts in (column.distinct for column in columns):
            spellings.update(dict(zip(texts, np.bincount(codes + 1)[1:].tolist(), strict=True)))

        def error(spelling: str, problem: str) -> InputError:
            column = next(column for column in columns if spelling in column.distinct[1])
            return column.row_error(first(column.distinct[0] == column.distinct[1].index(spelling)), problem)

        self.labels, positions = find_labels(spellings, known, recipe.keep_case, columns[0].where, error)
        self.shown = np.column_stack([_looked_up(column, positions) for column in columns])

    def by_name(self, pick: Column) -> np.ndarray:
        """The position of the shown label that each cell names."""
        numbers = {fold_name(label, self._keep_case): number for number, label in enumerate(self.labels)}
        named = _looked_up(pick, _meanings(pick, numbers, self._keep_case))
        matches = self.shown == named[:, None]
        return np.where(named < 0, named, np.where(matches.any(axis=1), matches.argmax(axis=1), _WRONG))

    def by_position(self, pick: Column) -> np.ndarray:
        """The position that each cell gives: as a letter, a number from 1, or the name of a shown column."""
        names = [fold_name(column.name) for column in self._columns]
        start, end = map(len, shared_ends(names))
        own = [name[start : len(name) - end].strip() for name in names]  # `b` of `variety_b`, `left` of `left image`
        # Columns that are themselves called a, b, c or 1, 2, 3 count in that order, however they were listed.
        is_counted = sorted(own) in (list(ascii_lowercase[: len(own)]), [str(i + 1) for i in range(len(own))])
        order = sorted(range(len(own)), key=own.__getitem__) if is_counted else range(len(own))
        positions = {name: position for spelt in (own, names) for position, name in enumerate(spelt)}
        for count, position in enumerate(order):
            positions |= {str(count + 1): position, ascii_lowercase[count : count + 1]: position}
        for word in ("option", "item"):
            positions |= {f"{word} {name}": position for name, position in positions.items() if len(name) < 3}
        at = _looked_up(pick, _meanings(pick, positions, False))
        return np.where((at >= 0) & (self.shown[np.arange(len(at)), at.clip(0)] < 0), _WRONG, at)


def _meanings(pick: Column, meanings: Mapping[str, int], keep_case: bool) -> dict[str, int]:
    meanings = dict.fromkeys(_TIES, _TIE) | dict(meanings)
    return {text: meanings.get(fold_name(text, keep_case), _WRONG) for text in pick.distinct[1]}


def _looked_up(column: Column, numbers: Mapping[str, int]) -> np.ndarray:
    codes, texts = column.distinct
    return np.array([*(numbers[text] for text in texts), _EMPTY])[codes]


def read_picks(
    offered: Sequence[Column], picks: Sequence[Column], known: Sequence[str], recipe: Recipe
) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels, and rows × labels with 1 for the best, 3 for the worst and 2 for the others that were shown."""
    offer = Offer(offered, known, recipe)
    rows, size = len(offer.shown), len(offer.labels)
    check_limit(rows * size, MAX_CELLS, offered[0].where, "rows × labels")
    best, *rest = _positions(offer, [answered(pick, recipe) for pick in picks], recipe)
    worst = rest[0] if rest else np.full(rows, _EMPTY)
    contradicts = (best == worst) & (best >= 0)
    if contradicts.any():
        count = counted(int(contradicts.sum()), "row")
        recipe.notes.append(f"{picks[0].name} and {picks[1].name} are the same in {count}, taken as no answer")
    is_answered = ((best != _EMPTY) | (worst != _EMPTY)) & ~contradicts
    positions = np.arange(len(offered))
    places = 2.0 - (best[:, None] == positions) + (worst[:, None] == positions)
    used = (offer.shown >= 0) & is_answered[:, None]
    cells = (np.arange(rows)[:, None] * size + offer.shown)[used]
    with np.errstate(invalid="ignore"):  # a label that a row was shown twice gets the mean of its places
        values = np.bincount(cells, places[used], rows * size) / np.bincount(cells, minlength=rows * size)
    return offer.labels, values.reshape(rows, size)


def _positions(offer: Offer, picks: Sequence[Column], recipe: Recipe) -> list[np.ndarray]:
    """A trait's picks are all names or all positions."""
    readings = {"name": offer.by_name, "position": offer.by_position}
    found = {way: np.array([read(pick) for pick in picks]) for way, read in readings.items()}
    wrong = {way: int((positions == _WRONG).sum()) for way, positions in found.items()}
    way = recipe.pick_by or min(wrong, key=wrong.__getitem__)
    if not recipe.pick_by and not any(wrong.values()) and (found["name"] != found["position"]).any():
        raise InputError(
            f"{picks[0].where} could give the name of a label, or its position among the shown columns. "
            "Give --pick-by name or --pick-by position."
        )
    for pick, positions in zip(picks, found[way], strict=True):
        if (positions == _WRONG).any():
            row = first(positions == _WRONG)
            labels = listed([offer.labels[label] for label in offer.shown[row] if label >= 0]) or "nothing"
            raise pick.row_error(
                row,
                f"{shown(pick.distinct[1][pick.distinct[0][row]])} is not the {way} of a label that the row was shown "
                f"({labels}). Correct it, or name it in --no-answer.",
            )
    return list(found[way])


def other_picks(offer: Offer, used: Sequence[str], candidates: Sequence[Column]) -> list[str]:
    """The other outcomes of a trial: the picks for its other traits and, beside `used` ones, the reasons given.

    Small numbers may be anything, so those count only under a name like a pick's, or in a pair that never agrees.
    """
    telling = BEST_WORDS.union(WORST_WORDS, *map(words_of, used))
    found, numbered = [], {}
    for column in candidates:
        if _REASONS & words_of(column.name) and used:
            found.append(column.name)
            continue
        if not 1 < len(column.distinct[1]) <= 2 * len(offer.labels) + 2 * offer.shown.shape[1]:
            continue
        filled = np.count_nonzero(column.distinct[0] >= 0)
        is_called_so = any(not word.isdigit() for word in words_of(column.name) & telling)
        positions, names = offer.by_position(column), offer.by_name(column)
        if (
            max(np.count_nonzero(positions >= 0), np.count_nonzero(names >= 0))
            < (0.3 if is_called_so else 0.8) * filled
        ):
            continue
        if is_called_so or not all(re.fullmatch(r"[\d.,]+", text) for text in column.distinct[1]):
            found.append(column.name)
        elif filled >= _ENOUGH:
            numbered[column.name] = positions
    for name, positions in numbered.items():
        both = ((positions >= 0) & (other >= 0) for other in numbered.values())
        pairs = zip(both, numbered.values(), strict=True)
        if any(at.sum() >= _ENOUGH and (positions != other)[at].all() for at, other in pairs):
            found.append(name)
    return found
