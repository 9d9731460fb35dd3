"""How well predictions match true rankings and ordinal targets. docs/metrics.md has the definitions.

A ranking metric looks at the labels that the truth ranks, so what is predicted for the others, such as the rank 0 of a
label that is not on offer, plays no part. Rows whose labels all tie count only for `tau_x` and regret. Predictions are
ranks or costs: lower is better. A tie in a prediction is scored as a tie. Where a metric needs an order, it is the mean
over all ways to break that tie.

Values are tables of rows × labels or, with an `offer`, flat with a value for each of its lines.
"""

import re
from collections.abc import Sequence
from functools import cached_property, partial
from math import isnan, nan

import numpy as np
from numpy.typing import ArrayLike

from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.forms import ranked_count, slices
from sgpnn_cli.rankings.offers import Offer

RANKING_METRICS = ("tau", "rho", "tau_b", "top1", "reciprocal_rank", "regret", "tau_x", "ndcg")  # of each row
PAIR_METRICS = ("brier", "ece")  # of pair probabilities
ORDINAL_METRICS = ("accuracy", "mae", "amae")
METRICS = (*RANKING_METRICS, "paper_rho", "gap_closed", "log_loss", *PAIR_METRICS, *ORDINAL_METRICS)

CALIBRATION_BINS = 10
_LEAST_CHANCE = 1e-15  # keeps the log-loss finite where a chance of 0 was wrong
_REGRET = re.compile(r"regret(?:@([1-9][0-9]{0,8}))?")
_BLOCK_CELLS = 1 << 17  # rows are scored in blocks that fit the processor's cache


def regret_depth(name: str) -> int:
    """K for `regret@K`, 1 for `regret`, and 0 for any other name."""
    found = _REGRET.fullmatch(name)
    return int(found[1] or 1) if found else 0


def lower_is_better(name: str) -> bool:
    return name in ("log_loss", "brier", "ece", "mae", "amae") or regret_depth(name) > 0


def needs_scores(name: str) -> bool:
    return name == "gap_closed" or regret_depth(name) > 0


def counts_tied_rows(name: str) -> bool:
    """Whether the metric also scores rows whose labels all tie."""
    return name == "tau_x" or needs_scores(name)


def weight_key(name: str) -> str:
    """The entry of `evaluate`'s result that sums the weights of the rows behind a metric's mean."""
    if name == "paper_rho":
        return "weight_of_all"
    return "weight_with_ties" if counts_tied_rows(name) else "weight"


def is_pick_one(truth: np.ndarray, scores: np.ndarray | None = None, offer: Offer | None = None) -> bool:
    """Whether one subgroup's canonical ranks are choices: each row that prefers a label picks one, and ties the others.

    Scores may mark the pick with 1 among 0s. Any other score is a measured value, and no mere pick.
    """
    if (truth > 2).any() or (scores is not None and not ((scores == 0) | (scores == 1) | np.isnan(scores)).all()):
        return False
    rows, truth = _offer_of(truth, offer).rows, truth.ravel()
    firsts, prefers = np.bincount(rows, truth == 1), np.bincount(rows, truth == 2) > 0
    return bool(prefers.any() and not (prefers & (firsts != 1)).any())


def ranked_counts(offer: Offer, ranks: np.ndarray) -> np.ndarray:
    """How many of its lines each row ranks."""
    return offer.count_in_rows(~np.isnan(ranks))


def _offer_of(values: np.ndarray, offer: Offer | None) -> Offer:
    """Without an offer, the values are a table."""
    return Offer(values.shape[1:], len(values)) if offer is None else offer


class _Runs:
    """The runs of equal values in sorted rows: for each value, how many stand `before` its run, and the run's `size`.

    `same` says whether each value equals the one to its left.
    """

    def __init__(self, same: np.ndarray) -> None:
        self.same = same
        rows, width = same.shape
        if same.any():
            starts = np.flatnonzero(~same)
            sizes = np.diff(starts, append=same.size)
            self.before = np.repeat(starts % width, sizes).reshape(rows, width)
            self.size = np.repeat(sizes, sizes).reshape(rows, width)
        else:  # the same, but quicker
            self.before = np.tile(np.arange(width), (rows, 1))
            self.size = np.ones((rows, width), int)

    @classmethod
    def of(cls, ordered: np.ndarray) -> "_Runs":
        same = np.zeros(ordered.shape, bool)
        same[:, 1:] = ordered[:, 1:] == ordered[:, :-1]
        return cls(same)

    @property
    def tied_pairs(self) -> np.ndarray:
        return (self.size.sum(axis=1) - self.size.shape[1]) / 2


