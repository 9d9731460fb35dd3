"""A model's predictions for new rows: the table, what to beware of, and the score where the rows have true labels."""

from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args, get_type_hints

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.prepared import prepared_table
from sgpnn_cli.errors import InputError, counted, listed, suggest
from sgpnn_cli.models.contract import Output
from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.metrics import evaluate, pooled
from sgpnn_cli.reading.dataset import label_columns
from sgpnn_cli.reading.new_rows import Expected, NewRows, open_new_file
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.training.predicted_table import predicted_table

if TYPE_CHECKING:
    from sgpnn_cli.training.trained import TrainedModel

Source = Any  # a path or a data frame

_SHOWN = ("tau", "rho", "top1", "regret", "accuracy", "mae")  # means over rows, so blocks can be pooled
_BLOCK_CELLS = 1 << 21  # rows × labels that are held at a time


class Predictions:
    """One pass over a file or a data frame. `cautions` and `scores` speak of the tables that were made."""

    def __init__(self, model: "TrainedModel", confidence: bool, top: int | None) -> None:
        if top is not None and (not isinstance(top, int | np.integer) or top < 1):
            raise InputError(f"--top must be a whole number from 1, not {top!r}.")
        if top and all(group.levels for group in model.subgroups):
            raise InputError("--top needs a ranking, but this model predicts only ordinal targets.")
        self._model, self._top = model, top
        self._wanted: set[Output] = {"costs"}
        if confidence:
            self._wanted.add("confidence")
        if top:
            self._wanted.update(("first", "scores") if any(model.scored) else ("first",))
        self._columns = slices([len(group.labels) for group in model.subgroups])
        self._unseen: Counter[str] = Counter()
        self._outside: Counter[str] = Counter()
        self._outside_rows = 0
        self._results: list[list[dict[str, float]]] = [[] for _ in model.subgroups]
        self._unscored: Mapping[int, str] = {}
        self._notes: list[str] = []

    def tables(self, source: Source, written: dict[str, Any], join: Source = ()) -> Generator[pd.DataFrame, None, None]:
        """The table in blocks of rows, so that memory does not grow with the file."""
        model = self._model
        sheets = join if isinstance(join, list | tuple) else [join]
        expected = Expected(model.schema, model.subgroups, model.recipe)
        prepared = prepared_table(Path(source)) if isinstance(source, str | PathLike) else None
        with open_new_file(source, _dialect(written), expected, sheets, prepared) as file:
            for rows in file:
                yield from self._block(rows)
            self._unscored, self._notes = file.unscored, file.notes

    def cautions(self) -> list[str]:
        model, lines = self._model, list(self._notes)
        lines += [
            f"{feature}: {counted(count, 'row')} with a category that training did not see, taken as empty."
            for feature, count in self._unseen.items()
        ]
        if self._outside_rows:
            columns = listed([f"{feature} ({count:,})" for feature, count in self._outside.most_common()])
            emptied = " Their confidence, chances and expected scores are left empty." * (len(self._wanted) > 1)
            lines.append(
                f"{counted(self._outside_rows, 'row')} outside the training data, in {columns}. "
                f"The model has learnt nothing about such values.{emptied}"
            )
        names, own = label_columns(model.subgroups), slices([sum(part.sizes) for part in model.parts])
        if unranked := [names[at][i] for part, at in zip(model.parts, own, strict=True) for i in part.unranked]:
            lines.append(f"No training row ranked {listed(unranked)}, so no data of their own supports their places.")
        return lines

    def scores(self) -> list[str]:
        """A line for each subgroup whose true labels the rows had."""
        lines = []
        for index, group in enumerate(self._model.subgroups):
            results = [result for result in self._results[index] if result["n_scored"]]
            if index in self._unscored:
                lines.append(f"{group.name}: not scored. {self._unscored[index]}")
            elif results:
                metrics = [metric for metric in _SHOWN if all(metric in result for result in results)]
                figures = ", ".join(f"{metric} {pooled(results, metric):.3f}" for metric in metrics)
                count = int(sum(result["n_scored"] for result in results))
                lines.append(f"{group.name}: {figures}, on {counted(count, 'row')} with true labels.")
        return lines

    def _block(self, rows: NewRows) -> Iterator[pd.DataFrame]:
        step = max(1, _BLOCK_CELLS // self._columns[-1].stop)
        for start in range(0, len(rows.X), step):
            own = slice(start, start + step)
            prediction = self._predict(rows.X.iloc[own])
            assert prediction.ranks is not None
            for index, truth in rows.truth.items():
                scores, weights = (None if a is None else a[own] for a in (truth.scores, rows.weights))
                predicted = prediction.ranks[:, self._columns[index]]
                self._results[index].append(evaluate(truth.ranks[own], predicted, scores, weights, _SHOWN))
            echo = {name: cells[own] for name, cells in rows.echo.items()}
            yield predicted_table(self._model.subgroups, self._model.scored, echo, prediction, self._top)

    def _predict(self, X: pd.DataFrame) -> Prediction:
        """All parts side by side. Rows outside the training data get no figure."""
        parts = [part.predict(X, self._wanted, judge=True) for part in self._model.parts]
        figures = ("confidence", "first", "scores")
        result = Prediction(**{name: _joined([getattr(part, name) for part in parts]) for name in ("ranks", *figures)})
        if "confidence" in self._wanted and result.confidence is None:
            raise InputError(f"--confidence needs an sgpnn-plus model, but this one is {self._model.method}.")
        self._unseen.update({name: count for part in parts for name, count in part.unseen.items()})
        if outside := {name: rows for part in parts for name, rows in part.outside.items()}:
            far = np.any(list(outside.values()), axis=0)
            self._outside.update({name: int(rows.sum()) for name, rows in outside.items()})
            self._outside_rows += int(far.sum())
            for name in figures:
                if (values := getattr(result, name)) is not None:
                    values[far] = np.nan
        return result


def _dialect(written: dict[str, Any]) -> Dialect:
    hints = get_type_hints(Dialect)
    for key, value in written.items():
        if key not in hints:
            raise InputError(f"predict has no keyword '{key}'. {suggest(key, hints)}")
        choices = get_args(get_args(hints[key])[0])
        if value is not None and not (value in choices if choices else isinstance(value, str)):
            raise InputError(f"--{key} must be {' or '.join(choices) or 'text'}, not {value!r}.")
    return Dialect(**written)


def _joined(blocks: Sequence[Any]) -> Any:
    return None if any(block is None for block in blocks) else np.hstack(blocks)
