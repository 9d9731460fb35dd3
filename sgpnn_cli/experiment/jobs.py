"""A job: one model fitted and scored on one split. It is all that a worker does."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.dataset import Dataset
from sgpnn_cli.experiment.learners import Learner, piece_of
from sgpnn_cli.experiment.splits import Split, groups_of
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.metrics import evaluate_subgroups

# JSON data. A finished job has `scores` (per subgroup), its times and `curve`; a failed one has `cause` alone.
Outcome = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """`pieces` names the data by content: each is a dataset's digest, and one of its subgroups or None for all."""

    pieces: tuple[tuple[str, int | None], ...]
    split: Split
    learner: Learner
    curves: bool = False


def bare(dataset: Dataset) -> Dataset:
    """The dataset as jobs use it. Purely numeric features become an array: pandas would double a small job's time."""
    numeric = all(dtype.kind == "f" for dtype in dataset.X.dtypes)
    ids = None if dataset.groups is None else groups_of(dataset)
    return replace(dataset, X=np.ascontiguousarray(dataset.X) if numeric else dataset.X, groups=ids)


def held_out_predictions(
    learner: Learner, trains: list[Dataset], tests: list[Dataset], seed: int, clock: Callable[[], float]
) -> tuple[Any, list[np.ndarray], tuple[float, float]]:
    """Fit on `trains`. Return the model, its predictions for each of `tests`, and the seconds that both took.

    Several pieces are sources of a product. Each held-out row is scored once, beside held-out rows of the others.
    """
    X = tests[0].X
    if len(trains) > 1:
        trains = [replace(piece, X=_prefixed(piece, i)) for i, piece in enumerate(trains)]
        cycle = np.arange(max(map(len, tests)))
        cycled = [_prefixed(piece, i).take(cycle % len(piece)).set_axis(cycle) for i, piece in enumerate(tests)]
        X = pd.concat(cycled, axis=1)
    start = clock()
    model = learner.fit(trains, seed)
    fitted = clock()
    predicted = model.predict(X)
    columns = slices([piece.ranks.shape[1] for piece in tests])
    per_piece = [predicted[: len(piece), at] for piece, at in zip(tests, columns, strict=True)]
    return model, per_piece, (fitted - start, clock() - fitted)


def _prefixed(piece: Dataset, number: int) -> pd.DataFrame:
    """Sources may use the same feature names."""
    return pd.DataFrame(piece.X).add_prefix(f"{number}:")


def run_job(job: Job, datasets: Mapping[str, Dataset], clock: Callable[[], float] = time.process_time) -> Outcome:
    trains, tests = [], []
    for digest, subgroup in job.pieces:
        train, test = job.split.apply(datasets[digest])
        trains.append(piece_of(train, subgroup))
        tests.append(piece_of(test, subgroup))
    if not all(map(len, trains + tests)):  # a search on fewer rows than it has folds
        return {"scores": [], "fit_seconds": 0.0, "predict_seconds": 0.0}
    model, predictions, seconds = held_out_predictions(job.learner, trains, tests, job.split.model_seed(), clock)
    scores = [
        {"n_train": len(train), "n_test": len(test), **result}
        for train, test, predicted in zip(trains, tests, predictions, strict=True)
        for result in evaluate_subgroups(test.ranks, predicted, test.sizes, test.raw_scores)
    ]
    outcome = {"scores": scores, "fit_seconds": seconds[0], "predict_seconds": seconds[1]}
    if job.curves and hasattr(model, "learning_curve_"):
        outcome["curve"] = {"epochs": model.curve_epochs_.tolist(), "rho": model.learning_curve_.T.tolist()}
    return outcome
