"""How a file's columns become rows. Training fits a recipe, which then reads training rows, new rows and histories.

A model and prepared data keep it. It holds names and settings, and never the values of a row.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.reading.features.embeddings import Embedding
from sgpnn_cli.reading.features.joins import Join
from sgpnn_cli.reading.features.lines import LineFeature
from sgpnn_cli.reading.features.molecules import Molecules
from sgpnn_cli.reading.features.sheets import Sheet
from sgpnn_cli.reading.keys import Grouping, read_keys
from sgpnn_cli.reading.labels.entries import read_entries
from sgpnn_cli.reading.labels.listing import Listing, listing_of_choices, read_listing
from sgpnn_cli.reading.labels.naming import LabelNames
from sgpnn_cli.reading.layout import GroupColumns, Layout
from sgpnn_cli.reading.rows import Rows
from sgpnn_cli.tables.field import Field
from sgpnn_cli.tables.table import Columns

VERSION = 4
_STEPS = {
    "joins": Join,
    "molecules": Molecules,
    "lines": LineFeature,
    "embeddings": Embedding,
    "label_embeddings": Embedding,
}


@dataclass(frozen=True)
class Recipe:
    """The layout, and the fitted steps that make features.

    It is stored as flat JSON without its empty values, so a new field must have an empty default.

    Attributes
    ----------
    fields : the rows' features that stand in a column of the data or a sheet. Only their kinds and units are stored.
    rdkit : the version that computed any descriptors.
    label_embeddings : how the labels' texts and vectors were read. New rows need none of them.
    """

    layout: Layout
    fields: Sequence[Field] = ()
    joins: Sequence[Join] = ()
    molecules: Sequence[Molecules] = ()
    lines: Sequence[LineFeature] = ()
    rdkit: str = ""
    embeddings: Sequence[Embedding] = ()
    label_embeddings: Sequence[Embedding] = ()

    @property
    def steps(self) -> list[Molecules | Embedding]:
        """Those that turn one column into many features of the rows."""
        return [*self.molecules, *self.embeddings]

    def with_steps(self, is_kept: Callable[[Molecules | Embedding], bool]) -> "Recipe":
        molecules, embeddings = filter(is_kept, self.molecules), filter(is_kept, self.embeddings)
        return replace(self, molecules=list(molecules), embeddings=list(embeddings))

    @property
    def sources(self) -> list[str]:
        """The columns of the data and of its sheets from which the rows' features come."""
        return [field.name for field in self.fields] + [step.name for step in self.steps]

    @property
    def feature_columns(self) -> list[str]:
        """The data's own columns that those need."""
        joined = {name for join in self.joins for name in join.columns}
        return [name for name in self.sources if name not in joined] + [join.key for join in self.joins]

    @property
    def line_columns(self) -> list[str]:
        """The columns that say what is on offer."""
        of_features = [column for step in self.lines for column in step.columns if column]
        return [*self.layout.long_label, *self.layout.shown, *of_features]

    def transform(self, columns: Columns, sheets: Sequence[Sheet], labels: LabelNames, is_new: bool) -> Rows:
        """The rows that some lines of a file make. There is a sheet for each join.

        `labels` has all that the lines may list, or else nothing. New rows may list others too. They may also lack
        the columns of the offer, and then those of the key, as a dataset's `X` does.
        """
        layout, keys = self.layout, None
        if layout.long_key and columns.keys() >= set(layout.long_key):
            keys = read_keys(columns, layout, [field.name for field in self.fields])
        listing = self._listing(columns, keys, labels, is_new)

        of_rows = {name: columns[name] for name in (*self.feature_columns, *layout.row_columns()) if name in columns}
        if keys:
            of_rows = {name: keys.one_cell_each(column) for name, column in of_rows.items()}
        for join, sheet in zip(self.joins, sheets, strict=True):
            of_rows |= join.transform(of_rows, sheet)
        features = {field.name: field.read(of_rows[field.name]) for field in self.fields}
        for step in self.steps:
            features |= step.transform(of_rows[step.name])

        count = len(keys or next(iter(columns.values())).cells)
        if is_new and features and not any(field.kind == "category" for field in self.fields):
            # pandas takes longer to gather 400 columns than a model takes to predict a row.
            X = pd.DataFrame(np.column_stack(list(features.values())), columns=list(features))
        else:
            X = pd.DataFrame(features, pd.RangeIndex(count), copy=is_new)  # a copy is one block, which predicts sooner
        return Rows(layout, columns, of_rows, X, listing)

    def _listing(self, columns: Columns, keys: Grouping | None, labels: LabelNames, is_new: bool) -> Listing | None:
        layout = self.layout
        for group in layout.groups:
            if group.is_offer and columns.keys() >= set(group.columns):
                return listing_of_choices([columns[name] for name in group.columns], layout, labels, is_new)
        if not self.line_columns or not columns.keys() >= set(self.line_columns):
            return None
        steps = [step for step in self.lines if step.columns]
        entries = read_entries(columns, layout, keys, {step.name: step.columns for step in steps})
        values = {step.name: step.transform(entries.features[step.name]) for step in steps}
        return read_listing(entries, values, layout, labels, is_new)

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self, dict_factory=lambda items: {name: value for name, value in items if value})
        written = [*stored.pop("fields", ()), *stored.get("lines", ())]
        kinds = {each["name"]: each["kind"] for each in written if each["kind"] in ("date", "yes/no")}
        units = {each["name"]: each["unit"] for each in written if "unit" in each}
        return {"version": VERSION, **stored.pop("layout", {}), **stored, "kinds": kinds, "units": units}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Recipe":
        """A recipe of today's version, without its fields. Catalogue data has an empty one."""
        values = {name: value for name, value in stored.items() if name not in ("version", "kinds", "units")}
        steps = {name: [kind(**step) for step in values.pop(name, ())] for name, kind in _STEPS.items()}
        rdkit = values.pop("rdkit", "")
        layout = Layout([GroupColumns(**group) for group in values.pop("groups", ())], **values)
        layout.text_columns()  # fails unless the columns are lists
        return cls(layout, rdkit=rdkit, **steps)
