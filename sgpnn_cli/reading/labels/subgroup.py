"""A subgroup's columns, in any label form, as canonical ranks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.reading.dataset import Subgroup
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.orderings import read_orderings
from sgpnn_cli.reading.labels.ordinal import read_ordinal
from sgpnn_cli.reading.labels.picks import read_picks
from sgpnn_cli.reading.labels.values import read_label_values
from sgpnn_cli.reading.layout import Form, GroupColumns, Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.text import name_order

_JUST_WORSE = 1e-3  # how far a `--last` score lies beyond the worst value, as a share of the values' range


@dataclass(frozen=True, eq=False)
class Labels:
    """One subgroup of a file.

    Attributes
    ----------
    written : rows × labels, the values as the file gave them. NaN for labels that a row leaves out.
    ranks : rows × labels, canonical.
    columns, numbers : for the checks, the columns that were read, and side by side the numbers in them, if any.
    """

    subgroup: Subgroup
    form: Form
    written: np.ndarray
    ranks: np.ndarray
    columns: Sequence[Column]
    numbers: np.ndarray | None = None

    @property
    def scores(self) -> np.ndarray | None:
        """Higher is better."""
        if self.form == "costs":
            return 0.0 - self.written  # which, unlike a minus sign, leaves no -0
        return self.written if self.form == "scores" else None

    def with_infinite_last(self) -> "Labels":
        """The same where a `--last` cell is infinitely bad, and not just worse than the file's other values."""
        if self.numbers is None or not np.isinf(self.numbers).any():
            return self
        is_last = self.written == _last_value(self.numbers, self.form)
        return replace(self, written=np.where(is_last, -np.inf if self.form == "scores" else np.inf, self.written))

    def over(self, names: Sequence[str]) -> "Labels":
        """The same rankings among more labels, or in another order. No row ranks the new ones."""
        if tuple(names) == self.subgroup.labels:
            return self
        positions = {label: position for position, label in enumerate(self.subgroup.labels)}
        order = [positions.get(name, -1) for name in names]
        unranked = np.full((len(self.ranks), 1), np.nan)  # as column -1
        return replace(
            self,
            subgroup=replace(self.subgroup, labels=tuple(names)),
            written=np.hstack([self.written, unranked])[:, order],
            ranks=np.hstack([self.ranks, unranked])[:, order],
        )


@dataclass(frozen=True)
class LabelReader:
    """Reads the subgroups of one table. With `has_lines`, a row has on offer only the labels that it lists."""

    columns: Mapping[str, Column]
    layout: Layout
    listing: Listing | None
    has_lines: bool
    notes: Notes

    def read(self, name: str, group: GroupColumns, known: Sequence[str]) -> Labels:
        """`known` has the subgroup's labels or levels, if they are not to be taken from the cells."""
        columns = [self.columns[column] for column in group.columns]
        if group.form == "ordinal":
            levels, places, numbers = read_ordinal(columns[0], known, self.layout)
            subgroup = Subgroup(name, (group.columns[0],), levels)
            return Labels(subgroup, group.form, places[:, None], places[:, None], columns, numbers[:, None])
        if group.form == "ordering" and group.per_shown:
            assert self.listing is not None
            places = self.listing.spread(np.tile([1.0, 2.0], self.listing.row_count))
            return Labels(Subgroup(name, self.listing.names), group.form, places, canonical(places), columns)
        if group.form == "ordering":
            labels, places = read_orderings(columns, known, self.layout, self.notes)
            return Labels(Subgroup(name, labels), group.form, places, self._ranks(places), columns)
        if group.form == "best":
            assert self.listing is not None
            places = read_picks(columns, self.listing, self.layout, self.notes)
            return Labels(Subgroup(name, self.listing.names), group.form, places, canonical(places), columns)
        return self._read_numbers(name, group, columns)

    def _read_numbers(self, name: str, group: GroupColumns, columns: list[Column]) -> Labels:
        layout, form = self.layout, group.form
        if layout.is_listed(group):
            assert self.listing is not None
            labels = self.listing.names
        else:
            names = group.labels or group.columns
            order = name_order(names)
            labels, columns = tuple(names[i] for i in order), [columns[i] for i in order]
        numbers = read_label_values(columns, form, layout)
        last = _last_value(numbers, form) if layout.last else None
        values = numbers if last is None else np.where(np.isinf(numbers), last, numbers)
        if form == "ranks" and layout.zero != "first" and (values == 0).any():
            values = np.where(values == 0, np.nan, values)
        if layout.is_listed(group):
            values = self._by_row(values.ravel())
        costs = -values if form == "scores" else values
        if last is not None:
            costs = np.where(values == last, np.inf, costs)
        subgroup = Subgroup(name, labels, costs=form == "costs", nameless=layout.nameless)
        return Labels(subgroup, form, values, self._ranks(costs, group), columns, numbers)

    def _by_row(self, values: np.ndarray) -> np.ndarray:
        """The values of the listing's entries as rows × labels."""
        assert self.listing is not None
        has_value = ~np.isnan(values)
        self.listing.require_labels(has_value)
        if self.layout.long_key and not self.layout.aggregate:
            self.listing.require_once(has_value)
        return self.listing.spread(values)

    def _ranks(self, costs: np.ndarray, group: GroupColumns | None = None) -> np.ndarray:
        """Canonical ranks. With `--top-k`, labels that a row leaves out follow all but the infinite `--last` ones."""
        ranks = canonical(costs)
        if not self.layout.top_k:
            return ranks
        left_out = np.isnan(ranks) & ~np.isnan(ranks).all(axis=1, keepdims=True)
        if self.listing and group and (self.has_lines or group.per_shown):
            left_out &= self.listing.offered
        after_all = ranks.shape[1] + 1
        return canonical(np.select([left_out, np.isinf(costs)], [after_all, after_all + 1], ranks))


def _last_value(numbers: np.ndarray, form: Form) -> float:
    """What a `--last` cell is worth: a little worse than every other value in the file."""
    others = numbers[np.isfinite(numbers)]
    low, high = (float(others.min()), float(others.max())) if len(others) else (1.0, 1.0)
    step = 1 if form == "ranks" else _JUST_WORSE * (high - low or abs(high) or 1)
    return low - step if form == "scores" else high + step
