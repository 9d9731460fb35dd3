"""What a model file keeps of its training file's layout, so that `predict` reads new files in the same way.

It holds names and settings, and never the values of a row.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, get_args

Form = Literal["ranks", "scores", "costs", "ordering", "ordinal", "best"]
FORMS: tuple[Form, ...] = get_args(Form)
NUMBER_FORMS = ("ranks", "scores", "costs")

VERSION = 2


@dataclass
class GroupRecipe:
    """The columns that hold one subgroup. Picks have the best's column, and perhaps the worst's."""

    form: Form
    columns: list[str]
    labels: list[str] = field(default_factory=list)  # of each column, where they are not called after the columns


@dataclass
class JoinRecipe:
    """A sheet's file name, the data's column that it matches, its own name for that, and each feature's column."""

    file: str
    key: str
    heading: str = ""
    columns: dict[str, str] = field(default_factory=dict)


@dataclass
class Recipe:
    """Stored without its defaults, so a field may be added but a default never changed."""

    version: int = 1
    groups: list[GroupRecipe] = field(default_factory=list)
    id: list[str] = field(default_factory=list)
    weight: list[str] = field(default_factory=list)
    fold: list[str] = field(default_factory=list)
    long_key: list[str] = field(default_factory=list)
    long_label: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    pick_by: str | None = None
    aggregate: bool = False
    zero: str | None = None
    no_answer: list[str] = field(default_factory=list)
    last: list[str] = field(default_factory=list)
    top_k: bool = False
    keep_case: bool = False
    parentheses: str | None = None
    kinds: dict[str, str] = field(default_factory=dict)  # yes/no or date, of columns that a model sees as numbers
    units: dict[str, str] = field(default_factory=dict)
    joins: list[JoinRecipe] = field(default_factory=list)
    molecules: dict[str, list[str]] = field(default_factory=dict)  # each column's descriptors
    lines: dict[str, list[str]] = field(default_factory=dict)  # each line feature's categories; none for a number
    notes: list[str] = field(default_factory=list)

    def text_columns(self) -> list[str]:
        """The columns whose cells are names even if they look like numbers."""
        named = [column for group in self.groups if group.form not in NUMBER_FORMS for column in group.columns]
        keys = [join.key for join in self.joins]
        return [*named, *self.id, *self.long_key, *self.long_label, *self.shown, *keys, *self.molecules]

    def to_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda items: {name: value for name, value in items if value})

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Recipe":
        """Raises `TypeError` if the fields are not a recipe's."""
        recipe = cls(**fields)
        for name, default in vars(cls()).items():
            if not isinstance(getattr(recipe, name), str | None if default is None else type(default)):
                raise TypeError(name)
        recipe.groups = [GroupRecipe(**group) for group in fields.get("groups", ())]
        recipe.joins = [JoinRecipe(**join) for join in fields.get("joins", ())]
        recipe.notes = []
        return recipe
