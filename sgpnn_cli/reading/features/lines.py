"""Features of a row and a label together, such as a price."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.features.fields import fit_field, refuse_addresses
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.features import Values
from sgpnn_cli.tables.field import Field
from sgpnn_cli.tables.limits import check_limit

MAX_LINE_CATEGORIES = 100


@dataclass(frozen=True)
class LineFeature:
    """A line feature, read from one column of long form, or from a column for each slot. That of `--none` has none."""

    name: str
    columns: Sequence[str] = ()
    kind: str = "yes/no"
    unit: str = ""
    categories: Sequence[str] = ()

    @classmethod
    def fit(cls, name: str, column: Column, roles: Roles) -> "LineFeature":
        """`column` has a cell for each entry."""
        names = roles.line_features[name]
        column = replace(column, name=next(filter(None, names)))  # under a name that --categorical can have
        if not column.is_filled.any():
            raise InputError(f"{column.where} is empty, so it cannot be one of the --line-features.")
        feature = fit_field(name, column, roles)
        refuse_addresses(feature.categories, column, roles)
        check_limit(len(feature.categories), MAX_LINE_CATEGORIES, column.where, "categories for --line-features")
        return cls(name, names, feature.kind, feature.unit or "", feature.categories)

    def transform(self, column: Column) -> Values:
        return Field(self.name, self.kind, self.unit, list(self.categories)).read(column)

    def wide_names(self, labels: Sequence[str]) -> list[str]:
        """The columns that `Dataset.wide` makes of it."""
        features = [f"{self.name}={category}" for category in self.categories] or [self.name]
        return [f"{feature}.{label}" for feature in features for label in labels]
