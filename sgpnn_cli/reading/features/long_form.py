"""What a column of long form describes: the key or the label that has one value in it. Others may be outcomes."""

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.keys import Grouping
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.tables.table import Columns

_ENOUGH_REPEATS = 10  # further lines of labels, to show that a column follows the label
_VARYING = "they vary within a key and could give the label away (see --line-features and --available)"


def sort_long_form(columns: Columns, keys: Grouping, roles: Roles, notes: Notes) -> tuple[Columns, list[str]]:
    """The columns that describe the keys, with a cell for each; and the names of those that describe the labels."""
    layout = roles.layout
    labels = Grouping([columns[name] for name in layout.long_label or layout.long_key])
    lines = len(keys.codes)
    labels_repeat = lines - len(labels) >= min(len(labels), _ENOUGH_REPEATS)
    of_keys, of_labels = {}, []
    for name in roles.features:
        column = columns[name]
        follows_key = keys.is_described_by(column)
        # With one line for each key, every column follows the key. A label's property shows by following the label too.
        may_be_of_label = layout.long_label and name not in layout.long_key and (not follows_key or len(keys) == lines)
        follows_label = may_be_of_label and labels.is_described_by(column)
        if follows_label and labels_repeat:
            of_labels.append(name)
        elif follows_key and not follows_label:
            of_keys[name] = keys.one_cell_each(column)
        elif name in roles.named - roles.categorical:
            raise InputError(f"{column.where} describes neither a key nor a label. Name it in --line-features instead.")
        else:
            notes.leave_out(name, _VARYING)
    return of_keys, of_labels
