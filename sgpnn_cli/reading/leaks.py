"""Columns that were left as features although they are part of the answer."""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.rankings.forms import canonical, has_preference
from sgpnn_cli.reading.labels import Labels
from sgpnn_cli.reading.names import words_of
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.features import Feature
from sgpnn_cli.tables.text import fold_name

_ENOUGH = 20  # rows, below which a feature may fit the labels by chance
_SAMPLE = 2000


def refuse_leak(column: Column, feature: Feature, labels: Labels) -> None:
    """Refuse a feature that spells out the ranking, or is a rank or choice column that its option missed."""
    values, written = feature.values[:_SAMPLE], labels.written[:_SAMPLE]
    if labels.form == "ordinal":
        if not _recodes_level(column.name, values, labels):
            return
        problem = "is the target in other words"
    elif isinstance(values, pd.Categorical):
        if _spells_ranking(values, labels):
            problem = "spells out the ranking"
        elif _names_the_winner(values, labels):
            problem = "names the best label of every row"
        elif labels.form == "ordering" and _is_another_choice(values, labels):
            problem = "looks like one more choice for --ordering"
        else:
            return
    elif labels.form == "ranks" and _is_another_rank(values, written):
        problem = "holds the ranks that the others skip, so it looks like one more column for --ranks"
    else:
        return
    raise InputError(
        f"{column.where} {problem}. As a feature it would give the answer away. "
        "Name it with the labels or in --ignore, or in --categorical if it is known before the ranking is."
    )


def refuse_copy(file: str, features: Mapping[str, Feature], labels: Labels) -> None:
    """Refuse numbers that are named after the labels and rank them as they are ranked: tea_score beside tea_rank."""
    ranks = labels.ranks[:_SAMPLE]
    words = [words_of(label) for label in labels.subgroup.labels]
    shared = frozenset.intersection(*words)
    words = [label - shared for label in words]
    series: dict[frozenset[str], dict[int, str]] = defaultdict(dict)  # by the words that the names add
    for name, feature in features.items():
        own = words_of(name)
        for position, label in enumerate(words if feature.kind == "number" else ()):
            if label <= own and re.search(r"\D", "".join(label)):  # x1 is not named after L1
                series[own - label][position] = name
    for names in (names for names in series.values() if len(names) == len(words) > 1):
        values = np.column_stack([features[name].values[:_SAMPLE] for _, name in sorted(names.items())])
        absent = np.isnan(values + ranks)
        truth = canonical(np.where(absent, np.nan, ranks))
        copies = (canonical(np.where(absent, np.nan, sign * values)) for sign in (1, -1))
        if has_preference(truth).sum() >= _ENOUGH and any(np.array_equal(c, truth, equal_nan=True) for c in copies):
            raise InputError(
                f"{file}: the columns {listed(list(names.values()))} order the labels exactly as every row does. "
                "As features they would give the answer away. Name them in --ignore, or rename one of them if they "
                "are known before the ranking is."
            )


def _positions(labels: Labels) -> dict[str, int]:
    return {fold_name(label): position for position, label in enumerate(labels.subgroup.labels)}


def _spells_ranking(values: pd.Categorical, labels: Labels) -> bool:
    positions = _positions(labels)
    compared = 0
    for text, ranks in zip(values[: 5 * _ENOUGH], labels.ranks, strict=False):
        named = [positions.get(fold_name(part), -1) for part in re.split("[>=;,]", text)] if text == text else []
        if len(named) > 1:
            if -1 in named or (np.diff(ranks[named]) < 0).any():
                return False
            compared += 1
    return compared > 2


def _named_labels(values: pd.Categorical, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The rows in which a feature names a label, and those labels. Both are empty unless most of its rows do."""
    positions = _positions(labels)
    named = np.array([positions.get(fold_name(category), -1) for category in values.categories] + [-1])[values.codes]
    rows = np.flatnonzero(named >= 0)
    rows = rows if len(rows) >= max(_ENOUGH, values.notna().sum() / 2) else rows[:0]
    return rows, named[rows]


def _names_the_winner(values: pd.Categorical, labels: Labels) -> bool:
    rows, named = _named_labels(values, labels)
    return len(set(named)) > 1 and (labels.ranks[rows, named] == 1).all()


def _is_another_choice(values: pd.Categorical, labels: Labels) -> bool:
    rows, named = _named_labels(values, labels)
    return len(rows) > 0 and np.isnan(labels.written[rows, named]).all()


def _recodes_level(name: str, values: np.ndarray | pd.Categorical, labels: Labels) -> bool:
    """Whether a feature is named after the target, as `grade_text` is, and has one value for each level."""
    if not words_of(labels.subgroup.labels[0]) <= words_of(name):
        return False
    pairs = pd.DataFrame({"value": values, "level": labels.ranks[:_SAMPLE, 0]}).dropna()
    return len(pairs) >= _ENOUGH and (pairs.nunique() == len(pairs.drop_duplicates())).all()


def _is_another_rank(values: np.ndarray, ranks: np.ndarray) -> bool:
    in_a_gap = (values >= 1) & (values == np.rint(values)) & (values < np.fmax.reduce(ranks, axis=1))
    if in_a_gap.sum() < _ENOUGH / 2 or np.nanmin(values) < 0 or np.nanmax(values) > np.nanmax(ranks) + 1:
        return False
    return not (ranks == values[:, None]).any()
