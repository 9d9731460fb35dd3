"""Features that are part of the answer. A feature that fits nearly every row counts, since files have slips."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.rankings.forms import canonical, has_preference
from sgpnn_cli.reading.features.typed import Typed, Values
from sgpnn_cli.reading.labels.subgroup import Labels
from sgpnn_cli.reading.names import named_after, words_of
from sgpnn_cli.tables.text import fold_name

SAMPLE_ROWS = 2000
ENOUGH_ROWS = 20  # below which a feature may fit the labels by chance
_SLIPS = 0.05  # the share of rows that may contradict a leak
_SPELT_ROWS = 100  # that are searched for a ranking in words


def nearly_always(holds: np.ndarray) -> bool:
    """Whether something holds in enough rows, and fails in at most one in twenty."""
    return len(holds) >= ENOUGH_ROWS and int((~holds).sum()) <= _SLIPS * len(holds)


def check_feature(name: str, typed: Typed, labels: Labels) -> None:
    """Refuse a feature that gives a subgroup's answer away by itself."""
    values = typed.feature.values[:SAMPLE_ROWS]
    if labels.form == "ordinal":
        rules = {"is the target in other words": _recodes_target(name, values, labels)}
    else:
        rules = {
            "spells out the ranking": _spells_ranking(values, labels),
            "names the best or the worst label of nearly every row": _names_an_end(values, labels),
            "looks like one more choice for --ordering": _is_another_choice(values, labels),
            "holds the ranks that the others skip, like one more column for --ranks": _is_another_rank(values, labels),
        }
    for problem, applies in rules.items():
        if applies:
            raise InputError(
                f"{typed.column.where} {problem}. As a feature it would give the answer away. "
                "Name it with the labels or in --ignore, or in --categorical if it is known before the ranking is."
            )


def check_copies(features: Mapping[str, Typed], labels: Labels) -> None:
    """Numbers that are named after the labels may not rank them as the rows do: `tea_score` beside `tea_rank`."""
    names = labels.subgroup.labels
    if len(names) < 2 or len({re.sub(r"\d", "", name) for name in names}) == 1:  # x1 is not named after L1
        return
    ranks = labels.ranks[:SAMPLE_ROWS]
    numbers = [name for name, typed in features.items() if typed.feature.kind == "number"]
    for series in named_after(numbers, names):
        values = np.column_stack([features[name].feature.values[:SAMPLE_ROWS] for name in series])
        absent = np.isnan(values + ranks)
        truth = canonical(np.where(absent, np.nan, ranks))
        for direction in (1, -1):
            copy = canonical(np.where(absent, np.nan, direction * values))
            if nearly_always(((copy == truth) | absent).all(axis=1)[has_preference(truth)]):
                raise InputError(
                    f"{labels.columns[0].conventions.file}: the columns {listed(series)} order the labels as nearly "
                    "every row does. As features they would give the answer away. Name them in --ignore, or rename "
                    "one of them if they are known before the ranking is."
                )


def _spells_ranking(values: Values, labels: Labels) -> bool:
    """Text may not list the labels in the order in which its row ranks them."""
    if not isinstance(values, pd.Categorical):
        return False
    positions = _positions(labels)
    agrees = []
    for text, ranks in zip(values[:_SPELT_ROWS].tolist(), labels.ranks, strict=False):
        parts = re.split("[>=;,]", text) if isinstance(text, str) else []
        if len(parts) > 1:
            named = [positions.get(fold_name(part), -1) for part in parts]
            agrees.append(-1 not in named and not (np.diff(ranks[named]) < 0).any())
    return (len(agrees) > 2 and all(agrees)) or nearly_always(np.array(agrees, bool))


def _names_an_end(values: Values, labels: Labels) -> bool:
    """A feature may not name each row's best label, or its worst, unless that is nearly always the same one."""
    rows, named = _named_labels(values, labels)
    if not len(rows):
        return False
    ranks = labels.ranks[rows]
    is_decided = has_preference(ranks)
    for end in (np.fmin, np.fmax):
        is_end = (ranks == end.reduce(ranks, axis=1, keepdims=True))[is_decided]
        hits = is_end[np.arange(len(is_end)), named[is_decided]]
        # Where most labels tie for last, naming one of them says little.
        is_telling = end is np.fmin or nearly_always(is_end.sum(axis=1) == 1)
        misses_of_one_label = np.count_nonzero(~is_end, axis=0).min()
        if is_telling and nearly_always(hits) and np.count_nonzero(~hits) < misses_of_one_label / 2:
            return True
    return False


def _is_another_choice(values: Values, labels: Labels) -> bool:
    """Beside an ordering, a feature may not always name a label that the ordering leaves out."""
    if labels.form != "ordering" or not isinstance(values, pd.Categorical):
        return False
    rows, named = _named_labels(values, labels)
    return nearly_always(np.isnan(labels.written[rows, named]))


def _is_another_rank(values: Values, labels: Labels) -> bool:
    """Beside ranks, a feature may not hold the places that they skip."""
    if labels.form != "ranks" or isinstance(values, pd.Categorical) or (values % 1 > 0).any():
        return False
    ranks = labels.written[:SAMPLE_ROWS]
    is_before_last = (values >= 1) & (values < np.fmax.reduce(ranks, axis=1))
    if is_before_last.sum() < ENOUGH_ROWS / 2 or np.nanmin(values) < 0 or np.nanmax(values) > np.nanmax(ranks) + 1:
        return False
    is_taken = (ranks == values[:, None]).any(axis=1)
    return not is_taken.any() or nearly_always(~is_taken[is_before_last])


def _recodes_target(name: str, values: Values, labels: Labels) -> bool:
    """A feature that is named after an ordinal target, as `grade_text` is, may not have one value for each level."""
    if not words_of(labels.subgroup.labels[0]) <= words_of(name):
        return False
    pairs = pd.DataFrame({"value": pd.factorize(values)[0], "level": labels.ranks[:SAMPLE_ROWS, 0]})
    pairs = pairs[pairs["value"] >= 0].dropna()
    size = pairs.groupby(["value", "level"])["level"].transform("size")
    is_usual = (size == size.groupby(pairs["value"]).transform("max")) & (
        size == size.groupby(pairs["level"]).transform("max")
    )
    return pairs["value"].nunique() <= 2 * pairs["level"].nunique() and nearly_always(is_usual.to_numpy())


def _positions(labels: Labels) -> dict[str, int]:
    return {fold_name(label): position for position, label in enumerate(labels.subgroup.labels)}


def _named_labels(values: Values, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The rows in which a feature names a label, and those labels. Both are empty unless most of its cells do."""
    names = labels.subgroup.labels
    if isinstance(values, pd.Categorical):
        positions = _positions(labels)
        named = np.array([*(positions.get(fold_name(text), -1) for text in values.categories), -1])[values.codes]
    elif all(map(str.isdecimal, names)) and len(set(map(int, names))) == len(names):
        named = pd.Index([float(name) for name in names]).get_indexer(pd.Index(values))
    else:
        named = np.full(len(values), -1)
    rows = np.flatnonzero(named >= 0)
    if len(rows) < np.count_nonzero(pd.notna(values)) / 2:
        rows = rows[:0]
    return rows, named[rows]
