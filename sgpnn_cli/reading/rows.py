"""The rows that a recipe has made of a file: their features, their offer, and on request their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.offers import Lines, Offer, joined_lines
from sgpnn_cli.reading.dataset import Subgroup
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.subgroup import LabelReader, Labels
from sgpnn_cli.reading.layout import GroupColumns, Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.row_identity import read_times, read_weights
from sgpnn_cli.tables.table import Columns


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a file. The `subgroups` that its methods take may have more labels than the file names.

    Attributes
    ----------
    of_lines, of_rows : the file's columns with a cell for each line, and some with one for each row, such as the ids.
    listing : the lines that the rows list, or None if they list none.
    """

    layout: Layout
    of_lines: Columns
    of_rows: Columns
    X: pd.DataFrame
    listing: Listing | None

    def answers(self, name: str, group: GroupColumns, known: Sequence[str], notes: Notes) -> Labels:
        """The subgroup `name`. `known` has its labels or levels, if they are not to be taken from the cells."""
        return LabelReader(self.of_lines, self.layout, self.listing, notes).read(name, group, known)

    def weights(self) -> np.ndarray | None:
        return next((read_weights(self.of_rows[name]) for name in self.layout.weight if name in self.of_rows), None)

    def times(self) -> np.ndarray | None:
        columns = (self.of_rows[name] for name in self.layout.time if name in self.of_rows)
        return next((read_times(column, self.layout.dated) for column in columns), None)

    def offer(self, subgroups: Sequence[Subgroup]) -> Offer:
        """What each row has on offer. A subgroup that the rows do not list offers all its labels."""
        parts = [self._part(index, subgroup)[0] for index, subgroup in enumerate(subgroups)]
        sizes = tuple(len(subgroup.labels) for subgroup in subgroups)
        offer = Offer(sizes, len(self.X), _side_by_side(parts), self.layout.nameless)
        if not self.layout.places:
            offer = offer.without_places()
        return offer.bare() if offer.values is None and offer.places is None else offer

    def ranks_and_scores(
        self, subgroups: Sequence[Subgroup], answers: Mapping[int, Labels]
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The `answers` of some subgroups, by their numbers, on the lines of the offer. The other lines have NaN.

        The scores are None if no subgroup has any.
        """
        ranks = {index: (labels.ranks, labels.names) for index, labels in answers.items()}
        scores = {
            index: (labels.scores, labels.names) for index, labels in answers.items() if labels.scores is not None
        }
        return self._on_offer(subgroups, ranks), self._on_offer(subgroups, scores) if scores else None

    def file_positions(self, subgroups: Sequence[Subgroup]) -> np.ndarray:
        """For each line of the offer, the position of its line in a long file, from 0. It is -1 if there is none."""
        if self.listing is None or not self.layout.long_key:
            return np.full(self.offer(subgroups).line_count, -1)
        positions = dict.fromkeys(range(len(subgroups)), (self.listing.first_entries(), self.listing.names))
        return self._on_offer(subgroups, positions, -1)

    def _part(self, index: int, subgroup: Subgroup) -> tuple[Offer, np.ndarray | slice | None]:
        """One subgroup's offer, and which of the listing's lines it has in turn. That is None where it offers all."""
        listing, sizes = self.listing, (len(subgroup.labels),)
        if listing is None or listing.is_open or not self.layout.is_listed(self.layout.groups[index]):
            return Offer(sizes, len(self.X)), None
        if subgroup.labels[: len(listing.names)] == listing.names:
            return replace(listing.offer, sizes=sizes), slice(None)
        labels = pd.Index(subgroup.labels).get_indexer(list(listing.names))[listing.offer.labels]
        lines, order = replace(listing.offer.lines, labels=labels).in_order()
        return replace(listing.offer, sizes=sizes, listed=lines), order

    def _on_offer(
        self,
        subgroups: Sequence[Subgroup],
        read: Mapping[int, tuple[np.ndarray, tuple[str, ...]]],
        fill: float = np.nan,
    ) -> np.ndarray:
        """One array from the values of some subgroups. Each comes with the labels that it was read with."""
        parts = []
        for index, subgroup in enumerate(subgroups):
            offer, order = self._part(index, subgroup)
            if index not in read:
                parts.append(np.full(offer.line_count, fill))
                continue
            values, names = read[index]
            if order is not None:
                values = values[order]
            elif not subgroup.levels and names != subgroup.labels:
                table = pd.DataFrame(values.reshape(len(offer), -1), columns=names)
                values = table.reindex(columns=subgroup.labels, fill_value=fill).to_numpy().flatten()
            parts.append(values)
        return parts[0] if len(parts) == 1 else self.offer(subgroups).interleaved(parts)


def _side_by_side(parts: Sequence[Offer]) -> Lines | None:
    """The lines of several subgroups' offers together."""
    if all(part.listed is None for part in parts):
        return None
    if len(parts) == 1:
        return parts[0].listed
    starts = np.cumsum([0, *(part.sizes[0] for part in parts[:-1])])
    shifted = [replace(part.lines, labels=part.labels + start) for part, start in zip(parts, starts, strict=True)]
    return joined_lines(shifted).in_order()[0]
