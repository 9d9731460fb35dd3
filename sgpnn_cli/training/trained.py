"""A method fitted on a whole dataset, with the names that `predict` needs, and its file."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from sgpnn_cli.errors import InputError, for_caller
from sgpnn_cli.models import saving
from sgpnn_cli.models.registry import METHODS
from sgpnn_cli.models.schema import Schema
from sgpnn_cli.reading.dataset import Dataset, Subgroup
from sgpnn_cli.tables.dialect import Names
from sgpnn_cli.tables.field import Field
from sgpnn_cli.training.contents import ModelContents
from sgpnn_cli.training.predictions import Predictions
from sgpnn_cli.training.request import Request, Source, as_dialect, as_labels, as_sources


@dataclass(eq=False, repr=False)
class TrainedModel(ModelContents):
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
    pick_one : for each subgroup, whether each training row just picked one label.
    held_out : after `train(..., check=True)`, each subgroup's scores on held-out rows.
    one_row_per_id : whether no id had several training rows, so that a score in a history is the id's only one.
    has_repeats : whether some training row offered a label twice.
    half_life : with `time`, the span over which a row's weight halves: days for dates, and perhaps infinite. Else None.
    """

    def __repr__(self) -> str:
        return f"<TrainedModel {self.method}: {len(self.schema.fields):,} features, {sum(self.sizes):,} labels>"

    def predict(
        self,
        rows: Source,
        confidence: bool = False,
        top: int | None = None,
        *,
        long: bool = False,
        labels: str | Sequence[str] | None = None,
        all_labels: bool = False,
        history: Source | Sequence[Source] = (),
        people: Source | None = None,
        weight: str | None = None,
        join: Source | Sequence[Source] = (),
        text_model: str | PathLike[str] | None = None,
        aggregate: str | None = None,
        last: Names | None = None,
        no_answer: Names | None = None,
        **written: Any,
    ) -> pd.DataFrame:
        """The table that `sgpnn predict` writes: ids, a rank per label on offer, and each ordering as text.

        Ids, keys and numbered labels keep their types. New labels and categories, rows outside the training data,
        labels that training never ranked, and ids without a history each give a warning.

        Parameters
        ----------
        rows : a path, a data frame, a dataset, a dict for one row, or a list of dicts. Columns are matched by name,
            and others are ignored. The table keeps the index of a DataFrame, unless either is in long form.
        confidence : add the tau that the model expects for each row.
        top : in place of the ranks, this many labels to try first, each with its chance of being best and
            its expected score.
        long : a line for each row and label on offer, with its rank, its chance and its expected score. It is the
            default if the labels have no names, number over 1,000, or stood twice in a training row.
        labels : only these labels are on offer. By default, those that the rows name are, or else all.
        all_labels : every label is on offer, whatever the rows name.
        history : answers that are already known, in the layout of the training file: one source, or a list of them.
        people : put each row to everybody in this table, with their features, weights and history. The chances are
            then their means, which are market shares. It implies `long`, unless `top` is given.
        weight : the column of `people` that has their weights. By default, that of training, if the table has it.
        join : sheets with more features, as in training.
        text_model : where training's sentence model is now, such as a folder. Another model is refused.
        aggregate, last, no_answer : as in `read`, for a history that needs more of them than training did.
        written : `sheet`, `encoding`, `header_rows`, `decimal`, `dates` or `parentheses`, as the file needs.

        Examples
        --------
        >>> from sgpnn_cli import load_dataset, train
        >>> iris = load_dataset("iris")
        >>> train(iris, "rpc").predict(iris.X.head(1))
           L1  L2  L3       ranking
        0   1   2   3  L1 > L2 > L3
        """
        request = Request(
            confidence=confidence,
            top=top,
            long=long,
            labels=as_labels(labels),
            all_labels=all_labels,
            history=as_sources(history),
            people=people,
            weight=weight,
            join=as_sources(join),
            text_model=text_model,
            aggregate=aggregate,
            last=last,
            no_answer=no_answer,
            dialect=as_dialect(written),
        )
        predictions = Predictions(self, request)
        tables = list(predictions.tables(rows))
        table = tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)
        frame = rows.X if isinstance(rows, Dataset) else rows
        is_long = predictions.is_long or self.recipe.get("long_key")
        if isinstance(frame, pd.DataFrame) and not is_long:
            table.index = frame.index[-len(table) :]  # a title or a second header row may stand above the rows
        if isinstance(frame, pd.DataFrame) and predictions.is_long:
            table = _with_numbered_labels(table, frame, self.expected.layout.long_label)
        for caution in predictions.cautions() + predictions.coverage(only_if_partial=True):
            warnings.warn(for_caller(caution), stacklevel=2)
        return table

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file, whole or not at all. It holds data alone, and no pickle."""
        if self.method not in METHODS:
            raise InputError(f"A model file holds only sgpnn's own methods, not {self.method}. Use pickle for it.")
        saving.save(Path(path), self)


def _with_numbered_labels(table: pd.DataFrame, frame: pd.DataFrame, long_label: Sequence[str]) -> pd.DataFrame:
    """Labels that the frame gave as numbers come back as numbers, so that the two can be merged."""
    if len(long_label) != 1 or long_label[0] not in frame.select_dtypes("number"):
        return table
    numbers = pd.to_numeric(table["label"], errors="coerce")
    return table if numbers.hasnans else table.assign(label=numbers)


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
        if archive.manifest["format"] == 2:
            from sgpnn_cli.stored.format2.core import migrate

            stored = migrate(stored, archive)
        if archive.manifest["format"] <= 3:
            from sgpnn_cli.stored.format3 import core

            stored = core.migrate(stored, archive)
        return archive.decode(stored, TrainedModel)


def _from_format1(archive: saving.Archive) -> TrainedModel:
    from sgpnn_cli.stored.format1.core import migrate, plain

    old = plain(archive.manifest["content"], archive)
    parts = [migrate(old["method"], estimator) for estimator in old["estimators"]]
    fields: dict[str, Field] = {feature.name: feature for part in parts for feature in part.schema.fields}
    subgroups = tuple(map(Subgroup.from_json, old["subgroups"]))
    schema = Schema([fields[name] for name in old["features"]])
    return TrainedModel(old["method"], {}, schema, subgroups, [False] * len(subgroups), old["recipe"], parts)
