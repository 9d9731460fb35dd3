"""A subgroup's columns, in any label form, as canonical ranks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.dataset import Subgroup
from sgpnn_cli.reading.labels.listing import WITHHELD, Listing
from sgpnn_cli.reading.labels.naming import LabelNames
from sgpnn_cli.reading.labels.orderings import read_orderings
from sgpnn_cli.reading.labels.ordinal import read_ordinal
from sgpnn_cli.reading.labels.picks import NOT_ON_OFFER, read_picks
from sgpnn_cli.reading.labels.values import read_label_values
from sgpnn_cli.reading.layout import NUMBER_FORMS, Form, GroupColumns, Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.tables.column import Column, table_error
from sgpnn_cli.tables.text import by_name

_JUST_WORSE = 1e-3  # how far a `--last` score lies beyond the worst value, as a share of the values' range


@dataclass(frozen=True, eq=False)
class Labels:
    """One subgroup of a file.

    Attributes
    ----------
    offer : its lines.
    written : each line's value as the file gave it, or NaN.
    ranks : each line's canonical rank.
    columns, numbers : for the checks, the columns that were read, and side by side the numbers in them, if any.
    """

    subgroup: Subgroup
    form: Form
    offer: Offer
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

    @property
    def names(self) -> tuple[str, ...]:
        return self.subgroup.labels

    @property
    def file(self) -> str:
        return self.columns[0].file

    @cached_property
    def has_value(self) -> np.ndarray:
        return ~np.isnan(self.written)

    def count(self, lines: np.ndarray) -> np.ndarray:
        """For each label, how many of its lines are in a mask."""
        return np.bincount(self.offer.labels[lines], minlength=len(self.names))

    def sample(self, values: np.ndarray, rows: slice) -> tuple[Offer, np.ndarray]:
        """The offer of some rows, and their part of the lines' `values`."""
        numbers = np.arange(len(self.offer))[rows]
        return self.offer.take(numbers), self.offer.of_rows(values, numbers)

    def rows_naming(self, label: int) -> np.ndarray:
        """Which rows give a label a value."""
        if self.offer.listed is None:
            return self.offer.table(self.has_value)[:, label]
        return self.offer.count_in_rows((self.offer.labels == label) & self.has_value) > 0

    def share_a_row(self, label: int, other: int) -> bool:
        return bool(np.any(self.rows_naming(label) & self.rows_naming(other)))


