"""What a model expects of new rows."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading.dataset import Subgroup, free_names, id_column, label_columns
from sgpnn_cli.reading.labels.naming import LabelNames
from sgpnn_cli.reading.layout import NUMBER_FORMS, GroupColumns, Layout
from sgpnn_cli.reading.recipe import Recipe
from sgpnn_cli.tables.field import Field


@dataclass(frozen=True, eq=False)
class Expected:
    """A model's features, subgroups and stored recipe. It keeps what it derives, so a model should keep one."""

    features: Sequence[Field]
    subgroups: Sequence[Subgroup]
    stored: Recipe

    @cached_property
    def layout(self) -> Layout:
        """The layout, with the columns of each of the model's subgroups."""
        layout = self.stored.layout
        if len(layout.groups) == len(self.subgroups):
            pairs = zip(layout.groups, self.subgroups, strict=True)
            return replace(layout, groups=[_with_all_labels(group, subgroup, layout) for group, subgroup in pairs])
        if layout.long_key or layout.slots:  # unified data, whose subgroups no column holds
            return replace(layout, groups=[GroupColumns("ranks", (), per_shown=True)] * len(self.subgroups))
        # Catalogue data and prepared folders have a column of ranks for each label.
        names = free_names(label_columns(self.subgroups), [*self.feature_names, *layout.id])
        parts = slices([len(subgroup.labels) for subgroup in self.subgroups])
        groups = [
            GroupColumns("ordinal" if subgroup.levels else "ranks", names[part], subgroup.labels)
            for subgroup, part in zip(self.subgroups, parts, strict=True)
        ]
        return replace(layout, groups=groups, zero=None)

    @cached_property
    def feature_names(self) -> list[str]:
        return [field.name for field in self.features]

    @cached_property
    def listed_labels(self) -> list[str]:
        """The labels of the subgroups whose rows list them."""
        pairs = zip(self.layout.groups, self.subgroups, strict=True)
        labels = (label for group, subgroup in pairs if self.layout.is_listed(group) for label in subgroup.labels)
        return list(dict.fromkeys(labels))

    @cached_property
    def known_labels(self) -> LabelNames:
        return LabelNames(self.listed_labels, self.layout.keep_case)

    @cached_property
    def wide_names(self) -> set[str]:
        """The features that are a line feature of one label, such as `price.bus`. Some methods need these."""
        labels = [label for subgroup in self.subgroups for label in subgroup.labels]
        return {name for step in self.stored.lines for name in step.wide_names(labels)} & set(self.feature_names)

    @cached_property
    def column_names(self) -> list[str]:
        """All columns that could be of use."""
        layout, stored = self.layout, self.stored
        of_steps = [*stored.sources, *stored.feature_columns, *stored.line_columns]
        return list(dict.fromkeys([*layout.row_columns(), *layout.label_columns(), *of_steps, *self.feature_names]))

    def recipe_for(self, columns: Set[str]) -> Recipe:
        """The recipe for a table with these columns. A feature that has one of its own needs no step to make it."""
        stored = self.stored.with_steps(lambda step: not columns >= set(step.feature_names))
        is_spread = self.wide_names and self.wide_names <= columns and not columns >= set(stored.line_columns)
        lines = () if is_spread else stored.lines
        derived = {name for step in stored.steps for name in step.feature_names}.union(self.wide_names if lines else ())
        fields = [field for field in self.features if field.name not in derived]
        recipe = replace(stored, layout=self.layout, fields=fields, joins=(), lines=lines)
        joins = [join.only(set(recipe.sources).difference(columns)) for join in stored.joins]
        return replace(recipe, joins=[join for join in joins if join.columns])

    def with_layout(self, **changes: Any) -> "Expected":
        return replace(self, stored=replace(self.stored, layout=replace(self.stored.layout, **changes)))

    def with_text_model(self, name: str) -> "Expected":
        """The same with the sentence model in another place."""
        steps = [
            step if step.model in ("", name) else replace(step, model=name, revision="")
            for step in self.stored.embeddings
        ]
        return replace(self, stored=replace(self.stored, embeddings=steps))

    def only(self, features: Set[str]) -> "Expected":
        """The same for a file that gives only some of the features."""
        stored = self.stored.with_steps(lambda step: features >= set(step.feature_names))
        kept = [field for field in self.features if field.name in features]
        return Expected(kept, self.subgroups, stored)

    def features_given_by(self, columns: Set[str]) -> set[str]:
        """The features that these columns give: by themselves, through a joined sheet, or through a step."""
        stored = self.stored
        sources = columns | {name for join in stored.joins if join.key in columns for name in join.columns}
        described = {name for step in stored.steps if step.name in sources for name in step.feature_names}
        return set(self.feature_names) & (sources | described)

    def of_people(self, columns: Set[str]) -> "Expected":
        """The same for a table of people with these columns: the features that it gives, the id and the weight."""
        layout, people = self.layout, self.only(self.features_given_by(columns))
        people = replace(people, subgroups=(), stored=replace(people.stored, lines=()))
        no_offer = dict.fromkeys(("groups", "long_key", "long_label", "shown", "alternatives", "available", "time"), ())
        return people.with_layout(id=layout.id or layout.long_key, **no_offer)

    def without_id_in_key(self, columns: Set[str]) -> "Expected":
        """The same for rows that are put to other people, and so need no id in their key."""
        layout = self.layout
        key = [name for name in layout.long_key if name in columns or name not in layout.id]
        return self.with_layout(long_key=key or layout.long_key)

    def in_prepared_data(self) -> "Expected":
        """The same for the table of a prepared folder: a line for each row, plain numbers, and ranks."""
        layout = Layout(id=[id_column(self.layout.id)], weight=self.layout.weight, keep_case=self.layout.keep_case)
        layout = replace(layout, time=self.layout.time, dated=self.layout.dated)
        features = [replace(field, unit="") for field in self.features]
        return Expected(features, self.subgroups, Recipe(layout, lines=self.stored.lines))


def _with_all_labels(group: GroupColumns, subgroup: Subgroup, layout: Layout) -> GroupColumns:
    """A label that training knew only by its features had no column there, but may have one in new rows."""
    if group.form not in NUMBER_FORMS or layout.is_listed(group):
        return group
    trained = list(group.labels or group.columns)
    others = sorted(set(subgroup.labels).difference(trained))
    return replace(group, columns=[*group.columns, *others], labels=[*trained, *others], optional=others)
