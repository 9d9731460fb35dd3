"""The labels of a subgroup whose names stand in cells, as in orderings and in long form."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.tables.limits import MAX_LABELS, check_limit
from sgpnn_cli.tables.text import fold_name, name_order, shown, tidy

ErrorAt = Callable[[str, str], InputError]  # the error for a spelling and its problem, at the first line that has it


def find_labels(
    spellings: Counter[str], given: Sequence[str], keep_case: bool, where: str, error_at: ErrorAt
) -> tuple[str, ...]:
    """The labels in the order of their names: those that were `given`, or else all that the cells spell."""
    labels = with_new_labels([tidy(name) for name in given if tidy(name)], spellings, keep_case)
    if given and (unknown := labels[len(with_new_labels(given, Counter(), keep_case)) :]):
        raise error_at(unknown[0], f"{shown(unknown[0])} is not one of the labels. {suggest(unknown[0], given)}")
    check_limit(len(labels), MAX_LABELS, where, "different labels", "If a cell holds several, list all in --labels.")
    if len(labels) < 2:
        raise InputError(f"{where} names fewer than two labels, so there is nothing to rank.")
    return tuple(labels[i] for i in name_order(labels))


def with_new_labels(known: Sequence[str], spellings: Counter[str], keep_case: bool) -> tuple[str, ...]:
    """The known labels, and then each other label under its most common spelling."""
    labels: dict[str, str] = {}
    for name in (*known, *(spelling for spelling, _ in spellings.most_common())):
        labels.setdefault(fold_name(name, keep_case), name)
    return tuple(labels.values())


def label_numbers(spellings: Iterable[str | None], labels: Sequence[str], keep_case: bool) -> list[int]:
    """The position of each spelling among the labels, or -1."""
    positions = {fold_name(label, keep_case): position for position, label in enumerate(labels)}
    return [positions.get(fold_name(spelling, keep_case), -1) if spelling else -1 for spelling in spellings]
