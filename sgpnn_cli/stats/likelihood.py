"""The Plackett–Luce likelihood, and the one solver that maximises it.

Each label of a ranking has a log-worth θ. The first is drawn with probability exp θ / Σ exp θ, the second likewise from
the rest, and so on. An unranked label takes no part. A tie is an order that was not observed, so its probability is
the sum over all orders of the tied labels. That makes top-k lists and best-worst choices exact. For tied labels T
above labels whose worths add up to W, the sum is ∫ exp(−t) ∏(1 − exp(−t exp θᵢ / W)) dt, over i in T and t > 0
(Kalbfleisch and Prentice's marginal likelihood). Everything here takes time in proportion to the ranked cells.
"""

import warnings
from collections.abc import Sequence
from copy import copy
from typing import Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator
from scipy.special import expit, kl_div

from sgpnn_cli.rankings.forms import has_preference, slices
from sgpnn_cli.rankings.offers import Offer

# A normal prior with a standard deviation of 3: wide enough for odds of 400 to 1 against an average label.
WEAK_PRECISION = 1 / 9
_RANGE = 300.0  # of one ranking's log-worths, so that no ratio of worths overflows
_MOST_ITERATIONS = 2000  # a fit on one scale needs a few dozen
_SHORT = 32  # up to this length, a matrix product sums faster than `cumsum`
_STEP = 0.4  # of the quadrature over ties, whose relative error is then 2e-4 for a few labels, and 1% for 400
_BLOCK_CELLS = 1 << 12  # tied cells integrated at once, to stay in the processor's cache

# Cells × parameters: the log-worths are `design @ parameters`.
Design: TypeAlias = np.ndarray | csr_array | LinearOperator


