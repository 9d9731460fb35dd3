"""What a model expects of new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading.dataset import Subgroup, id_column, label_columns
from sgpnn_cli.reading.layout import NUMBER_FORMS, GroupColumns, Layout
from sgpnn_cli.reading.recipe import Recipe
from sgpnn_cli.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class Expected:
    """A model's features, subgroups and stored recipe. It keeps what it derives, so a model should keep one."""

    features: Schema
    subgroups: Sequence[Subgroup]
    stored_recipe: Mapping[str, Any]

    @cached_property
    def recipe(self) -> Recipe:
        """The recipe, with the columns of each of the model's subgroups."""
        recipe = Recipe.from_json(self.stored_recipe)
        layout = recipe.layout
        if len(layout.groups) == len(self.subgroups):
            pairs = zip(layout.groups, self.subgroups, strict=True)
            groups = [_with_all_labels(group, subgroup, layout) for group, subgroup in pairs]
        elif layout.long_key or layout.shown:  # unified data, whose subgroups no column holds
            groups = [GroupColumns("ranks", (), per_shown=True)] * len(self.subgroups)
        else:  # catalogue data and prepared folders have a column of ranks for each label
            names = label_columns(self.subgroups)
            parts = slices([len(subgroup.labels) for subgroup in self.subgroups])
            groups = [
                GroupColumns("ordinal" if subgroup.levels else "ranks", names[part], subgroup.labels)
                for subgroup, part in zip(self.subgroups, parts, strict=True)
            ]
            layout = replace(layout, zero=None)
        return replace(recipe, layout=replace(layout, groups=groups))

    @cached_property
    def listed_labels(self) -> list[str]:
        """The labels of the subgroups whose rows list them."""
        layout = self.recipe.layout
        pairs = zip(layout.groups, self.subgroups, strict=True)
        labels = (label for group, subgroup in pairs if layout.is_listed(group) for label in subgroup.labels)
        return list(dict.fromkeys(labels))

    @cached_property
    def feature_names(self) -> pd.Index:
        return pd.Index(self.features.names, dtype=object)

    @cached_property
    def wide_names(self) -> set[str]:
        """The features that are a line feature of one label, such as `price.bus`. Some methods need these."""
        labels = [label for subgroup in self.subgroups for label in subgroup.labels]
        return {name for step in self.recipe.lines for name in step.wide_names(labels)} & set(self.features.names)

    @cached_property
    def other_names(self) -> list[str]:
        """The columns that could be of use, besides the features."""
        recipe, layout = self.recipe, self.recipe.layout
        sources = [*(step.name for step in recipe.molecules), *(join.key for join in recipe.joins)]
        sources += [column for step in recipe.lines for column in step.columns]
        return list(dict.fromkeys([*sources, *layout.id, *layout.long_key, *layout.weight, *layout.label_columns()]))

    @cached_property
    def is_plain_number(self) -> np.ndarray:
        """For each feature, whether any finite number is a right value for it, and its column has no other part."""
        others = set(self.other_names)
        fields = self.features.fields
        return np.array([f.kind == "number" and f.unit != "%" and f.name not in others for f in fields], bool)

    def in_prepared_data(self) -> "Expected":
        """The same for the table of a prepared folder: a line for each row, plain numbers, and ranks."""
        old = self.recipe.layout
        layout = Layout(id=[id_column(old.id)], weight=old.weight, keep_case=old.keep_case)
        features = replace(self.features, fields=[replace(field, unit="") for field in self.features.fields])
        return Expected(features, self.subgroups, Recipe(layout, lines=self.recipe.lines).to_json())


def _with_all_labels(group: GroupColumns, subgroup: Subgroup, layout: Layout) -> GroupColumns:
    """A label that training knew only by its features had no column there, but may have one in new rows."""
    if group.form not in NUMBER_FORMS or layout.is_listed(group):
        return group
    trained = list(group.labels or group.columns)
    others = sorted(set(subgroup.labels).difference(trained))
    return replace(group, columns=[*group.columns, *others], labels=[*trained, *others], optional=others)