class _Comparison:
    """The truth and the prediction for some rows of one subgroup, with a method for each metric.

    Each row's labels are sorted into their true order, with unranked ones last. Labels that tie form a *bucket*.

    Attributes
    ----------
    count, ranked : how many labels each row ranks, and which.
    true : the true buckets.
    before, size : for each label, how many labels are predicted ahead of its bucket, and how many are in it.
    pairs, true_pairs, predicted_pairs : each row's pairs of labels, and those that either side orders strictly.
    """

    def __init__(self, truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray | None = None) -> None:
        self.count = ranked_count(truth)
        rows = np.arange(len(truth))[:, None]
        true_order = np.lexsort((predicted, truth))[:, : max(1, self.count.max())]
        truth = truth[rows, true_order]
        self.ranked = ~np.isnan(truth)
        self.predicted = np.where(self.ranked, predicted[rows, true_order], nan)
        self.scores = None if scores is None else np.where(self.ranked, scores[rows, true_order], nan)
        self.true = _Runs.of(truth)

        predicted_order = np.argsort(self.predicted, axis=1)
        buckets = _Runs.of(self.predicted[rows, predicted_order])
        self.before, self.size = np.empty((2, *truth.shape), int)
        self.before[rows, predicted_order] = buckets.before
        self.size[rows, predicted_order] = buckets.size

        self.pairs = self.count * (self.count - 1) / 2
        self.true_pairs = self.pairs - self.true.tied_pairs
        self.predicted_pairs = self.pairs - buckets.tied_pairs

    def metric(self, name: str) -> np.ndarray:
        """A value for each row, which is NaN where the row cannot be scored."""
        with np.errstate(invalid="ignore", divide="ignore"):
            values = self.regret(depth) if (depth := regret_depth(name)) else getattr(self, name)()
        scored_pairs = self.pairs if counts_tied_rows(name) else self.true_pairs
        return np.where(scored_pairs > 0, values, nan)

    def tau(self) -> np.ndarray:
        return self._agreement / self.true_pairs

    def tau_b(self) -> np.ndarray:
        return self._agreement / np.sqrt(np.maximum(self.true_pairs * self.predicted_pairs, 1))

    def tau_x(self) -> np.ndarray:
        return (self._agreement + self._tied_in_both) / self.pairs

    def rho(self) -> np.ndarray:
        true = self._centred_midranks(self.true.before, self.true.size)
        predicted = self._centred_midranks(self.before, self.size)
        squares = (true * true).sum(axis=1) * (predicted * predicted).sum(axis=1)
        return (true * predicted).sum(axis=1) / np.sqrt(np.maximum(squares, 1))

    def top1(self) -> np.ndarray:
        is_first, is_best = self.before == 0, self.true.before == 0
        return (is_first & is_best).sum(axis=1) / is_first.sum(axis=1)

    def reciprocal_rank(self) -> np.ndarray:
        before, size = self.before[:, :1], self.size[:, :1]  # of the first predicted bucket that holds a best label
        best_labels = ((self.true.before == 0) & (self.before == before)).sum(axis=1, keepdims=True)
        # The bucket's labels are drawn in random order, until a best one comes up.
        draws = np.arange(size.max())
        hit_chances = np.minimum(best_labels / np.maximum(size - draws, 1), 1)
        return (_first_success(hit_chances) / (before + draws + 1)).sum(axis=1)

    def regret(self, depth: int) -> np.ndarray:
        if (scores := self._known_scores) is None:
            return np.full(len(self.count), nan)
        lost = (self._best_tried(depth) * np.abs(scores[:, :1] - scores)).sum(axis=1)
        return np.where(self.true_pairs > 0, lost, 0)  # also where no label finished, so that none has a score

    def ndcg(self) -> np.ndarray:
        gains = self.count[:, None] - self.true.before - self.true.size  # the labels that each one beats
        if (scores := self._known_scores) is not None:
            shifted = scores - np.minimum(scores.min(axis=1, keepdims=True), 0)
            gains = np.where(np.isnan(scores), gains, shifted)
        gains = gains * self.ranked
        discounts = 1 / np.log2(np.arange(gains.shape[1]) + 2)
        cumulative = np.append(0, np.cumsum(discounts))
        bucket_discounts = (cumulative[self.before + self.size] - cumulative[self.before]) / self.size
        return (gains * bucket_discounts).sum(axis=1) / (gains * discounts).sum(axis=1)

    @cached_property
    def _tied_in_both(self) -> np.ndarray:
        """Each row's pairs that tie in the truth and in the prediction. The sort has put them side by side."""
        same_prediction = self.predicted == np.roll(self.predicted, 1, axis=1)
        return _Runs(self.true.same & same_prediction).tied_pairs

    @cached_property
    def _agreement(self) -> np.ndarray:
        """Concordant minus discordant pairs."""
        # Labels in the truth's last bucket start no discordant pair, so top-k rankings need only k passes.
        above_last_bucket = self.true.before[np.arange(len(self.count)), self.count - 1]
        by_label = np.ascontiguousarray(self.predicted.T)
        discordant = np.zeros(len(self.count))
        for label in range(above_last_bucket[self.count > 0].max(initial=0)):
            discordant += (by_label[label] > by_label[label + 1 :]).sum(axis=0)
        ordered_by_both = self.true_pairs + self.predicted_pairs - self.pairs + self._tied_in_both
        return ordered_by_both - 2 * discordant

    def _centred_midranks(self, before: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Twice the distance of each label's midrank from the middle, which is a whole number."""
        return np.where(self.ranked, 2.0 * before + size - self.count[:, None], 0)

    def _best_tried(self, depth: int) -> np.ndarray:
        """For each label, the probability that it is the best among the `depth` that are predicted first."""
        places_left = depth - self.before  # for the label's bucket
        is_contested = (places_left > 0) & (places_left < self.size)
        better_in_bucket = np.cumsum(is_contested, axis=1) - is_contested
        rivals = np.where(is_contested, self.size - better_in_bucket, 1)  # given that no better label was tried
        return _first_success(np.clip(places_left / rivals, 0, 1) * self.ranked)

    @cached_property
    def _known_scores(self) -> np.ndarray | None:
        """The scores. A label that is ranked without one, as when it did not finish, gets its row's worst."""
        if self.scores is None:
            return None
        finite = np.where(np.isfinite(self.scores), self.scores, nan)
        return np.where(np.isnan(finite), np.fmin.reduce(finite, axis=1, keepdims=True), finite)


def _first_success(chances: np.ndarray) -> np.ndarray:
    """From each try's chance once all earlier ones have failed, the probability that it is the first to succeed."""
    first = chances.copy()
    first[:, 1:] *= np.cumprod(1 - chances[:, :-1], axis=1)
    return first


def row_metrics(
    truth: np.ndarray,
    predicted: np.ndarray,
    scores: np.ndarray | None = None,
    names: Sequence[str] = RANKING_METRICS,
    offer: Offer | None = None,
) -> np.ndarray:
    """Rows × `names` for one subgroup: any of `RANKING_METRICS`, or `regret@K`. NaN where a row cannot be scored."""
    if np.shape(truth) != np.shape(predicted):
        raise ValueError(f"The truth has the shape {np.shape(truth)}, but the prediction {np.shape(predicted)}.")
    values = [np.asarray(truth, np.float64), np.asarray(predicted)]
    if scores is not None and not np.isnan(scores).all():  # a subgroup of ranks, beside one of scores, has none
        values.append(scores)
    if offer is None:
        return _table_metrics(names, *values)
    return offer.per_ranking(partial(_table_metrics, names), *values, empty=nan)[:, 0]


def _table_metrics(names: Sequence[str], *tables: np.ndarray) -> np.ndarray:
    rows, labels = tables[0].shape
    result = np.empty((rows, len(names)))
    for at in row_blocks(rows, labels, _BLOCK_CELLS):
        comparison = _Comparison(*(table[at] for table in tables))
        for column, name in enumerate(names):
            result[at, column] = comparison.metric(name)
    return result


def as_costs(predicted: np.ndarray) -> np.ndarray:
    """Predicted ranks as costs. Labels with the rank 0, which were given no place, tie behind all others."""
    return np.where(predicted == 0, predicted.max(initial=0) + 1, predicted)


def paper_rhos(truth: np.ndarray, predicted: np.ndarray, offer: Offer | None = None) -> np.ndarray:
    """Each row's 1 − 6 Σ d² / (n(n² − 1)), the SGPNN paper's Eq. 2. An unranked label counts as 0."""
    offer = _offer_of(truth, offer)
    [labels] = offer.sizes
    squares = np.bincount(offer.rows, np.square(np.nan_to_num(truth) - predicted).ravel(), len(offer))
    return 1 - 6 * squares / (labels * (labels**2 - 1))


def log_losses(truth: np.ndarray, first: np.ndarray, offer: Offer | None = None) -> np.ndarray:
    """Each row's −log of the chance that `first` gave to its best labels. NaN where the truth prefers no label.

    The truth says nothing of labels that it does not rank, so the chances are shared out among those that it does.
    """
    if offer is not None:
        return offer.per_ranking(log_losses, truth, first, empty=nan)[:, 0]
    ranked = ~np.isnan(truth)
    best = truth == np.fmin.reduce(truth, axis=1, keepdims=True)
    chances = np.maximum(first, _LEAST_CHANCE, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        shares = chances.sum(axis=1, where=best) / chances.sum(axis=1, where=ranked)
    return np.where((ranked & ~best).any(axis=1), -np.log(shares), nan)


def gap_closed(regrets: ArrayLike, best_label_regrets: ArrayLike, weights: ArrayLike = 1.0) -> np.ndarray:
    """A value for each split, whose plain mean is 1 − regret / the best single label's regret over all their rows.

    The regrets are each split's means, and `weights` its `weight_with_ties`. They are pooled before they are divided,
    since one split may have almost no gap. A split's value is the pooled figure plus the split's first-order effect on
    it (the delta method), so spreads and paired tests work as for any mean. All are NaN where there is no gap.
    """
    lost = np.atleast_1d(np.multiply(regrets, weights, dtype=float))
    gaps = np.atleast_1d(np.multiply(best_label_regrets, weights, dtype=float))
    known = ~np.isnan(lost + gaps)
    if not gaps[known].sum() > 0:
        return np.full(len(lost), nan)
    share_left = lost[known].sum() / gaps[known].sum()
    return 1 - share_left - (lost - share_left * gaps) / gaps[known].mean()


def weighted_mean(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The mean of the values that are not NaN. NaN if there is none."""
    known = ~np.isnan(values)
    weights = known if weights is None else weights * known
    total = weights.sum()
    return float((np.where(known, values, 0) * weights).sum() / total) if total else nan


def evaluate(
    truth: np.ndarray,
    predicted: np.ndarray,
    scores: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    names: Sequence[str] = RANKING_METRICS,
    first: np.ndarray | None = None,
    offer: Offer | None = None,
) -> dict[str, float]:
    """One subgroup's mean metrics: tau and those of `names` that apply, or the ordinal ones.

    `predicted` holds ranks as `predict` gives them, so a 0 comes last. `log_loss` needs `first`, each label's chance of
    being best. `n_scored` counts the rows that tau or the MAE scores, and with `weights`, `weight` is the sum of
    theirs. Where a metric counts more rows, `weight_with_ties` adds those whose labels all tie, and `weight_of_all`
    those that rank nothing.
    """
    lines = _offer_of(truth, offer)
    if lines.sizes[0] == 1:
        errors = np.abs(truth - predicted).ravel()
        scored = ~np.isnan(errors)
        means = _ordinal_means(truth.ravel(), errors, weights)
    else:
        of_ranks = [name for name in dict.fromkeys(["tau", *names]) if name in RANKING_METRICS or regret_depth(name)]
        by_row = dict(zip(of_ranks, row_metrics(truth, as_costs(predicted), scores, of_ranks, offer).T, strict=True))
        if "paper_rho" in names:
            by_row["paper_rho"] = paper_rhos(truth, predicted, offer)
        if first is not None and "log_loss" in names:
            by_row["log_loss"] = log_losses(truth, first, offer)
        scored = ~np.isnan(by_row["tau"])
        means = {name: weighted_mean(values, weights) for name, values in by_row.items()}
    result: dict[str, float] = {"n_scored": int(scored.sum())}
    result |= {name: mean for name, mean in means.items() if not isnan(mean)}
    if weights is not None:
        result["weight"] = float(weights[scored].sum())
    if any(map(counts_tied_rows, result)):
        compared = ranked_counts(lines, truth.ravel()) > 1
        result["weight_with_ties"] = float(compared.sum() if weights is None else weights[compared].sum())
    if "paper_rho" in result:
        result["weight_of_all"] = float(len(lines) if weights is None else weights.sum())
    return result


def _ordinal_means(levels: np.ndarray, errors: np.ndarray, weights: np.ndarray | None) -> dict[str, float]:
    present = np.unique(levels[~np.isnan(errors)])
    per_level = [weighted_mean(np.where(levels == level, errors, nan), weights) for level in present]
    return {
        "accuracy": weighted_mean(1 - np.sign(errors), weights),
        "mae": weighted_mean(errors, weights),
        "amae": weighted_mean(np.array(per_level)),
    }


def evaluate_subgroups(
    truth: np.ndarray,
    predicted: np.ndarray,
    sizes: Sequence[int],
    weights: np.ndarray | None = None,
    names: Sequence[str] = RANKING_METRICS,
) -> list[dict[str, float]]:
    """`evaluate` for each of several subgroups, which stand side by side in the tables."""
    return [evaluate(truth[:, at], predicted[:, at], None, weights, names) for at in slices(sizes)]


def calibration_sums(truth: np.ndarray, pairwise: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The total weight, the squared errors and each bin's gap, for `calibration`. Those of several blocks add up.

    `pairwise[row, i, j]` is P(i precedes j). The sums cover the pairs that the truth orders strictly, and the pairs of
    a row share its weight.
    """
    ordered = truth[:, :, None] < truth[:, None, :]
    pairs = ordered.sum(axis=(1, 2))
    row_weights = 1 if weights is None else weights
    shares = np.repeat(row_weights / np.maximum(pairs, 1), pairs)
    right = np.asarray(pairwise[ordered], np.float64)  # the probability that was given to the true order
    if not ((right > -1e-6) & (right < 1 + 1e-6)).all():
        raise ValueError("Pair probabilities must lie between 0 and 1.")
    confidence = np.maximum(right, 1 - right)
    hit = (np.sign(right - 0.5) + 1) / 2  # an even chance is half a hit
    bins = np.minimum((2 * confidence - 1) * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    gaps = np.bincount(bins, shares * (hit - confidence), CALIBRATION_BINS)
    return np.array([shares.sum(), (shares * (1 - right) ** 2).sum(), *gaps])


def calibration(sums: np.ndarray) -> dict[str, float]:
    """`brier` and `ece` from `calibration_sums`. Empty if no pair was scored."""
    total, squares, *gaps = sums.tolist()
    return {"brier": squares / total, "ece": sum(map(abs, gaps)) / total} if total else {}


def pooled(results: Sequence[dict[str, float]], metric: str, key: str | None = None) -> float:
    """The mean of a metric over all rows behind several results of `evaluate`. NaN if none has the metric."""
    key = key or weight_key(metric)
    having = [result for result in results if not isnan(result.get(metric, nan))]
    weights = [result.get(key, result["n_scored"]) for result in having]
    total = sum(weight * result[metric] for weight, result in zip(weights, having, strict=True))
    return total / sum(weights) if sum(weights) else nan


def headline(results: Sequence[dict[str, float]]) -> float:
    """One figure to maximise: the pooled tau, or minus the MAE where there are only ordinal targets."""
    mean = pooled(results, "tau")
    return -pooled(results, "mae") if np.isnan(mean) else mean