class CellLikelihood:
    """A log-likelihood of one value for each cell. Cell c is line `lines[c]`, which has `rows[c]` and `labels[c]`."""

    lines: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    def evaluate(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The weighted log-likelihood of the cells' values, and its slope in each, before weighting."""
        raise NotImplementedError

    def derivatives(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slope in each cell's value, and minus the second derivative, both before weighting."""
        raise NotImplementedError

    def weighted(self, factors: np.ndarray) -> Self:
        """The same with each cell's weight multiplied, which must be by one factor within a row."""
        result = copy(self)
        result.weights = self.weights * factors
        return result

    def gradient(self, design: Design, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The log-likelihood, and its gradient in the parameters."""
        value, slopes = self.evaluate(design @ parameters)
        return value, design.T @ (slopes * self.weights)

    def maximise(
        self,
        design: Design,
        precision: np.ndarray,
        squares: np.ndarray,
        tolerance: float = 1e-7,
        start: np.ndarray | None = None,
        mean: np.ndarray | None = None,
    ) -> np.ndarray:
        """The most probable parameters under normal priors around `mean`, or 0. Their `precision` may be 0.

        `squares` is roughly each design column's weighted sum of squares. It only puts the search on one scale.
        """
        from scipy.optimize import minimize  # predicting does without

        prior_mean = np.zeros(len(precision)) if mean is None else mean
        total = self.weights.sum()
        if not total:
            return prior_mean
        scale = np.sqrt(total / np.maximum(squares / 2 + precision, 1e-12 * total))

        def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            parameters = scaled * scale
            value, gradient = self.gradient(design, parameters)
            distance = parameters - prior_mean
            pull = precision * distance
            return (pull @ distance / 2 - value) / total, (pull - gradient) * scale / total

        options = {"gtol": tolerance, "ftol": tolerance**2, "maxiter": _MOST_ITERATIONS, "maxcor": 20}
        result = minimize(
            loss, (prior_mean if start is None else start) / scale, jac=True, method="L-BFGS-B", options=options
        )
        if result.nit >= _MOST_ITERATIONS:
            warnings.warn(f"The fit did not converge in {_MOST_ITERATIONS:,} steps.", RuntimeWarning, stacklevel=2)
        return result.x * scale


class GaussianLikelihood(CellLikelihood):
    """The lines that have a score, each with a normal error of variance 1."""

    def __init__(self, offer: Offer, scores: np.ndarray, weights: np.ndarray) -> None:
        self.lines = np.flatnonzero(~np.isnan(scores))
        self.rows, self.labels = offer.rows[self.lines], offer.labels[self.lines]
        self.weights, self._known = weights[self.rows], scores[self.lines]

    def evaluate(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        errors = self._known - values
        return -float(self.weights @ errors**2) / 2, errors

    def derivatives(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._known - values, np.ones(len(values))


class CountLikelihood(GaussianLikelihood):
    """Standardised counts, whose variance grows with their mean (quasi-Poisson regression).

    `spread` is the counts' deviation ÷ their mean. A cell's value v multiplies the mean by exp(spread · v), which for
    small values is the normal model.
    """

    def __init__(self, offer: Offer, scores: np.ndarray, weights: np.ndarray, spread: float) -> None:
        super().__init__(offer, scores, weights)
        self._spread, self._ratios = spread, np.maximum(1 + spread * self._known, 0)  # of each count to the mean

    def evaluate(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, expected = self.derivatives(values)
        return -float(self.weights @ kl_div(self._ratios, expected)) / self._spread**2, slopes

    def derivatives(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        expected = np.exp((self._spread * values).clip(-_RANGE, _RANGE))
        return (self._ratios - expected) / self._spread, expected


class Likelihood(CellLikelihood):
    """The ranked lines of those rankings that prefer one line to another.

    A cell's value is its log-worth. The cells of one ranking are adjacent, best first, and so are rankings of one
    length. A bucket is a run of tied cells, and a stage is any bucket but its ranking's last.
    """

    def __init__(self, offer: Offer, ranks: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.widths, self.n_labels = tuple(offer.sizes), sum(offer.sizes)
        self._blocks: list[tuple[slice, int, int]] = []  # rankings of one length, and how far their stages reach
        found, cells = [(np.zeros(0, int), np.zeros(0, bool), np.zeros(0, bool))], 0
        for block in offer.blocks_among(~np.isnan(ranks)):
            lines = block.lines[has_preference(ranks[block.lines])]
            if not len(lines):
                continue
            lines = np.take_along_axis(lines, ranks[lines].argsort(axis=1), 1)
            values = ranks[lines]
            opens, staged = np.diff(values, prepend=-np.inf) > 0, values < values[:, -1:]
            found.append((lines.ravel(), opens.ravel(), staged.ravel()))
            self._blocks.append((slice(cells, cells := cells + lines.size), lines.shape[1], staged.any(axis=0).sum()))
        self.lines, opens, staged = map(np.concatenate, zip(*found, strict=True))
        self.rows, self.labels = offer.rows[self.lines], offer.labels[self.lines]
        self.weights = np.ones(cells) if weights is None else weights[self.rows]
        self.counts = np.bincount(self.labels, self.weights, self.n_labels)

        starts = np.flatnonzero(opens)
        sizes = np.diff(starts, append=cells)
        self._bucket, self._is_stage = np.cumsum(opens) - 1, staged[starts]
        self.only_picks = all(depth == 1 for _, _, depth in self._blocks)
        self._picks_before = sizes[self._bucket - 1]  # the size of the bucket before each cell's
        self._single = starts[self._is_stage & (sizes == 1)]
        self._tied = []  # stages × their cells
        for size in np.unique(sizes[self._is_stage & (sizes > 1)]).tolist():
            stages = starts[self._is_stage & (sizes == size)][:, None] + np.arange(size)
            self._tied += np.array_split(stages, min(len(stages), 1 + stages.size // _BLOCK_CELLS))
        self.stage_cells = np.concatenate([self._single, *(stages[:, 0] for stages in self._tied)])  # one of each

    @classmethod
    def of_table(cls, ranks: np.ndarray, widths: Sequence[int], weights: np.ndarray | None = None) -> Self:
        """From rows × labels, in subgroups of `widths` columns."""
        return cls(Offer(widths, len(ranks)), ranks.ravel(), weights)

    def evaluate(self, log_worths: np.ndarray) -> tuple[float, np.ndarray]:
        log_chances, slopes = self.by_stage(log_worths)
        return float(self.weights[self.stage_cells] @ log_chances), slopes

    def by_stage(self, log_worths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each stage's log-probability, in the order of `stage_cells`, and each cell's slope. Neither is weighted."""
        if self.only_picks:
            return self._picks(log_worths)
        log_chances, worths, slopes, hazards = self._stages(log_worths)
        return log_chances, slopes - worths * self._over_earlier_stages(hazards)

    def derivatives(self, log_worths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The second derivative is approximate beside a tie."""
        if self.only_picks:
            slopes = self._picks(log_worths)[1]
            return slopes, np.abs(slopes) - slopes**2
        _, worths, slopes, hazards = self._stages(log_worths)
        # Over the stages that a label lost: the sum of its chances to win them, and of their squares.
        chances = worths * self._over_earlier_stages(hazards)
        squares = worths**2 * self._over_earlier_stages(hazards**2 / self._picks_before)
        return slopes - chances, np.maximum(slopes - slopes**2 + chances - squares, 0)

    def _stages(self, log_worths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The stages' log-probabilities, the worths, each cell's slope in its own stage, and the stages' hazards.

        A hazard stands in the first cell after its stage. Times a later label's worth, it is its chance to win.
        """
        worths, tails = np.empty((2, len(log_worths)))
        for at, length, depth in self._blocks:
            block = np.exp(_in_range(log_worths[at].reshape(-1, length)), out=worths[at].reshape(-1, length))
            front = tails[at].reshape(-1, length)[:, : depth + 1]  # of a top-k list, no later tail is needed
            front[:] = _running_sums(block[:, : depth + 1], backwards=True)
            if depth + 1 < length:
                front += block[:, depth + 1 :].sum(axis=1, keepdims=True)

        slopes, hazards = np.zeros((2, len(log_worths)))
        single = self._single
        offered = tails[single]
        log_chances = [np.log(worths[single] / offered)]
        slopes[single], hazards[single + 1] = tails[single + 1] / offered, 1 / offered
        for cells in self._tied:
            rest = cells[:, -1] + 1
            logs, slopes[cells] = _tie(worths[cells] / tails[rest, None])
            log_chances.append(logs)
            hazards[rest] = slopes[cells].sum(axis=1) / tails[rest]
        return np.concatenate(log_chances), worths, slopes, hazards

    def _over_earlier_stages(self, hazards: np.ndarray) -> np.ndarray:
        """For each cell, the sum over the stages before its own."""
        sums = np.empty(len(hazards))
        for at, length, depth in self._blocks:
            block = sums[at].reshape(-1, length)
            block[:, : depth + 1] = _running_sums(hazards[at].reshape(-1, length)[:, : depth + 1])
            block[:, depth + 1 :] = block[:, depth, None]
        return sums

    def _picks(self, log_worths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`by_stage` where each ranking is one pick, which is a softmax and four times as quick."""
        log_chances, slopes = [np.zeros(0)], np.empty(len(log_worths))
        for at, length, _ in self._blocks:
            block = _in_range(log_worths[at].reshape(-1, length))
            worths = np.exp(block)
            sums = worths @ np.ones(length)
            log_chances.append(block[:, 0] - np.log(sums))
            slopes[at] = worths.ravel() * np.repeat(-1 / sums, length)
            slopes[at][::length] += 1
        return np.concatenate(log_chances), slopes

    def constants(self) -> csr_array:
        """The design with one log-worth per label."""
        cells = len(self.labels)
        return csr_array((np.ones(cells), self.labels, np.arange(cells + 1)), (cells, self.n_labels))

    def components(self, connection: str) -> np.ndarray:
        """Each label's component in the graph of wins: `strong` if they beat each other, `weak` if they ever met."""
        wins, loses = self._is_stage[self._bucket], self._is_stage[self._bucket - 1]  # the last bucket is no stage
        nodes = self.n_labels + self._bucket  # a label points to its stage, and a stage to the next bucket's labels
        source, target = np.r_[self.labels[wins], nodes[loses] - 1], np.r_[nodes[wins], self.labels[loses]]
        graph = csr_array((np.ones(len(source), bool), (source, target)), (self.n_labels + len(nodes),) * 2)
        return connected_components(graph, connection=connection)[1][: self.n_labels]

    def needed_precision(self) -> np.ndarray:
        """The prior that keeps each label's worth finite: none in a subgroup whose maximum is finite by itself."""
        component = self.components("strong")
        unbounded = [len(set(component[at][self.counts[at] > 0])) > 1 for at in slices(self.widths)]
        return np.repeat(unbounded, self.widths) * WEAK_PRECISION

    def centred(self, log_worths: np.ndarray) -> np.ndarray:
        """With mean 0 over the compared labels of each subgroup, along the last axis. The others get 0."""
        result = np.zeros_like(log_worths)
        for at in slices(self.widths):
            if len(seen := at.start + np.flatnonzero(self.counts[at])):
                result[..., seen] = log_worths[..., seen] - log_worths[..., seen].mean(axis=-1, keepdims=True)
        return result

    def worths(self, tolerance: float = 1e-7) -> np.ndarray:
        """Each label's log-worth in the model without features."""
        return self.centred(self.maximise(self.constants(), self.needed_precision(), self.counts, tolerance))


def _in_range(log_worths: np.ndarray) -> np.ndarray:
    """Rankings × their log-worths, shifted and bounded where the worths would overflow."""
    if max(log_worths.max(), -log_worths.min()) <= _RANGE / 2:
        return log_worths
    return np.maximum(log_worths - log_worths.max(axis=1, keepdims=True), -_RANGE)


def _running_sums(block: np.ndarray, backwards: bool = False) -> np.ndarray:
    """Cumulative sums along each row."""
    if (length := block.shape[1]) <= _SHORT:
        return block @ (np.tri(length) if backwards else np.tri(length).T)
    return block[:, ::-1].cumsum(axis=1)[:, ::-1] if backwards else block.cumsum(axis=1)


def _tie(ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For stages × tied labels' worths over the rest's: the log-probability, and its slope in each log-worth.

    The trapezoid rule in v, with t = softplus(v)². The integrand's peak lies between t = 1 and the size of the tie,
    and in v it is about equally wide wherever it lies. A tie of two, the commonest, is just the sum of its two orders.
    """
    if ratios.shape[1] == 2:
        both = ratios.sum(axis=1, keepdims=True)
        logs = np.log(ratios / (1 + ratios)).sum(axis=1) + np.log1p(1 / (1 + both[:, 0]))
        return logs, 1 / (1 + ratios) - ratios / (1 + both) / (2 + both)
    v = np.arange(-4.4, np.sqrt(ratios.shape[1]) + 3, _STEP)
    root = np.logaddexp(0, v)
    log_mass = np.log(root * expit(v)) - root**2
    log_mass -= np.logaddexp.reduce(log_mass)
    rates = np.minimum(ratios.T[:, :, None] * root**2, 50)  # labels × stages × nodes
    drawn = -np.expm1(-rates)
    logs = np.log(drawn).sum(axis=0) + log_mass
    peak = logs.max(axis=1, keepdims=True)
    mass = np.exp(logs - peak)
    total = mass.sum(axis=1, keepdims=True)
    return (peak + np.log(total))[:, 0], np.einsum("lsn,sn->sl", rates / drawn - rates, mass / total)
