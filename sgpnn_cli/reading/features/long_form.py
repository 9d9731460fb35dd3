"""What a column of long form describes: the key or the label within which it is constant. Others may be outcomes."""

from typing import NamedTuple

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.features.typed import Typed, feature_of
from sgpnn_cli.reading.keys import Grouping, read_keys
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.tables.table import Columns

_ENOUGH_REPEATS = 10  # further lines of labels, to show that a column follows the label
_VARYING = "left out, since they vary within a key and could give the label away (see --line-features)"
_UNSURE = "left out, since too few labels have a second line to show that they are no outcomes"


class LongForm(NamedTuple):
    """The lines of each key, the features with a value for each key, and the columns that describe the labels."""

    keys: Grouping
    of_keys: dict[str, Typed]
    of_labels: list[str]


def sort_long_form(columns: Columns, roles: Roles, notes: Notes) -> LongForm:
    """Sort the columns that no option names into those of keys, those of labels, and those that are left out."""
    layout = roles.layout
    in_key = {name: feature_of(columns[name], roles) for name in layout.long_key if name in roles.features}
    keys = read_keys([columns[name] for name in layout.long_key], in_key, layout.keep_case)
    # Without names, every line is a label of its own.
    labels = Grouping(np.arange(len(keys.codes)))
    if layout.long_label:
        labels = Grouping.by_text([columns[name] for name in layout.long_label], layout.keep_case)
    labels_repeat = len(labels.codes) - len(labels) >= min(len(labels), _ENOUGH_REPEATS)
    found = LongForm(keys, {}, [])
    for name in roles.features:
        column = columns[name]
        try:
            feature = in_key.get(name) or feature_of(column, roles)
        except InputError:
            cells = column.identities(layout.keep_case)
            follows_label = not layout.nameless and not labels.varies(cells).any()
            if follows_label or keys.varies(cells).sum() < max(len(keys) / 2, 2):
                raise
            notes.about(name, _VARYING)  # it varies in most keys, so its odd cells do not matter
            continue
        values = feature.comparable
        varies_in_key = keys.varies(values).any()
        # With one line for each key nothing can vary, so a label's own property shows only by following the label.
        may_be_of_label = varies_in_key or (len(keys) == len(values) and (values != values[0]).any())
        if may_be_of_label and name not in in_key and not layout.nameless and not labels.varies(values).any():
            if labels_repeat:
                found.of_labels.append(name)
            else:
                notes.about(name, _UNSURE)
        elif not varies_in_key:
            found.of_keys[name] = Typed(column, feature).take(keys.first_lines)
        elif name in roles.smiles:
            raise InputError(f"{column.where} is constant within neither a key nor a label, as --smiles needs.")
        else:
            notes.about(name, _VARYING)
    return found
