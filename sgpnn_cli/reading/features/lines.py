"""Features of a row and a label together, such as a price, and the offer that they describe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.offers import Lines, Offer
from sgpnn_cli.reading.dataset import Subgroup
from sgpnn_cli.reading.features.fields import fit_field, refuse_addresses
from sgpnn_cli.reading.labels.listing import Listing, stacked
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.features import Values
from sgpnn_cli.tables.field import Field
from sgpnn_cli.tables.limits import check_limit

MAX_LINE_CATEGORIES = 100


@dataclass(frozen=True)
class LineFeature:
    """A line feature, read from one column of long form, or from a column for each shown column."""

    name: str
    columns: Sequence[str]
    kind: str
    unit: str = ""
    categories: Sequence[str] = ()

    @classmethod
    def fit(cls, name: str, names: Sequence[str], columns: Mapping[str, Column], roles: Roles) -> "LineFeature":
        column = replace(stacked(columns, names), name=names[0])  # under a name that --categorical can have
        if column.identities(False).max() < 0:
            raise InputError(f"{column.where} is empty, so it cannot be one of the --line-features.")
        feature = fit_field(name, column, roles)
        refuse_addresses(feature, column, roles)
        check_limit(len(feature.categories), MAX_LINE_CATEGORIES, column.where, "categories for --line-features")
        return cls(name, names, feature.kind, feature.unit or "", feature.categories)

    def transform(self, columns: Mapping[str, Column], keep_case: bool) -> Values:
        """A value for each entry of the listing."""
        column = stacked(columns, self.columns)
        return Field(self.name, self.kind, self.unit, list(self.categories)).read(column, keep_case)

    def wide_names(self, labels: Sequence[str]) -> list[str]:
        """The columns that `Dataset.wide` makes of it."""
        features = [f"{self.name}={category}" for category in self.categories] or [self.name]
        return [f"{feature}.{label}" for feature in features for label in labels]


def make_offer(
    subgroups: Sequence[Subgroup], layout: Layout, listing: Listing | None, values: Mapping[str, Values]
) -> Offer:
    """What each row has on offer. `values` has each line feature's value for each entry of the listing."""
    sizes = tuple(len(subgroup.labels) for subgroup in subgroups)
    # With --top-k, lines without features are the answer, and the labels that have none were on offer too.
    if listing is None or (layout.long_key and layout.top_k and not values):
        return Offer(sizes)
    listed = listing.offered
    if layout.long_key and not values:
        listed = listed | ~listed.any(axis=1, keepdims=True)  # a key that names no label offers all
    offered = np.ones((listing.row_count, sum(sizes)), bool)
    columns_of_names = []  # for each listed subgroup, the column of the ranks that each of the listing's labels has
    start = 0
    for subgroup, group, size in zip(subgroups, layout.groups, sizes, strict=True):
        if layout.is_listed(group):
            columns = start + pd.Index(subgroup.labels).get_indexer(pd.Index(listing.names))
            offered[:, start : start + size] = False
            offered[:, columns] = listed
            columns_of_names.append(columns)
        start += size
    lines = _lines(listing, layout, values, columns_of_names) if values else None
    return Offer(sizes, None if offered.all() else offered, lines, layout.nameless)


def _lines(
    listing: Listing, layout: Layout, values: Mapping[str, Values], columns_of_names: Sequence[np.ndarray]
) -> Lines:
    """A line for each row and label on offer, in every subgroup. Repeated entries give their mean or first category."""
    table = pd.DataFrame(dict(values), copy=False)
    if layout.long_key:
        is_described = table.notna().any(axis=1).to_numpy()
        listing.require_labels(is_described)
        if not layout.aggregate:
            listing.require_once(is_described)
    named = np.flatnonzero(listing.labels >= 0)
    cells, table = listing.cells[named], table.take(named)
    if listing.has_repeats:
        ways = {name: "first" if isinstance(column, pd.Categorical) else "mean" for name, column in values.items()}
        table = table.groupby(cells).agg(ways)
        cells = table.index.to_numpy()
    rows, labels = np.divmod(cells, len(listing.names))
    rows = np.tile(rows, len(columns_of_names))
    labels = np.concatenate([columns[labels] for columns in columns_of_names])
    order = np.argsort(rows * (labels.max(initial=0) + 1) + labels, kind="stable")
    entries = np.tile(np.arange(len(table)), len(columns_of_names))[order]
    return Lines(rows[order], labels[order], table.take(entries).reset_index(drop=True))
