"""A method fitted on a whole dataset, with the names that `predict` needs."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli import __version__
from sgpnn_cli.datasets.dataset import Dataset, Subgroup, feature_kinds
from sgpnn_cli.errors import InputError
from sgpnn_cli.experiment.learners import Learner, piece_of
from sgpnn_cli.models import saving
from sgpnn_cli.rankings.forms import ranked_count

_BATCH_CELLS = 1 << 23  # encoded features that are held at a time


@dataclass(frozen=True)
class TrainedModel:
    """One estimator per part of the data, in the order of the subgroups. Each takes its features by name."""

    method: str
    features: dict[str, str]
    subgroups: tuple[Subgroup, ...]
    recipe: dict[str, Any]
    estimators: list[Any]

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Ranks, with the subgroups side by side. An ordinal target gets the number of its level, from 1."""
        return np.block([[estimator.predict(rows) for estimator in self.estimators] for rows in self._batches(X)])

    def expected_tau(self, X: pd.DataFrame) -> np.ndarray:
        """Rows × subgroups: the tau that the model expects of its own prediction."""
        if not hasattr(self.estimators[0], "expected_tau"):
            raise InputError(f"--confidence needs an sgpnn-plus model, but this one is {self.method}.")
        return np.block([[estimator.expected_tau(rows) for estimator in self.estimators] for rows in self._batches(X)])

    def _batches(self, X: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """A short cell can stand for thousands of inputs, one for each category."""
        step = max(1, _BATCH_CELLS // max(1, *(estimator.fitted_.encoder.width for estimator in self.estimators)))
        return (X.iloc[start : start + step] for start in range(0, len(X), step))

    def known_categories(self) -> dict[str, Sequence[str] | None]:
        """For each feature, the categories seen in training, or None if it is a number."""
        seen = {
            name: categories
            for columns in (estimator.fitted_.columns for estimator in self.estimators)
            for name, categories in zip(columns.names or [], columns.categories, strict=True)
        }
        return {name: seen.get(name, ()) if kind == "category" else None for name, kind in self.features.items()}

    def unseen(self, X: pd.DataFrame) -> dict[str, int]:
        """For each feature, the rows with a category that training did not see."""
        parts = [estimator.fitted_ for estimator in self.estimators]
        return {name: count for part in parts for name, count in part.unseen(part.read(X)).items()}

    def save(self, path: Path) -> None:
        subgroups = [asdict(group) for group in self.subgroups]
        saving.save(path, vars(self) | {"subgroups": subgroups, "sgpnn": __version__})


def training_rows(source: Dataset) -> Dataset:
    """A file's rows that have labels, in an order that follows from their content alone.

    Long form has no row order, and no line for a row without labels, yet must train the same model as its wide twin.
    """
    if not source.recipe:
        return source
    ranks = pd.DataFrame(np.nan_to_num(source.ranks), source.X.index)  # NaNs may differ in their bits
    content = pd.concat([source.X, ranks], axis=1)
    order = np.argsort(pd.util.hash_pandas_object(content, index=False).to_numpy(), kind="stable")
    return source.take(order[ranked_count(source.ranks)[order] > 0])


def train_model(learner: Learner, sources: Sequence[Dataset], seed: int) -> TrainedModel:
    """Fit on all rows of a dataset, or of the sources of a conjoint one."""
    parts = [[piece_of(sources[i], subgroup) for i, subgroup in part] for part in learner.parts(sources)]
    return TrainedModel(
        learner.name,
        {name: kind for source in sources for name, kind in feature_kinds(source).items()},
        tuple(group for source in sources for group in source.subgroups),
        sources[0].recipe if len(sources) == 1 else {},
        [learner.fit(pieces, seed) for pieces in parts],
    )


def load_model(path: Path) -> TrainedModel:
    """Open a model file."""
    content = saving.load(path)
    try:
        subgroups = tuple(Subgroup.from_json(group) for group in content["subgroups"])
        return TrainedModel(content["method"], content["features"], subgroups, content["recipe"], content["estimators"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: it lacks {error}.") from None
