"""The labels of a subgroup whose names stand in cells, as in orderings and in long form."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from os.path import commonprefix

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.tables.limits import MAX_LABELS, check_limit
from sgpnn_cli.tables.text import fold_name, name_order, shown, tidy

_RARE = 10  # a label may be a slip if a similar one is this many times as common


def find_labels(
    spellings: Counter[str],
    known: Sequence[str],
    keep_case: bool,
    where: str,
    error: Callable[[str, str], InputError],
) -> tuple[tuple[str, ...], dict[str, int]]:
    """The labels in order, each under its most common spelling, and the position of every spelling among them.

    If labels are `known`, there may be no others. `error` gives the error for a problem with one spelling.
    """
    folded = {spelling: fold_name(spelling, keep_case) for spelling in spellings}
    names = {fold_name(name, keep_case): tidy(name) for name in known if tidy(name)}
    counts: Counter[str] = Counter()
    for spelling, count in spellings.most_common():
        if known and folded[spelling] not in names:
            raise error(spelling, f"{shown(spelling)} is not one of the labels. {suggest(spelling, known)}")
        names.setdefault(folded[spelling], spelling)
        counts[folded[spelling]] += count
    check_limit(len(names), MAX_LABELS, where, "different labels")
    if len(names) < 2:
        raise InputError(f"{where} names fewer than two labels, so there is nothing to rank.")
    for key in () if known else counts:
        if meant := _meant(key, counts):
            raise error(
                names[key],
                f"{shown(names[key])} is rare, and looks like a slip for {shown(names[meant])}. "
                "Correct it, or list all labels in --labels if it is one.",
            )
    keys = list(names)
    keys = [keys[i] for i in name_order(list(names.values()))]
    positions = {key: position for position, key in enumerate(keys)}
    return tuple(names[key] for key in keys), {spelling: positions[key] for spelling, key in folded.items()}


def _meant(label: str, counts: Counter[str]) -> str | None:
    """The common label that a rare one misspells."""
    if counts[label] > 2:
        return None
    digits = re.findall(r"\d+", label)
    common = [other for other, count in counts.items() if count >= _RARE * counts[label]]
    close = get_close_matches(label, common, n=3, cutoff=0.8)
    # Labels of one series (item 1, item 2; brand a, brand b) are alike without being slips.
    slips = (other for other in close if re.findall(r"\d+", other) == digits and _words(other) != _words(label))
    return next(slips, None)


def _words(label: str) -> list[str]:
    return [word for word in label.split() if len(word) > 2]


def words_of(name: str) -> frozenset[str]:
    """The words and numbers in a name."""
    return frozenset(re.findall(r"[^\W\d]+|\d+", fold_name(name)))


def shared_ends(names: Sequence[str]) -> tuple[str, str]:
    """The text with which all names start, and that with which they all end."""
    return commonprefix(names), commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071 (text, not paths)
