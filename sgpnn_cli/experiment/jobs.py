"""A job: one model fitted on one split, and its predictions for the test rows. It is all that a worker does."""

import base64
import time
import zlib
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sgpnn_cli.models.contract import Output
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.metrics import calibration, calibration_sums, log_losses, weighted_mean
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.learners import Learner, gives
from sgpnn_cli.training.out_of_fold import Fold, fit_split
from sgpnn_cli.training.splits import Split

# JSON data. A failed job has `cause` alone. A finished one has its times and `predicted` for each subgroup, and may
# have `probability_scores` for each and a `curve`. Nothing is predicted where a side of the split has no row.
Outcome = dict[str, Any]

_BATCH_CELLS = 1 << 24  # probabilities that are asked for at a time
_AS_ARRAY: WeakKeyDictionary[Dataset, Dataset] = WeakKeyDictionary()


@dataclass(frozen=True)
class Job:
    """`pieces` names the data by content: each is a dataset's digest, and one of its subgroups or None for all.

    With `curves`, a network's learning curve is kept. `probabilities` are scored where the method gives them.
    """

    pieces: tuple[tuple[str, int | None], ...]
    split: Split
    learner: Learner
    curves: bool = False
    probabilities: tuple[Output, ...] = ()


def run_job(job: Job, datasets: Mapping[str, Dataset], clock: Callable[[], float] = time.process_time) -> Outcome:
    from sgpnn_cli.compiled import compile_clock

    pieces = [(_quick_to_split(datasets[digest], job.learner), subgroup) for digest, subgroup in job.pieces]
    with compile_clock() as compiling:
        started = clock()
        folds = fit_split(job.learner, pieces, job.split)
        fitted = clock() - compiling.cpu_seconds
        predictions = [fold.ranks() for fold in folds]
        predicted = clock() - compiling.cpu_seconds
    outcome: Outcome = {"fit_seconds": max(fitted - started, 0), "predict_seconds": max(predicted - fitted, 0)}
    outcome["predicted"] = [
        packed(fold.test.offer.of_subgroups(ranks, subgroup))
        for fold, ranks in zip(folds, predictions, strict=True)
        for subgroup in range(len(fold.test.sizes))
    ]
    if folds:
        model = folds[0].model
        if wanted := {output for output in job.probabilities if gives(model, output)}:
            outcome["probability_scores"] = [scores for fold in folds for scores in _probability_scores(fold, wanted)]
        if job.curves and hasattr(model, "learning_curve_"):
            outcome["curve"] = {"epochs": model.curve_epochs_.tolist(), "rho": model.learning_curve_.T.tolist()}
    return outcome


def packed(ranks: np.ndarray) -> str:
    """The lines' ranks or levels as short text. Their low bytes come first, since the high ones are mostly 0."""
    planes = np.ascontiguousarray(ranks, "<u4").view(np.uint8).reshape(-1, 4).T
    return base64.b64encode(zlib.compress(planes.tobytes(), 1)).decode()


def unpacked(text: str) -> np.ndarray:
    planes = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8).reshape(4, -1)
    return np.ascontiguousarray(planes.T).view("<u4").ravel().astype(np.int32)


def _quick_to_split(data: Dataset, learner: Learner) -> Dataset:
    """The data with its features as an array, where they are all numbers and no name is needed.

    pandas would double a small job's time.
    """
    if learner.foreign:
        return data
    if data not in _AS_ARRAY:
        are_numbers = data.X.shape[1] > 0 and all(dtype.kind == "f" for dtype in data.X.dtypes)
        needs_names = data.lines is not None or data.line_features or data.time_column
        _AS_ARRAY[data] = replace(data, X=np.ascontiguousarray(data.X) if are_numbers and not needs_names else data.X)
    return _AS_ARRAY[data]


def _probability_scores(fold: Fold, wanted: Set[Output]) -> list[dict[str, float]]:
    """`brier`, `ece` and `log_loss` for each subgroup. Probabilities are too many to keep, so the job scores them."""
    test = fold.test
    rankings = [index for index, size in enumerate(test.sizes) if size > 1]
    pair_sums: dict[int, Any] = {}
    losses = np.full((len(test.sizes), len(test)), np.nan)
    cells_per_row = sum(test.sizes) ** 2 if "pairwise" in wanted else test.offer.line_count // len(test)
    for block in row_blocks(len(test), cells_per_row, _BATCH_CELLS):
        rows = test.take(np.arange(block.start, block.stop))
        prediction, offer = replace(fold, test=rows).predict(wanted), rows.offer
        for index in rankings:
            if (pairwise := prediction.pairwise) is not None:
                labels = offer.labels_of(index)
                # A user's estimator may give a list, with an array for each subgroup.
                chances = pairwise[index] if isinstance(pairwise, list) else np.asarray(pairwise)[:, labels, labels]
                sums = calibration_sums(rows.ranks[:, labels], chances, rows.weights)
                pair_sums[index] = pair_sums.get(index, 0) + sums
            if prediction.first is not None:
                truth, first = offer.of_subgroups(rows.line_ranks, index), offer.of_subgroups(prediction.first, index)
                losses[index, block] = log_losses(truth, first, offer.subgroups(index))
    scores = [calibration(pair_sums[index]) if index in pair_sums else {} for index in range(len(test.sizes))]
    for of_subgroup, row_losses in zip(scores, losses, strict=True):
        if not np.isnan(row_losses).all():
            of_subgroup["log_loss"] = weighted_mean(row_losses, test.weights)
    return scores
