"""The labels of a subgroup whose names stand in cells, as in orderings and in long form."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.tables.limits import check_limit
from sgpnn_cli.tables.text import by_name, fold_name, shown, tidy

ErrorAt = Callable[[str, str], InputError]  # the error for a spelling and its problem, at the first line that has it


class LabelNames:
    """Some labels, which are found under any spelling. A model keeps its own, since folding 50,000 takes time."""

    def __init__(self, names: Iterable[str], keep_case: bool, folded: Iterable[str] = ()) -> None:
        self.names, self.keep_case = tuple(names), keep_case
        folded = folded or (fold_name(name, keep_case) for name in self.names)
        self._numbers = {name: number for number, name in enumerate(folded) if name}

    @classmethod
    def given(cls, names: Iterable[str], keep_case: bool) -> "LabelNames":
        """The labels that a user listed, each once."""
        return cls((), keep_case).with_new(filter(None, map(tidy, names)))

    def __len__(self) -> int:
        return len(self.names)

    def numbers(self, spellings: Iterable[str]) -> np.ndarray:
        """The position of each spelling among the labels, or -1."""
        return np.array([self._numbers.get(fold_name(each, self.keep_case), -1) for each in spellings], np.intp)

    def with_new(self, spellings: Iterable[str]) -> "LabelNames":
        """These labels, and then each other label under its first spelling."""
        new: dict[str, str] = {}
        for spelling in spellings:
            if (folded := fold_name(spelling, self.keep_case)) not in self._numbers:
                new.setdefault(folded, spelling)
        return LabelNames([*self.names, *new.values()], self.keep_case, [*self._numbers, *new]) if new else self


def find_labels(
    spellings: Counter[str], known: LabelNames, allow_new: bool, limit: int, where: str, error_at: ErrorAt
) -> LabelNames:
    """The labels in the order of their names: those that are `known`, or else all, as the cells most often spell them.

    With `allow_new`, the known ones are a model's. They keep their positions, and any others follow them.
    """
    labels = known.with_new(spelling for spelling, _ in spellings.most_common())
    if allow_new:
        return labels
    unknown = labels.names[len(known) :]
    if known and unknown:
        raise error_at(unknown[0], f"{shown(unknown[0])} is not one of the labels. {suggest(unknown[0], known.names)}")
    check_limit(len(labels), limit, where, "different labels", "If a cell holds several, list all in --labels.")
    if len(labels) < 2:
        raise InputError(f"{where} names fewer than two labels, so there is nothing to rank.")
    return LabelNames(by_name(labels.names), labels.keep_case)
