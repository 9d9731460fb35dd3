"""Supposed labels of an ordering that may be something else. `--labels` settles each of these questions."""

import re
from collections.abc import Iterator

import numpy as np

from sgpnn_cli.errors import Question
from sgpnn_cli.rankings.forms import last_place
from sgpnn_cli.reading.checks.two_readings import far_codes
from sgpnn_cli.reading.labels.subgroup import Labels
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.tables.column import first
from sgpnn_cli.tables.special_cells import rows_with
from sgpnn_cli.tables.text import fold_name, shown

_SAMPLE_ROWS = 2000
_MAX_NAME = 200  # characters that are searched for the names of other labels
_ENOUGH_ORDERINGS, _ENOUGH_PLACES = 6, 3  # in which two names are neighbours, before that is no chance
_LIST_THEM = "List the labels in --labels, and any text may be inside a name or between names."
_PLACE_NUMBER = re.compile(r"^\d+[.):] ")


def check_orderings(labels: Labels, layout: Layout) -> None:
    """Run all checks of this file, on an ordering whose labels were found in its cells."""
    check_joined_labels(labels)
    check_rearranged_labels(labels)
    check_split_label(labels)
    check_numbered_labels(labels, layout)
    check_fillers(labels)
    check_repeats(labels)


def check_joined_labels(labels: Labels) -> None:
    """A name may be several labels if it is made of others that never share a row with it, as `bd` in `a>bd>c`."""
    positions = {fold_name(name): position for position, name in enumerate(labels.names)}
    digits_may_join = "10" not in positions and "0" not in positions  # 12 is a label like 1 and 2 if they count on
    for name, position in positions.items():
        for parts in _splits(name, digits_may_join):
            are_labels = len(parts) > 1 and positions.keys() >= set(parts)
            if are_labels and not any(labels.share_a_row(position, positions[part]) for part in parts):
                raise _error(labels, position, f"looks like several labels. {_LIST_THEM}")


def _splits(name: str, digits_may_join: bool) -> Iterator[list[str]]:
    """The ways to read a name as several: at signs, at a space, or letter by letter."""
    yield re.split(r" ?[,;|<&+/] ?| and ", name.strip("()[]"))
    for space in re.finditer(" ", name[:_MAX_NAME]):
        yield [name[: space.start()], name[space.end() :]]
    if len(set(name)) == len(name) and (name.isalpha() or digits_may_join):
        yield list(name)


def check_rearranged_labels(labels: Labels) -> None:
    """Names may hold an order if most have a twin with the same words, as `bus tram` or `1. bus` and `2. bus` do."""
    first_with: dict[tuple[str, ...], int] = {}
    twins = []  # the first name with the same words, for each later one
    for position, name in enumerate(labels.names):
        words = tuple(sorted(re.findall(r"\w+", _PLACE_NUMBER.sub("", fold_name(name)))))
        twin = first_with.setdefault(words, position)
        # Labels such as `Ni then Pd` and `Pd then Ni` are rivals, and so stand in the same rows.
        if words and twin != position and not labels.share_a_row(position, twin):
            twins.append(twin)
    if len(twins) >= len(labels.names) / 2:
        raise _error(labels, twins[0], f"looks like several labels, or like a label with its place. {_LIST_THEM}")


def check_split_label(labels: Labels) -> None:
    """Two names may be one, with the separator in it, if they move through the places but always stay neighbours."""
    if len(labels.columns) > 1:
        return
    orderings = np.unique(np.nan_to_num(labels.offer.table(labels.written)[:_SAMPLE_ROWS], nan=-np.inf), axis=0)
    for position, places in enumerate(orderings.T):
        is_named = np.isfinite(places)
        if is_named.sum() < _ENOUGH_ORDERINGS or len(np.unique(places[is_named])) < _ENOUGH_PLACES:
            continue
        distances = orderings[first(is_named)] - places[first(is_named)]
        for other in np.flatnonzero((distances == 0) | (distances == 1)):  # tied, or next, in one ordering
            if other != position and np.array_equal(orderings[:, other], places + distances[other]):
                neighbour = shown(labels.names[other])
                raise _error(labels, position, f"always stands beside {neighbour}, as if in one name. {_LIST_THEM}")


def check_numbered_labels(labels: Labels, layout: Layout) -> None:
    """Among labels that are numbers, one such as 99 that lies far from the others may be a code for no answer."""
    names = labels.names
    if not all(re.fullmatch(r"-?\d{1,9}", name) for name in names):
        return
    counts = labels.count(labels.has_value)
    numbers = [int(name) for name in names]
    if codes := far_codes(np.repeat(np.array(numbers, float), counts.clip(max=_SAMPLE_ROWS))):
        all_codes = ",".join([*layout.no_answer, *codes])
        fix = f"Give --no-answer {all_codes} if it means no choice, or else list all labels in --labels."
        raise _error(labels, numbers.index(int(codes[0])), f"lies far from all other labels, like a code. {fix}")


def check_fillers(labels: Labels) -> None:
    """In choice columns, a name that no label ever follows may fill unused choices, if it is 0 or rows repeat it."""
    if len(labels.columns) == 1:
        return
    is_followed = labels.offer.per_line(lambda table: table < last_place(table)[:, None], labels.written)
    followed = labels.count(is_followed)
    for position, name in enumerate(labels.names):
        if followed[position] and name != "0":
            continue
        mentions = np.sum([rows_with(column, [name]) for column in labels.columns], axis=0)
        repeats = np.maximum(mentions - 1, 0).sum()
        if repeats > 1 or (name == "0" and not followed[position]):
            fix = f"Give --no-answer {shown(name)} if so, or else list all labels in --labels."
            raise _error(labels, position, f"seems to stand for no choice. {fix}")


def check_repeats(labels: Labels) -> None:
    """Where many choices repeat an earlier one, the cells may be ratings, and the columns the labels."""
    names = labels.names
    if len(labels.columns) <= len(names):
        return
    choices = sum(np.count_nonzero(rows_with(column, names)) for column in labels.columns)
    if choices > 2 * np.count_nonzero(labels.has_value):
        fix = "If the columns are the labels, use --scores with --levels. Otherwise list all labels in --labels."
        raise _error(labels, 0, f"and the other names repeat within the rows, as ratings do. {fix}")


def _error(labels: Labels, position: int, problem: str) -> Question:
    """A question about a label, at the first row that names it."""
    name, row = labels.names[position], first(labels.rows_naming(position))
    column = next((column for column in labels.columns if rows_with(column, [name])[row]), labels.columns[0])
    return Question(column.row_error(row, f"{shown(name)} {problem}").args[0])
