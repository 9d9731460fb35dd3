"""All checks of a file to learn from, in the order in which a user should hear of them."""

from collections.abc import Sequence

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.checks import leaks, remarks, two_readings
from sgpnn_cli.reading.checks.orderings import check_orderings
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.subgroup import Labels
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.reading.rows import Rows
from sgpnn_cli.tables.limits import MAX_LABELS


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
            remarks.remark_on_summary_row(labels, notes)
        if listing and layout.alternatives and not layout.nameless and not roles.subgroups[labels.subgroup.name]:
            two_readings.check_alternatives(labels, listing, layout, roles.line_features)
        if listing and is_listed:
            two_readings.check_none_is_chosen(labels, listing, layout)
        has_given_labels = roles.subgroups[labels.subgroup.name] or group.per_shown or labels.columns[0].holds_lists
        # Among the names of thousands of players, some would look like two others by chance.
        if labels.form == "ordering" and not has_given_labels and len(labels.subgroup.labels) <= MAX_LABELS:
            check_orderings(labels, layout)
    _require_preference(subgroups, layout)


def check_features(rows: Rows, subgroups: Sequence[Labels], doubted: list[str], notes: Notes) -> None:
    """Ask about the `doubted` row features, and the line features, if they spell out the answer."""
    for labels, group in zip(subgroups, rows.layout.groups, strict=True):
        leaks.check_row_features(rows.X[doubted], labels)
        if rows.listing and rows.layout.is_listed(group):
            leaks.check_line_features(labels, rows.listing, rows.layout)
    if not rows.layout.weight:
        remarks.remark_on_counts(doubted, notes)


def places_leak(subgroups: Sequence[Labels], layout: Layout, notes: Notes) -> bool:
    """Whether the columns of some subgroup are sorted by the result, so that their places must not be a feature."""
    if not layout.places or not any(map(leaks.is_sorted_by_result, subgroups)):
        return False
    notes.add("places are no feature, since the first or the last column nearly always holds the best")
    return True


def _require_preference(subgroups: Sequence[Labels], layout: Layout) -> None:
    """Scores need only differ somewhere, since a row with a single one still says how good its label is."""
    for labels in subgroups:
        values = labels.written
        if labels.subgroup.levels or (labels.scores is not None and np.fmin.reduce(values) < np.fmax.reduce(values)):
            return
        if (labels.ranks > 1).any():
            return
    file = subgroups[0].columns[0].conventions.file
    message = f"{file}: no row prefers one label to another, so there is nothing to learn."
    if not layout.top_k:
        message += " If the labels that a row leaves out come last, give --top-k."
    if subgroups[0].form == "ordering":
        message += " If a cell holds several labels, list all in --labels."
    raise InputError(message)
