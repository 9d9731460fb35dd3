"""All checks of a file to learn from, in the order in which a user should hear of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.checks import leaks, two_readings
from sgpnn_cli.reading.checks.orderings import check_orderings
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.subgroup import Labels
from sgpnn_cli.reading.layout import NUMBER_FORMS, Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.reading.rows import Rows
from sgpnn_cli.tables.limits import MAX_LABELS

_ENOUGH_ROWS = 5  # fewer may add up by chance
_SAMPLE_ROWS = 1000
_ROUNDING = 0.05  # standard deviations, since summaries are often saved rounded


def check_labels(subgroups: Sequence[Labels], listing: Listing | None, roles: Roles, notes: Notes) -> None:
    """Refuse labels that have two readings, or that teach nothing."""
    layout = roles.layout
    for labels, group in zip(subgroups, layout.groups, strict=True):
        is_listed = layout.is_listed(group)
        two_readings.check_codes(labels, layout)
        two_readings.check_zeros(labels, layout, listing if is_listed else None, notes)
        two_readings.check_ranks_are_places(labels)
        if roles.is_top_k_open:
            two_readings.check_left_out_labels(labels)
        if not is_listed:
            two_readings.check_columns_are_labels(labels)
            if labels.form in NUMBER_FORMS and len(labels.offer) >= _ENOUGH_ROWS:
                _remark_on_summary_row(labels, notes)
        if listing and layout.alternatives and not layout.nameless and not roles.subgroups[labels.subgroup.name]:
            two_readings.check_alternatives(labels, listing, layout, roles.line_features)
        if listing and is_listed:
            two_readings.check_none_is_chosen(labels, listing, layout)
        has_given_labels = roles.subgroups[labels.subgroup.name] or group.per_shown or labels.columns[0].holds_lists
        # Among the names of thousands of players, some would look like two others by chance.
        if labels.form == "ordering" and not has_given_labels and len(labels.names) <= MAX_LABELS:
            check_orderings(labels, layout)
    _require_preference(subgroups, layout)


def check_features(rows: Rows, subgroups: Sequence[Labels], doubted: list[str]) -> None:
    """Ask about the `doubted` row features, and the line features, if they spell out the answer."""
    for labels, group in zip(subgroups, rows.layout.groups, strict=True):
        leaks.check_row_features(rows.X[doubted], labels)
        if rows.listing and rows.layout.is_listed(group):
            leaks.check_line_features(labels, rows.listing, rows.layout)


def _remark_on_summary_row(labels: Labels, notes: Notes) -> None:
    """A last row that is unlike all others, and equals their sums or means, may be no data."""
    table = labels.offer.table(labels.written)
    above, last = pd.DataFrame(table[:-1]), table[-1]
    margin = _ROUNDING * above[:_SAMPLE_ROWS].std()
    for what, values in (("sums", above.sum()), ("means", above.mean())):
        if ((values - last).abs() <= margin).all() and not (above == last).all(axis=1).any():
            notes.add(f"the last row is close to the {what} of the rows above; delete it if it is a summary")


def _require_preference(subgroups: Sequence[Labels], layout: Layout) -> None:
    """Scores need only differ somewhere, since a row with a single one still says how good its label is."""
    for labels in subgroups:
        values = labels.written
        if labels.subgroup.levels or (labels.scores is not None and np.fmin.reduce(values) < np.fmax.reduce(values)):
            return
        if (labels.ranks > 1).any():
            return
    file = subgroups[0].columns[0].file
    message = f"{file}: no row prefers one label to another, so there is nothing to learn."
    if not layout.top_k:
        message += " If the labels that a row leaves out come last, give --top-k."
    if subgroups[0].form == "ordering":
        message += " If a cell holds several labels, list all in --labels."
    raise InputError(message)
