"""The rows that a recipe has made of a file: their features, their offer, and on request their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.dataset import Subgroup
from sgpnn_cli.reading.features.lines import make_offer
from sgpnn_cli.reading.labels.listing import Listing
from sgpnn_cli.reading.labels.subgroup import LabelReader, Labels
from sgpnn_cli.reading.layout import GroupColumns, Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.row_identity import read_weights
from sgpnn_cli.tables.features import Values
from sgpnn_cli.tables.table import Columns


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a file.

    Attributes
    ----------
    of_lines, of_rows : the file's columns with a cell for each line, and some with one for each row, such as the ids.
    listing : the labels that the rows list, or None if they list none.
    line_values : each line feature's value for each entry of the listing.
    """

    layout: Layout
    of_lines: Columns
    of_rows: Columns
    X: pd.DataFrame
    listing: Listing | None
    line_values: Mapping[str, Values]

    def answers(self, name: str, group: GroupColumns, known: Sequence[str], notes: Notes) -> Labels:
        """The subgroup `name`. `known` has its labels or levels, if they are not to be taken from the cells."""
        reader = LabelReader(self.of_lines, self.layout, self.listing, bool(self.line_values), notes)
        return reader.read(name, group, known)

    def weights(self) -> np.ndarray | None:
        return next((read_weights(self.of_rows[name]) for name in self.layout.weight if name in self.of_rows), None)

    def offer(self, subgroups: Sequence[Subgroup]) -> Offer:
        return make_offer(subgroups, self.layout, self.listing, self.line_values)
