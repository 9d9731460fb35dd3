"""The metrics of a spec, as functions. Each returns one number: the mean over the rows that it can score.

`truth` holds ranks as rows × labels: 1 is best, equal values tie, and NaN or 0 is unranked. `predicted` holds ranks or
costs, where lower is better. `scores` holds the true scores, where higher is better and NaN is unknown. A `Dataset`
may stand for `truth` or `scores`, and then brings its weights and subgroups. Two data frames are matched by the names
of their columns, and one row may be given as a flat list. docs/metrics.md has the definitions.

>>> tau([[1, 2, 3], [3, 2, 1]], [[1, 2, 3], [1, 2, 3]], sample_weight=[3, 1])
0.5
>>> regret([[90, 70, 10]], [[3, 1, 2]])
20.0
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.rankings import metrics as _core
from sgpnn_cli.rankings.effects import best_label_costs
from sgpnn_cli.rankings.forms import canonical, check_rankings, slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.dataset import Dataset

__all__ = [
    *("tau", "rho", "tau_b", "tau_x", "paper_rho", "top1", "reciprocal_rank"),
    *("regret", "ndcg", "gap_closed", "log_loss", "brier", "ece", "accuracy", "mae", "amae"),
]


def tau(truth: Any, predicted: Any, sample_weight: ArrayLike | None = None) -> float:
    """Kendall's tau: concordant minus discordant pairs, over the pairs that the truth orders strictly."""
    return _Truth(truth, sample_weight).mean("tau", predicted)


def rho(truth: Any, predicted: Any, sample_weight: ArrayLike | None = None) -> float:
    """Spearman's rho, on mid-ranks."""
    return _Truth(truth, sample_weight).mean("rho", predicted)


def tau_b(truth: Any, predicted: Any, sample_weight: ArrayLike | None = None) -> float:
    """Kendall's tau-b, which is 1 only where the ties agree too."""
    return _Truth(truth, sample_weight).mean("tau_b", predicted)


def tau_x(truth: Any, predicted: Any, sample_weight: ArrayLike | None = None) -> float:
    """Emond and Mason's tau: a pair counts 1 if both order or tie it alike, −1 if reversed, and 0 if one ties it."""
    return _Truth(truth, sample_weight).mean("tau_x", predicted)


def paper_rho(truth: Any, predicted: Any, sample_weight: ArrayLike | None = None) -> float:
    """The SGPNN paper's Eq. 2 on the predicted numbers as they are, with 0 for an unranked label. Every row counts."""
    return _Truth(truth, sample_weight).mean("paper_rho", predicted)


def top1(truth: Any, predicted: Any, sample_weight: ArrayLike | None = None) -> float:
    """How often the label that is predicted first is among the best."""
    return _Truth(truth, sample_weight).mean("top1", predicted)


def reciprocal_rank(truth: Any, predicted: Any, sample_weight: ArrayLike | None = None) -> float:
    """One over the predicted place of the first label that is among the best."""
    return _Truth(truth, sample_weight).mean("reciprocal_rank", predicted)


def regret(scores: Any, predicted: Any, k: int = 1, sample_weight: ArrayLike | None = None) -> float:
    """`regret@k`: the best score minus the best among the `k` labels that are predicted first. Negate costs."""
    if not _core.regret_depth(f"regret@{k}"):
        raise InputError(f"k must be a whole number from 1, not {k!r}.")
    return _Truth(scores, sample_weight, are_scores=True).mean(f"regret@{k}", predicted)


def ndcg(scores: Any, predicted: Any, sample_weight: ArrayLike | None = None) -> float:
    """Normalised discounted cumulative gain, with the scores as gains. For ranks, pass their `Dataset`."""
    return _Truth(scores, sample_weight, are_scores=not isinstance(scores, Dataset)).mean("ndcg", predicted)


def gap_closed(scores: Any, predicted: Any, train_scores: Any = None, sample_weight: ArrayLike | None = None) -> float:
    """1 − regret / the regret of the best single label of `train_scores`, by default of these rows themselves."""
    test = _Truth(scores, sample_weight, are_scores=True)
    train = test if train_scores is None else _Truth(train_scores, None, are_scores=True)
    known = test.matched(train.given, "train_scores", any_rows=True)
    tables = [known[:, at] for at in slices(test.sizes)]
    costs = np.hstack(
        [best_label_costs(Offer(each.shape[1:], len(each)), each.ravel(), train.weights) for each in tables]
    )
    gap = test.mean("regret", np.broadcast_to(costs, test.ranks.shape))
    return float(_core.gap_closed(test.mean("regret", predicted), gap)[0])


def log_loss(truth: Any, chances: Any, sample_weight: ArrayLike | None = None) -> float:
    """Minus the log of the chance given to the row's best labels. `chances` holds each label's chance of being best."""
    return _Truth(truth, sample_weight).mean("log_loss", chances)


