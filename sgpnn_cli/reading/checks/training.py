"""All checks of a file to learn from, in the order in which a user should hear of them."""

from collections.abc import Sequence

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.forms import has_preference
from sgpnn_cli.reading.checks import leaks, remarks, two_readings
from sgpnn_cli.reading.checks.orderings import check_orderings
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.subgroup import Labels
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.reading.rows import Rows

_FIRST_ROWS = 1000  # which nearly always show a preference, and spare looking at the rest


def check_labels(subgroups: Sequence[Labels], listing: Listing | None, roles: Roles, notes: Notes) -> None:
    """Refuse labels that have two readings, or that teach nothing."""
    layout = roles.layout
    for labels, group in zip(subgroups, layout.groups, strict=True):
        is_listed = layout.is_listed(group)
        two_readings.check_codes(labels, layout)
        two_readings.check_zeros(labels, layout, listing if is_listed else None, notes)
        two_readings.check_ranks_are_places(labels)
        if not is_listed:
            two_readings.check_columns_are_labels(labels)
            remarks.remark_on_summary_row(labels, notes)
        has_given_labels = roles.subgroups[labels.subgroup.name] or is_listed or labels.columns[0].holds_lists
        if labels.form == "ordering" and not has_given_labels:
            check_orderings(labels, layout)
    _require_preference(subgroups, layout)


def check_features(rows: Rows, subgroups: Sequence[Labels], doubted: list[str], notes: Notes) -> None:
    """Ask about the `doubted` row features, and the line features, if they spell out the answer."""
    for labels, group in zip(subgroups, rows.layout.groups, strict=True):
        leaks.check_row_features(rows.X[doubted], labels)
        if rows.listing and rows.layout.is_listed(group):
            leaks.check_line_features(rows.line_values, labels, rows.listing, rows.layout.top_k)
    if not rows.layout.weight:
        remarks.remark_on_counts(doubted, notes)


def _require_preference(subgroups: Sequence[Labels], layout: Layout) -> None:
    for labels in subgroups:
        ranks = labels.ranks
        if labels.subgroup.levels or has_preference(ranks[:_FIRST_ROWS]).any() or has_preference(ranks).any():
            return
    file = subgroups[0].columns[0].conventions.file
    message = f"{file}: no row prefers one label to another, so there is nothing to learn."
    if not layout.top_k:
        message += " If the labels that a row leaves out come last, give --top-k."
    if subgroups[0].form == "ordering":
        message += " If a cell holds several labels, list all in --labels."
    raise InputError(message)
