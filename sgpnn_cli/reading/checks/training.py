"""All checks of a file to learn from, in the order in which a user should hear of them."""

from collections.abc import Mapping, Sequence

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.forms import has_preference
from sgpnn_cli.reading.checks import leaks, offer_leaks, remarks, two_readings
from sgpnn_cli.reading.checks.orderings import check_orderings
from sgpnn_cli.reading.features.typed import Typed, Values
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.subgroup import Labels
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.roles import Roles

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
        if roles.subgroups[labels.subgroup.name]:  # the user or the file has said what the labels are
            continue
        if labels.form == "ordering" and not labels.columns[0].holds_lists:
            check_orderings(labels, layout)
        if labels.form == "ordering" or is_listed:
            remarks.remark_on_similar_labels(labels, notes)
    _require_preference(subgroups, layout)


def check_features(
    features: Mapping[str, Typed],
    line_values: Mapping[str, Values],
    subgroups: Sequence[Labels],
    listing: Listing | None,
    roles: Roles,
    notes: Notes,
) -> None:
    """Refuse features that give the labels away. A feature that the user calls `--categorical` is trusted."""
    layout = roles.layout
    doubted = {name: typed for name, typed in features.items() if typed.column.name not in roles.categorical}
    for labels, group in zip(subgroups, layout.groups, strict=True):
        leaks.check_copies(doubted, labels)
        for name, typed in doubted.items():
            leaks.check_feature(name, typed, labels)
        if listing is None or not layout.is_listed(group):
            continue
        if layout.shown:
            offer_leaks.check_result_columns(doubted, labels, listing, layout)
        if layout.long_label and line_values:
            offer_leaks.check_top_k_has_lines(labels, listing, layout)
        for name, values in line_values.items():
            offer_leaks.check_line_is_filled(name, values, labels, listing)
    if not layout.weight:
        remarks.remark_on_counts(features, notes)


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
