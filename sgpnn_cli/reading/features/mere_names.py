"""Columns that only name a person, a task, a row or a molecule. They say nothing about new rows."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from sgpnn_cli.reading.features.joins import Join
from sgpnn_cli.reading.features.personal import identifies_people
from sgpnn_cli.reading.features.typed import Typed
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.tables.column import combined
from sgpnn_cli.tables.features import Feature
from sgpnn_cli.tables.limits import MAX_CATEGORIES

_FEW_VALUES = 10  # up to which text is a category, however few rows share each value

PEOPLE = "left out, since they could identify people (see --id and --categorical)"
_UNSHARED = "left out, since hardly any rows or ids share a value (see --id and --categorical)"
_LINK = "left out, since they only link each row to a sheet (see --categorical)"
_COUNTING = "left out, since they only number the tasks (see --categorical)"
_ALIAS = "left out, since they only name a molecule"


def reasons_to_leave_out(
    typed: Mapping[str, Typed],
    molecules: Sequence[Feature],
    joins: Sequence[Join],
    ids: np.ndarray | None,
    roles: Roles,
) -> dict[str, str]:
    """The remark on each feature that is only a name. Those that `--categorical` names all stay."""
    features = {name: feature for name, (_, feature) in typed.items()}
    join_keys, long_key = {join.key for join in joins}, roles.layout.long_key
    reasons = {}
    for name, (column, feature) in typed.items():
        if column.name in roles.categorical:
            continue
        if _is_task_key(name, feature, ids, roles) and _only_counts(feature):
            reasons[name] = _COUNTING
        elif name in join_keys and len(feature.values) > 1 and pd.Index(feature.comparable).is_unique:
            reasons[name] = _LINK
        elif not isinstance(feature.values, pd.Categorical):
            continue
        elif any(_names_molecule(feature, molecule) for molecule in molecules):
            reasons[name] = _ALIAS
        elif identifies_people(name, features):
            reasons[name] = PEOPLE
        elif _is_unshared(feature.values, ids, is_key=name in long_key):
            reasons[name] = _UNSHARED
    if len(reasons) == len(typed) and not (molecules or roles.line_features or roles.layout.id):
        # With nothing but the key to go by, a model can still complete the rankings of the keys that it has seen.
        for name in long_key:
            if reasons.get(name) == _UNSHARED and len(features[name].values) <= MAX_CATEGORIES:
                del reasons[name]
    return reasons


def _is_task_key(name: str, feature: Feature, ids: np.ndarray | None, roles: Roles) -> bool:
    """Whether a column tells apart the tasks of a study with ids or line features.

    Long form names such columns in its key. Beside `--shown`, it is one that differs in all the rows of each id.
    """
    layout = roles.layout
    if not (layout.id or roles.line_features) or name not in roles.features:
        return False
    if layout.long_key or not layout.shown:
        return name in layout.long_key
    values = pd.factorize(feature.comparable, use_na_sentinel=False)[0]
    if ids is not None:
        people = pd.factorize(ids)[0]
        if len(people) >= 2 * (people.max() + 1):  # where most ids have one row, any column would pass
            values = combined([people, values])
    return pd.Index(values).is_unique


def _only_counts(feature: Feature) -> bool:
    """Whether the values are 1, 2, 3, ..., with few gaps. They start at 0 or 1, unless they run through all rows."""
    if feature.kind != "number" or feature.unit:
        return False
    numbers = np.unique(np.asarray(feature.values))
    if len(numbers) < 2 or (numbers != np.rint(numbers)).any() or numbers.tolist() == [0, 1]:
        return False
    return bool(np.median(np.diff(numbers)) == 1 and (numbers[0] in (0, 1) or len(numbers) == len(feature.values)))


def _names_molecule(text: Feature, molecule: Feature) -> bool:
    """Whether text has one value for each molecule. Among just two, any yes/no property would, so it takes three."""
    same_molecule = pd.factorize(molecule.comparable)[0]
    return same_molecule.max() > 1 and np.array_equal(pd.factorize(text.comparable)[0], same_molecule)


def _is_unshared(text: pd.Categorical, ids: np.ndarray | None, is_key: bool) -> bool:
    """Whether many values have fewer than two rows, or ids, each. A key was chosen by the user: one repeat keeps it."""
    count, is_filled = len(text.categories), text.codes >= 0
    if count <= _FEW_VALUES:
        return False
    holders = np.count_nonzero(is_filled)
    if ids is not None:
        holders = combined([text.codes[is_filled], pd.factorize(ids[is_filled])[0]]).max() + 1
    return bool(holders == count if is_key else holders < 2 * count)
