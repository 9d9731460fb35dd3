"""What a model or prepared data keeps of its file, so that `predict` reads new files in the same way.

It holds names and settings, and never the values of a row.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.features.joins import Join
from sgpnn_cli.reading.features.lines import LineFeature
from sgpnn_cli.reading.features.molecules import Molecules
from sgpnn_cli.reading.layout import GroupColumns, Layout

VERSION = 3


@dataclass(frozen=True)
class Recipe:
    """The layout, and the fitted steps that make features.

    It is stored as flat JSON without its empty values, so a new field must have an empty default.

    Attributes
    ----------
    kinds : `yes/no` or `date`, for the features that a model sees as numbers.
    units : the unit of each feature that had one.
    rdkit : the version that computed any descriptors.
    """

    layout: Layout
    joins: Sequence[Join] = ()
    molecules: Sequence[Molecules] = ()
    lines: Sequence[LineFeature] = ()
    kinds: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    rdkit: str = ""

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self, dict_factory=lambda items: {name: value for name, value in items if value})
        return {"version": VERSION, **stored.pop("layout", {}), **stored}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Recipe":
        """The recipe of any format. Catalogue data has an empty one."""
        try:
            values = _migrated(dict(stored))
            joins = [Join(**join) for join in values.pop("joins", ())]
            molecules = [Molecules(**step) for step in values.pop("molecules", ())]
            lines = [LineFeature(**step) for step in values.pop("lines", ())]
            kinds, units = dict(values.pop("kinds", {})), dict(values.pop("units", {}))
            rdkit = values.pop("rdkit", "")
            groups = [GroupColumns(**group) for group in values.pop("groups", ())]
            layout = Layout(groups, **values)
            layout.text_columns()  # fails unless the columns are lists
        except (TypeError, ValueError, AttributeError):
            raise InputError("The model's record of its training file is damaged. Train it again.") from None
        return cls(layout, joins, molecules, lines, kinds, units, rdkit)


def _migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored recipe in today's fields, with what its release took for granted spelt out."""
    version = stored.pop("version", 1 if stored else VERSION)
    if version == 1:
        stored.setdefault("parentheses", "negative")
    if version <= 2:
        stored.pop("notes", None)
        kinds, units = stored.get("kinds", {}), stored.get("units", {})
        stored["molecules"] = [
            {"name": name, "descriptors": descriptors, "one_tautomer": False}
            for name, descriptors in stored.get("molecules", {}).items()
        ]
        stored["lines"] = [
            {
                "name": name,
                "columns": [name],
                "kind": "category" if categories else kinds.get(name, "number"),
                "unit": units.get(name, ""),
                "categories": categories,
            }
            for name, categories in stored.get("lines", {}).items()
        ]
    return stored
