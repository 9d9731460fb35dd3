"""A job: one model fitted on one split, and its predictions for the test rows. It is all that a worker does."""

import base64
import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.metrics import calibration, calibration_sums, evaluate_subgroups
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.learners import Learner, piece_of
from sgpnn_cli.training.out_of_fold import held_out_predictions
from sgpnn_cli.training.splits import Split, groups_of

# JSON data. A failed job has `cause` alone. A finished one has its times and, if it belongs to a search, `scores` for
# each subgroup. A final fit has `predicted` for each piece instead, and `calibration` for each subgroup and `curve`.
Outcome = dict[str, Any]

FEW_LABELS = 50  # with more, pair probabilities cost so much that they are scored only if the spec asks
_PAIR_CELLS = 1 << 24  # pair probabilities that are asked for at a time
_PREPARED: WeakKeyDictionary[Dataset, dict[bool, Dataset]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Job:
    """`pieces` names the data by content: each is a dataset's digest, and one of its subgroups or None for all."""

    pieces: tuple[tuple[str, int | None], ...]
    split: Split
    learner: Learner
    curves: bool = False
    calibrate: bool = False


def packed(ranks: np.ndarray) -> str:
    """Predicted ranks or levels as short text. Their low bytes come first, since the high ones are mostly 0."""
    planes = np.ascontiguousarray(ranks, "<u4").view(np.uint8).reshape(-1, 4).T
    return base64.b64encode(zlib.compress(planes.tobytes(), 1)).decode()


def unpacked(text: str, labels: int) -> np.ndarray:
    planes = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8).reshape(4, -1)
    return np.ascontiguousarray(planes.T).view("<u4").reshape(-1, labels).astype(np.int32)


def _prepared(dataset: Dataset, keep_names: bool) -> Dataset:
    """The dataset as jobs use it. It gets the groups of the splits, so that inner folds follow the same protocol.

    Purely numeric features become an array where no name is needed: pandas would double a small job's time.
    """
    forms = _PREPARED.setdefault(dataset, {})
    if keep_names not in forms:
        groups = groups_of(dataset)
        numeric = dataset.X.shape[1] > 0 and all(dtype.kind == "f" for dtype in dataset.X.dtypes)
        X = np.ascontiguousarray(dataset.X) if numeric and not (keep_names or dataset.line_features) else dataset.X
        alone = dataset.groups is None and not dataset.published and groups.max() + 1 == len(groups)
        forms[keep_names] = replace(dataset, X=X, groups=None if alone else groups)
    return forms[keep_names]


def run_job(job: Job, datasets: Mapping[str, Dataset], clock: Callable[[], float] = time.process_time) -> Outcome:
    from sgpnn_cli.compiled import compile_clock

    trains, tests = [], []
    for digest, subgroup in job.pieces:
        train, test = job.split.apply(_prepared(datasets[digest], job.learner.foreign))
        trains.append(piece_of(train, subgroup))
        tests.append(piece_of(test, subgroup))
    if job.split.inner and not all(map(len, trains + tests)):  # a search on fewer rows than it has folds
        return {"scores": [], "fit_seconds": 0.0, "predict_seconds": 0.0}
    with compile_clock() as compiling:
        model, predictions, seconds = held_out_predictions(
            job.learner, trains, tests, job.split.model_seed(), lambda: clock() - compiling.cpu_seconds
        )
    outcome: Outcome = {"fit_seconds": max(seconds[0], 0), "predict_seconds": max(seconds[1], 0)}
    if job.split.inner:
        outcome["scores"] = [
            result
            for test, predicted in zip(tests, predictions, strict=True)
            for result in evaluate_subgroups(test.ranks, predicted, test.sizes, None, test.weights, ["tau_x"])
        ]
        return outcome
    outcome["predicted"] = list(map(packed, predictions))
    if job.calibrate and len(tests) == 1 and hasattr(model, "predict_pairwise"):
        outcome["calibration"] = _calibration(model, tests[0])
    if job.curves and hasattr(model, "learning_curve_"):
        outcome["curve"] = {"epochs": model.curve_epochs_.tolist(), "rho": model.learning_curve_.T.tolist()}
    return outcome


def _calibration(model: Any, test: Dataset) -> list[dict[str, float]]:
    """`brier` and `ece` for each subgroup. Pair probabilities are too many to keep, so the job scores them."""
    sums: list[Any] = [0.0] * len(test.sizes)
    step = max(1, _PAIR_CELLS // sum(test.sizes) ** 2)
    for start in range(0, len(test), step):
        rows = test.take(np.arange(start, min(start + step, len(test))))
        pairwise = model.predict_pairwise(rows.X)
        for i, at in enumerate(slices(test.sizes)):
            if test.sizes[i] > 1:
                own = pairwise[i] if isinstance(pairwise, list) else np.asarray(pairwise)[:, at, at]
                sums[i] = sums[i] + calibration_sums(rows.ranks[:, at], own, rows.weights)
    return [calibration(found) if size > 1 else {} for found, size in zip(sums, test.sizes, strict=True)]
