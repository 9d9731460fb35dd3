"""What a trained model holds. Prediction reads this, and `TrainedModel` adds the methods that users call."""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any

from sgpnn_cli.models.fitted import Fitted
from sgpnn_cli.models.schema import Schema
from sgpnn_cli.reading.dataset import Subgroup
from sgpnn_cli.reading.expected import Expected
from sgpnn_cli.stored.recipes import recipe_of
from sgpnn_cli.training.held_out_scores import HeldOut


@dataclass(eq=False, repr=False)
class ModelContents:
    """The fields of a model file. `TrainedModel` describes them."""

    method: str
    params: dict[str, Any]
    schema: Schema
    subgroups: tuple[Subgroup, ...]
    scored: list[bool]
    recipe: dict[str, Any]
    parts: list[Fitted]
    pick_one: list[bool] = field(default_factory=list)
    held_out: list[HeldOut] = field(default_factory=list)
    one_row_per_id: bool = True
    has_repeats: bool = False

    def __post_init__(self) -> None:
        self.pick_one = self.pick_one or [False] * len(self.subgroups)
        self.schema = _as_written(self.schema, self.recipe)
        for part in self.parts:
            part.schema = _as_written(part.schema, self.recipe)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(group.labels) for group in self.subgroups)

    @property
    def nameless(self) -> bool:
        return any(group.nameless for group in self.subgroups)

    @property
    def has_results(self) -> list[bool]:
        """For each subgroup, whether its scores are measured results, such as yields, and do not just mark a pick."""
        return [scored and not picks for scored, picks in zip(self.scored, self.pick_one, strict=True)]

    @property
    def half_life(self) -> float | None:
        return next((part.recency.half_life for part in self.parts if part.recency), None)

    @property
    def forgets(self) -> bool:
        """Whether older rows count less."""
        return self.half_life not in (None, inf)

    @cached_property
    def expected(self) -> Expected:
        """What the reader of new rows needs. It caches what it derives, so a model keeps one."""
        return Expected(self.schema.fields, self.subgroups, recipe_of(self.recipe))


def _as_written(schema: Schema, recipe: dict[str, Any]) -> Schema:
    """The schema with the kinds and units that the training file showed, so that new cells are read alike."""
    return schema.as_written(recipe.get("kinds", {}), recipe.get("units", {}), recipe.get("keep_case", False))