@dataclass(frozen=True)
class LabelReader:
    """Reads the subgroups of one table."""

    columns: Mapping[str, Column]
    layout: Layout
    listing: Listing | None
    notes: Notes

    def read(self, name: str, group: GroupColumns, known: Sequence[str]) -> Labels:
        """`known` has the subgroup's labels or levels, if they are not to be taken from the cells."""
        columns, layout, form = [self.columns[column] for column in group.columns], self.layout, group.form
        if layout.is_listed(group):
            assert self.listing is not None
            subgroup = Subgroup(name, self.listing.names, costs=form == "costs", nameless=layout.nameless)
            if form in NUMBER_FORMS:
                return self._read_numbers(subgroup, form, columns, self.listing)
            offer, places = self.listing.offer, self._listed_places(form, columns, self.listing)
            return Labels(subgroup, form, offer, places, offer.per_line(canonical, places), columns)
        if form == "ordinal":
            levels, places, numbers = read_ordinal(columns[0], known, layout)
            subgroup = Subgroup(name, (group.columns[0],), levels)
            return Labels(subgroup, form, Offer([1], len(places)), places, places, columns, numbers[:, None])
        if form == "ordering":
            labels, table = read_orderings(columns, LabelNames.given(known, layout.keep_case), layout, self.notes)
            offer = Offer([len(labels)], len(table))
            return Labels(Subgroup(name, labels), form, offer, table.ravel(), self._ranks(table).ravel(), columns)
        of_labels = dict(zip(group.labels or group.columns, columns, strict=True))
        subgroup = Subgroup(name, tuple(by_name(of_labels)), costs=form == "costs")
        return self._read_numbers(subgroup, form, [of_labels[label] for label in subgroup.labels], None)

    def _listed_places(self, form: Form, columns: list[Column], listing: Listing) -> np.ndarray:
        if form == "best":
            return read_picks(columns, listing, self.layout, self.notes)
        if listing.choices is None:  # a winner and a loser, as shown columns
            return listing.on_lines(np.tile([1.0, 2.0], len(listing.offer)))
        self.notes.add(*listing.remarks)
        return listing.on_lines(listing.choices)

    def _read_numbers(self, subgroup: Subgroup, form: Form, columns: list[Column], listing: Listing | None) -> Labels:
        layout = self.layout
        numbers = read_label_values(columns, form, layout)
        if listing is not None:
            numbers = _without_withheld(numbers, form, columns, listing)
        last = _last_value(numbers, form) if layout.last else None
        values = numbers.ravel() if last is None else np.where(np.isinf(numbers), last, numbers).ravel()
        if form == "ranks" and layout.zero != "first" and (values == 0).any():
            values = np.where(values == 0, np.nan, values)
        if listing is None:
            offer = Offer([len(columns)], len(numbers))
        else:
            offer, values = listing.offer, self._on_lines(values, form, listing)
        costs = -values if form == "scores" else values
        if last is not None:
            costs = np.where(values == last, np.inf, costs)
        return Labels(subgroup, form, offer, values, offer.per_line(self._ranks, costs), columns, numbers)

    def _on_lines(self, values: np.ndarray, form: Form, listing: Listing) -> np.ndarray:
        """The values of the listing's entries, for its lines. Among scores, a task without a pick chose `--none`."""
        has_value, none, offer = ~np.isnan(values), listing.none_lines, listing.offer
        listing.require_labels(has_value)
        if self.layout.long_key and not self.layout.aggregate:
            listing.require_once(has_value)
        values = listing.on_lines(values)
        if none is not None and form == "scores" and has_value.any():
            highest = offer.per_ranking(lambda table: np.fmax.reduce(table, axis=1), values)[:, 0]
            if self.layout.top_k:  # only picks are written, so a task without any value picked nothing
                highest = np.nan_to_num(highest)
            else:  # `none` lost to a pick, and would otherwise be unranked
                values[none[(highest > 0) & np.isnan(values[none])]] = 0
            values[none[highest == 0]] = 1
        return values

    def _ranks(self, costs: np.ndarray) -> np.ndarray:
        """Canonical ranks. With `--top-k`, labels that a row leaves out follow all but the infinite `--last` ones."""
        ranks = canonical(costs)
        if not self.layout.top_k:
            return ranks
        left_out = np.isnan(ranks) & ~np.isnan(ranks).all(axis=1, keepdims=True)
        after_all = ranks.shape[1] + 1
        return canonical(np.select([left_out, np.isinf(costs)], [after_all, after_all + 1], ranks))


def _without_withheld(numbers: np.ndarray, form: Form, columns: list[Column], listing: Listing) -> np.ndarray:
    """What is not on offer has no value. A pick of it is refused: a first rank, or a score of 1 among 0s."""
    is_withheld = (listing.labels == WITHHELD).reshape(numbers.shape)
    if not is_withheld.any():
        return numbers
    marks_picks = form == "ranks" or (form == "scores" and np.isin(numbers[~np.isnan(numbers)], (0, 1)).all())
    if marks_picks and (is_picked := is_withheld & (numbers == 1)).any():
        raise table_error(columns, is_picked, f"this {NOT_ON_OFFER}")
    return np.where(is_withheld, np.nan, numbers)


def _last_value(numbers: np.ndarray, form: Form) -> float:
    """What a `--last` cell is worth: a little worse than every other value in the file."""
    others = numbers[np.isfinite(numbers)]
    low, high = (float(others.min()), float(others.max())) if len(others) else (1.0, 1.0)
    step = 1 if form == "ranks" else _JUST_WORSE * (high - low or abs(high) or 1)
    return low - step if form == "scores" else high + step
