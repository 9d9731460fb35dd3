"""Numbers among the labels, and columns of labels, that could be read in two ways."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from sgpnn_cli.errors import InputError, Question, counted, listed
from sgpnn_cli.rankings.forms import counts_from_zero, ranked_count
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.subgroup import Labels
from sgpnn_cli.reading.labels.values import ORDINAL
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.wide import alternative_in
from sgpnn_cli.tables.column import Column, table_error
from sgpnn_cli.tables.text import fold_name, shown
from sgpnn_cli.tables.values import text_of

_SAMPLE_CELLS = 200_000
_NO_CODES = "none"  # in --no-answer, it says that all other numbers are values
_LIKE_A_CODE = re.compile(r"-?(?:9+[5-8]?|99+\.9+|8+|7+|66+)")  # as surveys write "no answer": 9, 98, 77, -99.99
_FAR = 0.75  # of the other values' range: 8 is that far from a scale of 1 to 5
_LEAST_GAP = 3
_MAX_CODES = 4  # as in 96, 97, 98, 99
_ENOUGH_VALUES = 6  # to show the range of the other values
_ENOUGH_FOR_ONE_DIGIT = 20  # the same, before 7, 8 or 9 is taken for a code
_ENOUGH_ROWS = 5  # without a gap, below which they may all hold a 0 by chance
_LARGER_FIELD = 10  # a question's items, of which a file may keep a few: 7 is then a place among four labels
_SHARED_PLACES = 0.04  # the share of rows that may hold a late place twice, as dead heats do
_CHOICE = r"(?:choice|pref|preference|pick|place)"
_NAMES_A_CHOICE = re.compile(rf"{ORDINAL}|.*\b(?:{ORDINAL} ?(?:{_CHOICE}|rank)|{_CHOICE} ?#?(?:{ORDINAL}|\d+))\b.*")


def check_codes(labels: Labels, layout: Layout) -> None:
    """A number such as 99 or -9 that lies far from all other values may be a code for no answer."""
    if labels.numbers is None or _NO_CODES in map(str.casefold, layout.no_answer):
        return
    numbers = np.where(np.isinf(labels.numbers), np.nan, labels.numbers) if layout.last else labels.numbers
    ends = [np.fmin.reduce(numbers, axis=None), np.fmax.reduce(numbers, axis=None)]
    sample = numbers[: _SAMPLE_CELLS // numbers.shape[1]].ravel()
    codes = far_codes(np.append(sample, [end for end in ends if end not in sample]))
    if not codes:
        return
    is_code = numbers == float(codes[0])
    problem = table_error(labels.columns, is_code, f"{codes[0]} lies far from all other values, like a code.")
    way_through = f"Give --no-answer {','.join([*layout.no_answer, *codes])} if it means no answer,"
    if labels.form != "ordinal":
        way_through += f" --last {codes[0]} if it means worse than every other,"
    raise Question(problem.args[0], f"{way_through} or --no-answer {_NO_CODES} if it is a value.", no_answer=codes)


def far_codes(numbers: np.ndarray) -> list[str]:
    """The highest or the lowest numbers, as text, if they look like codes and lie far from the others."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if size := _codes_at_top(values, counts):
        return [text_of(value) for value in values[-size:]]
    if size := _codes_at_top(-values[::-1], counts[::-1]):
        return [text_of(value) for value in values[:size]]
    # A repeated -1 or -9 needs no wide gap if it is the only negative value.
    if len(values) > 3 and counts[0] > 1 and values[0] + 1 < values[1] and values[0] < 0 <= values[1]:
        lowest = text_of(values[0])
        return [lowest] if lowest == "-1" or _LIKE_A_CODE.fullmatch(lowest) else []
    return []


def _codes_at_top(values: np.ndarray, counts: np.ndarray) -> int:
    """How many of the highest among some sorted, distinct values are codes."""
    for size in range(min(_MAX_CODES, len(values) - 2), 0, -1):
        codes, others = values[-size:], values[:-size]
        if codes[0] < 0 or not all(_LIKE_A_CODE.fullmatch(text_of(code)) for code in codes):
            continue
        other_count = counts[:-size].sum()
        if codes[0] < 10:  # 7, 8 and 9 are codes only beside a well-used scale of whole numbers
            is_clear = other_count >= _ENOUGH_FOR_ONE_DIGIT and (others == np.rint(others)).all()
        else:
            is_clear = other_count >= _ENOUGH_VALUES
        if is_clear and codes[0] - others[-1] >= max(_FAR * (others[-1] - others[0]), _LEAST_GAP):
            return size
    return 0


def check_zeros(labels: Labels, layout: Layout, listing: Listing | None, notes: Notes) -> None:
    """If every row holds a rank of 0, it may mean first as well as unranked. `listing` is given for listed labels."""
    if labels.form != "ranks" or layout.zero or labels.numbers is None or not (labels.numbers == 0).any():
        return
    offer, numbers = labels.offer, labels.numbers.ravel()
    numbers = numbers if listing is None else listing.on_lines(numbers)
    kinds = offer.per_ranking(_kinds_of_ranks, numbers)[:, 0]
    complete = kinds[kinds[:, 2] >= len(labels.names)]  # in a row with a gap, the best may be the absent one
    if counts_from_zero(kinds[:, :2]):
        rows = "every row"
    elif len(complete) >= _ENOUGH_ROWS and counts_from_zero(complete[:, :2]):
        rows = "every row without a gap"
    else:
        notes.add(f"{counted(int((labels.numbers == 0).sum()), 'rank')} of 0 taken as unranked (see --zero)")
        return
    raise Question(
        f"{labels.file}: {rows} holds a rank of 0, so the ranks may count from 0.",
        "Give --zero first if 0 is the best rank, or --zero unranked if it marks a label that was not ranked.",
        zero="first",
    )