def brier(truth: Any, pairwise: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The mean squared error of `predict_pairwise`, on the pairs that the truth orders strictly."""
    return _Truth(truth, sample_weight).calibration(pairwise).get("brier", np.nan)


def ece(truth: Any, pairwise: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The expected calibration error of `predict_pairwise`, in ten bins of confidence."""
    return _Truth(truth, sample_weight).calibration(pairwise).get("ece", np.nan)


def accuracy(truth: Any, predicted: Any, sample_weight: ArrayLike | None = None) -> float:
    """How often an ordinal target's level is predicted exactly."""
    return _Truth(truth, sample_weight, ordinal=True).mean("accuracy", predicted)


def mae(truth: Any, predicted: Any, sample_weight: ArrayLike | None = None) -> float:
    """The mean absolute error of an ordinal target's level."""
    return _Truth(truth, sample_weight, ordinal=True).mean("mae", predicted)


def amae(truth: Any, predicted: Any, sample_weight: ArrayLike | None = None) -> float:
    """The MAE of each true level, averaged over the levels."""
    return _Truth(truth, sample_weight, ordinal=True).mean("amae", predicted)


def _are_weights(weights: np.ndarray, rows: int) -> bool:
    return weights.shape == (rows,) and bool(np.isfinite(weights).all() and weights.min() >= 0)


class _Truth:
    """The checked first argument of a metric."""

    def __init__(self, truth: Any, weights: Any, are_scores: bool = False, ordinal: bool = False) -> None:
        self.ordinal = ordinal
        if isinstance(truth, Dataset):
            if are_scores and truth.line_scores is None:
                raise InputError(f"'{truth.name}' has no scores or costs.")
            self.given = truth.scores if are_scores else truth.Y
            self.ranks, self.scores, self.sizes = truth.ranks, truth.raw_scores, truth.sizes
            weights = truth.weights if weights is None else weights
        else:
            self.given, values = truth, self._numbers(truth, "scores" if are_scores else "truth")
            self.sizes = (1,) * values.shape[1] if ordinal else (values.shape[1],)
            self.scores = values if are_scores else None
            self.ranks = canonical(-values) if are_scores else check_rankings(values, self.sizes)[0]
        self.weights = None if weights is None else np.asarray(weights, float)
        if self.weights is not None and not _are_weights(self.weights, len(self.ranks)):
            raise InputError(f"sample_weight must hold a number from 0 for each of the {len(self.ranks):,} rows.")

    def _numbers(self, table: Any, what: str) -> np.ndarray:
        try:
            values = np.array(table.astype(float) if hasattr(table, "astype") else table, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{what} must hold numbers: {error}") from None
        if values.ndim == 1:
            values = values[:, None] if self.ordinal else values[None]
        if values.ndim != 2 or not values.size:
            raise InputError(f"{what} must be rows × labels, but its shape is {values.shape}.")
        return values

    def matched(self, table: Any, what: str, any_rows: bool = False) -> np.ndarray:
        """`table` as an array with the truth's columns. Those of data frames are matched by name, if they have any."""
        ours = list(getattr(self.given, "columns", ()))
        theirs = list(getattr(table, "columns", ()))
        is_unnamed = any(names == list(range(len(names))) for names in (ours, theirs))
        if ours and (not is_unnamed or set(ours) == set(theirs)):
            if absent := [str(name) for name in ours if name not in theirs]:
                raise InputError(f"{what} lacks the labels {listed(absent)}.")
            table = table[ours]
        values = self._numbers(table, what)
        rows_match = any_rows or len(values) == len(self.ranks)
        if not rows_match or values.shape[1] != self.ranks.shape[1]:
            raise InputError(f"The truth has the shape {self.ranks.shape}, but {what} has {values.shape}.")
        return values

    def mean(self, name: str, predicted: Any) -> float:
        values = self.matched(predicted, "predicted")
        if name != "paper_rho" and (np.isnan(values) & ~np.isnan(self.ranks)).any():
            raise InputError("predicted holds NaN for a label that the truth ranks.")
        blocks = [at for at, size in zip(slices(self.sizes), self.sizes, strict=True) if (size == 1) == self.ordinal]
        if not blocks:
            raise InputError(f"{name} needs {'an ordinal target' if self.ordinal else 'at least two labels'}.")
        if self.ordinal:
            results = [_core.evaluate(self.ranks[:, at], values[:, at], weights=self.weights) for at in blocks]
            return _core.pooled(results, name)
        if name == "log_loss" and ((values < 0) | (values > 1)).any():
            raise InputError("log_loss takes chances, which lie between 0 and 1.")
        rows = [self._row_values(name, values[:, at], at) for at in blocks]
        weights = None if self.weights is None else np.tile(self.weights, len(rows))
        return _core.weighted_mean(np.concatenate(rows), weights)

    def _row_values(self, name: str, predicted: np.ndarray, labels: slice) -> np.ndarray:
        if name == "log_loss":
            return _core.log_losses(self.ranks[:, labels], predicted)
        if name == "paper_rho":
            return _core.paper_rhos(self.ranks[:, labels], np.nan_to_num(predicted))
        scores = None if self.scores is None else self.scores[:, labels]
        return _core.row_metrics(self.ranks[:, labels], predicted, scores, [name])[:, 0]

    def calibration(self, pairwise: ArrayLike) -> dict[str, float]:
        chances, shape = np.asarray(pairwise, float), (*self.ranks.shape, self.ranks.shape[1])
        if chances.shape != shape:
            raise InputError(f"pairwise must be rows × labels × labels, {shape}, but its shape is {chances.shape}.")
        sums = [
            _core.calibration_sums(self.ranks[:, at], chances[:, at, at], self.weights) for at in slices(self.sizes)
        ]
        return _core.calibration(np.sum(sums, axis=0))
