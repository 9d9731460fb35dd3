"""What a choice study's design and gaps keep its part-worths from showing."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sgpnn_cli.explanation.model import WorthModel
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.terms import Term
from sgpnn_cli.explanation.variables import Variable, line_variables, name_of_labels
from sgpnn_cli.rankings.hashes import frame_hashes


class Confounded(NamedTuple):
    """A number or level without a part-worth, what decides it, and the level that it counts as instead."""

    title: str
    others: list[str]
    counts_as: str | None


@dataclass(frozen=True)
class Caveats:
    """`empty` counts each number's empty cells. The last two are signs of a "none of these" that was not declared."""

    confounded: list[Confounded]
    empty: dict[str, int]
    rows_without_pick: int
    has_fixed_alternative: bool

    @classmethod
    def of(cls, sample: Sample, model: WorthModel) -> "Caveats":
        terms, variables = model.line_terms, line_variables(sample.data)
        confounded = [_confounded(term, others, variables, sample) for term, others in terms.redundant.items()]
        numbers = [variables[term.feature] for term in terms.features if term.level is None]
        is_none = sample.data.is_none
        empty = {each.name: int((np.isnan(each.values) & ~is_none).sum()) for each in numbers}
        may_hide_none = bool(terms.features) and model.likelihood.only_picks and not is_none.any()
        return cls(
            confounded,
            {name: count for name, count in empty.items() if count},
            may_hide_none * int(sample.is_tied.sum()),
            may_hide_none and _has_fixed_alternative(sample),
        )


def _confounded(term: Term, others: list[Term], variables: dict[str, Variable], sample: Sample) -> Confounded:
    """A level is decided by the levels that it occurs with, and a number by whole attributes."""
    deciding = [variables[name] for name in dict.fromkeys(other.feature for other in others) if name != term.feature]
    if not deciding and not sample.nameless:
        deciding = [Variable(name_of_labels(sample.data), sample.data.offer.labels, tuple(sample.labels))]
    names = []
    for each in deciding:
        if term.contrast and each.levels:
            levels = np.unique(each.values[term.column(variables[term.feature].values) > 0])
            names += [f"{each.name} {each.text(level)}" for level in levels]
        else:
            names.append(each.name)
    title = " ".join([term.feature, *term.contrast[:1]])
    return Confounded(title, names, f"{term.feature} {term.contrast[1]}" if term.contrast else None)


def _has_fixed_alternative(sample: Sample) -> bool:
    """Whether one alternative, and only one, is the same in every row."""
    offer = sample.data.offer
    hashes = frame_hashes(offer.values) + (0 if sample.nameless else offer.labels.astype(np.uint64))
    return bool((np.unique(hashes, return_counts=True)[1] == len(sample)).sum() == 1)