def _kinds_of_ranks(table: np.ndarray) -> np.ndarray:
    """Each row's lowest and highest rank, and how many it has."""
    return np.column_stack([np.fmin.reduce(table, axis=1), np.fmax.reduce(table, axis=1), ranked_count(table)])


def check_ranks_are_places(labels: Labels) -> None:
    """Ranks may be scores if one is no place among so many labels, or if rows share places beyond their number."""
    if labels.form != "ranks":
        return
    count = len(labels.names)
    offer, written = labels.sample(labels.written, slice(len(labels.offer) * _SAMPLE_CELLS // len(labels.written) + 1))
    places = written[written > 0]
    is_odd = (places < 1) | (places > max(_LARGER_FIELD, 2 * count)) | ((places > count) & (2 * places % 1 != 0))

    def latest_shared(table: np.ndarray) -> np.ndarray:
        """The very last place may be shared, by all that were left over."""
        rows = np.sort(table, axis=1)
        is_shared = (np.diff(rows) == 0) & (rows[:, 1:] > count) & (rows[:, 1:] < places.max(initial=0))
        return rows[:, 1:].max(axis=1, where=is_shared, initial=0)

    shared = offer.per_ranking(latest_shared, written)
    if is_odd.any():
        problem = f"{places[is_odd].max():g} is no place among {count:,} labels"
    elif np.count_nonzero(shared) >= max(2, _SHARED_PLACES * len(offer)):
        problem = f"among {count} labels, several rows share a place as late as {shared.max():g}"
    else:
        return
    raise Question(
        f"{labels.file}: {problem}, so these do not look like --ranks.",
        "Use --scores if higher is better, or --costs if lower is better, as with places in a large field.",
    )


def check_alternatives(labels: Labels, listing: Listing, layout: Layout, features: Mapping[str, Sequence[str]]) -> None:
    """In a wide file, one that lacks a feature may be a glob's stray, as `stamp` is for `time*`.

    Being picked clears it, unless that is by a code and it is called after another, as `CarCHF` is after `Car`.
    """
    picks, names = labels.count(labels.written == 1), layout.alternatives
    for slot, label in enumerate(listing.known.numbers(names)):
        columns = [of_slots[slot] for of_slots in features.values()]
        if label < 0 or all(columns):
            continue
        own, others = list(filter(None, columns)), [*names[:slot], *names[slot + 1 :]]
        if not picks[label] or (layout.pick_codes and alternative_in(names[slot], others, anywhere=True) >= 0):
            raise Question(
                f"{listing.column.file}: {shown(names[slot])} has only {listed(own)}"
                f"{'' if picks[label] else ', and nobody picks it'}, so it may be no alternative.",
                "Name that in --ignore, or else list all alternatives in --labels.",
                ignore=own,
            )


def check_none_is_chosen(labels: Labels, listing: Listing, layout: Layout) -> None:
    """If the word of `--none` is never the answer, the file may say it in another way."""
    if listing.none_lines is not None and not (labels.ranks[listing.none_lines] == 1).any():
        raise InputError(
            f"{listing.column.file}: no task has the answer {shown(layout.none)}. Give --none the word or "
            "code that the file has for none of these, or leave --none out."
        )


def check_left_out_labels(labels: Labels) -> None:
    """The labels that a ranking leaves out may be worse, or may not have been on offer."""
    if labels.form not in ("ranks", "ordering"):
        return
    named = labels.offer.count_in_rows(labels.has_value)
    if labels.form == "ordering" and _are_winner_and_loser(labels.columns, named):
        return
    is_complete = named == (labels.offer.counts[:, 0] if labels.form == "ranks" else len(labels.names))
    if 2 * np.count_nonzero(is_complete[named > 0]) < np.count_nonzero(named):
        raise Question(
            f"{labels.file}: most rows rank only some of the {len(labels.names):,} labels.",
            "Give --top-k if the others were on offer and come last, as on a ballot, or else --no-top-k.",
            top_k=True,
        )


def _are_winner_and_loser(columns: Sequence[Column], named: np.ndarray) -> bool:
    """Whether rows name just two labels, and not as a first and a second choice."""
    are_numbered = all(re.search(rf"\d|{ORDINAL}", fold_name(column.name)) for column in columns)
    return (len(columns) == 2 or named.max() <= 2) and not are_numbered


def check_columns_are_labels(labels: Labels) -> None:
    """Rank columns called `1st choice`, `2nd choice` may hold the numbers of labels instead of their places."""
    names = [column.name for column in labels.columns]
    without_places = {re.sub(rf"{ORDINAL}|\d+", "", fold_name(name)) for name in names}
    if labels.form == "ranks" and len(without_places) == 1 and _are_called_choices(labels.columns):
        raise Question(
            f"{labels.file}: {listed(names, 4)} are called after places, so their cells seem to name labels. Use "
            "--ordering in place of --ranks. If each column is a label and holds its place, call the columns after "
            "the labels."
        )


def _are_called_choices(columns: Sequence[Column]) -> bool:
    return len(columns) > 1 and all(_NAMES_A_CHOICE.fullmatch(fold_name(column.name)) for column in columns)
