"""A method fitted on a whole dataset, with the names that `predict` needs, and its file."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from sgpnn_cli.errors import InputError, for_caller
from sgpnn_cli.models import saving
from sgpnn_cli.models.contract import State
from sgpnn_cli.models.fitted import Fitted
from sgpnn_cli.models.registry import METHODS, state_class
from sgpnn_cli.reading.dataset import Dataset, Subgroup
from sgpnn_cli.tables.schema import Field, Schema
from sgpnn_cli.training.predictions import Predictions, Source

if TYPE_CHECKING:
    from sgpnn_cli.training.holdout import HeldOut


@dataclass(eq=False, repr=False)
class TrainedModel:
    """A model as `train` and `load_model` return it.

    Attributes
    ----------
    method : the method's name.
    params : its parameters that differ from the defaults.
    schema : the features, with their kinds, units and categories.
    subgroups : the name and the labels of each ranking or ordinal target.
    scored : for each subgroup, whether the training data had scores or costs.
    recipe : how the training file was read.
    parts : the fitted method: once for all subgroups, or once for each.
    held_out : after `train(..., check=True)`, each subgroup's score on held-out rows. It is not saved.
    """

    method: str
    params: dict[str, Any]
    schema: Schema
    subgroups: tuple[Subgroup, ...]
    scored: list[bool]
    recipe: dict[str, Any]
    parts: list[Fitted]

    def __post_init__(self) -> None:
        self.held_out: list[HeldOut] = []
        self.schema = _as_written(self.schema, self.recipe)
        for part in self.parts:
            part.schema = _as_written(part.schema, self.recipe)

    def __repr__(self) -> str:
        labels = sum(len(group.labels) for group in self.subgroups)
        return f"<TrainedModel {self.method}: {len(self.schema.fields):,} features, {labels:,} labels>"

    def predict(
        self,
        rows: Source,
        confidence: bool = False,
        top: int | None = None,
        *,
        join: Source | Sequence[Source] = (),
        **written: Any,
    ) -> pd.DataFrame:
        """The table that `sgpnn predict` writes: ids, a rank per label, and each ordering as text.

        New categories, rows outside the training data, and labels that training never ranked each give a warning.

        Parameters
        ----------
        rows : a path, a data frame or a dataset. Columns are matched by name, and others are ignored. The table keeps
            the index of a DataFrame, unless that is in long form.
        confidence : add the tau that the model expects for each row.
        top : in place of the ranks, this many labels to try first, each with its chance of being best and
            its expected score.
        join : sheets with more features, as in training.
        written : `sheet`, `encoding`, `decimal`, `dates` or `parentheses`, where the file leaves them open.

        Examples
        --------
        >>> from sgpnn_cli import load_dataset, train
        >>> iris = load_dataset("iris")
        >>> train(iris, "rpc").predict(iris.X.head(1))
           L1  L2  L3       ranking
        0   1   2   3  L1 > L2 > L3
        """
        rows = rows.X if isinstance(rows, Dataset) else rows
        predictions = Predictions(self, confidence, top)
        table = pd.concat(predictions.tables(rows, written, join), ignore_index=True)
        if isinstance(rows, pd.DataFrame) and len(rows) == len(table) and not self.recipe.get("long_key"):
            table.index = rows.index
        for caution in predictions.cautions():
            warnings.warn(for_caller(caution), stacklevel=2)
        return table

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, whole or not at all. It holds data alone, and no pickle."""
        if self.method not in METHODS:
            raise InputError(f"A model file holds only sgpnn's own methods, not {self.method}. Use pickle for it.")
        saving.save(Path(path), self)


def _as_written(schema: Schema, recipe: dict[str, Any]) -> Schema:
    return schema.as_written(recipe.get("kinds", {}), recipe.get("units", {}), recipe.get("keep_case", False))


def load_model(path: str | PathLike[str]) -> TrainedModel:
    """Open a model file of this or any earlier release. No code in the file is run.

    Examples
    --------
    >>> from sgpnn_cli import load_model, train
    >>> train("iris", "rpc").save("iris.model")
    >>> load_model("iris.model")
    <TrainedModel rpc: 4 features, 3 labels>
    """
    with saving.opened(Path(path)) as archive:
        if archive.manifest["format"] == 1:
            return _from_format1(archive)
        stored = archive.manifest["model"]
        if stored["method"] not in METHODS:
            raise InputError(f"{path} holds the method '{stored['method']}', which this sgpnn lacks. Upgrade.")
        if archive.manifest["format"] == 2:
            from sgpnn_cli.models.format2.core import migrate

            stored = migrate(stored, archive)
        return archive.decode(stored, TrainedModel, {State: state_class(stored["method"])})


def _from_format1(archive: saving.Archive) -> TrainedModel:
    from sgpnn_cli.models.format1.core import migrate, plain

    old = plain(archive.manifest["content"], archive)
    parts = [migrate(old["method"], estimator) for estimator in old["estimators"]]
    fields: dict[str, Field] = {own.name: own for part in parts for own in part.schema.fields}
    subgroups = tuple(map(Subgroup.from_json, old["subgroups"]))
    schema = Schema([fields[name] for name in old["features"]])
    return TrainedModel(old["method"], {}, schema, subgroups, [False] * len(subgroups), old["recipe"], parts)
