"""The test of whether the model changes with any feature, and the best place to split the rows.

As in model-based recursive partitioning (Zeileis, Hothorn and Hornik 2008), the model is fitted once, and the rows'
gradients are summed along each feature. If one model holds for all rows, the sums stay near zero. The largest sum over
all features and cuts is compared with the same largest sum after random changes of sign, id by id. That allows for the
search, for several rows per id and for weights, and needs no large-sample table.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sgpnn_cli.explanation.algebra import gram
from sgpnn_cli.explanation.model import WorthModel
from sgpnn_cli.explanation.variables import Variable, quantile_bins
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.forms import midranks, ranked_count, slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.stats.likelihood import Likelihood
from sgpnn_cli.stats.sums import summing
from sgpnn_cli.tables.limits import MAX_LABELS

_DRAWS = 499
_BLOCKS = 64  # ids change sign in this many random blocks, so that the draws cost the same for any number of rows
_DIRECTIONS = 12  # of the gradients, those in which the ids differ most; the rest would add time and noise
_BINS = 12  # of a number in the test; the split itself may fall anywhere
_ROWS_PER_DEPTH, _MOST_DEPTHS = 20, 8  # rows that rank about equally deep are compared in groups of at least this size
_ROUNDING = 1e-3  # of float32 statistics near 1: closer ones count as equal
_FLAT = 1e-9  # a gradient that stays below this in every row is rounding error
_TINY = 1e-20


@dataclass(frozen=True)
class BinnedFeature:
    """A feature as the test reads it: each row's bin, and the `sides`, runs of bins that are set against the rest.

    A category has a side for each level, and a number one for each cut. A side is its first and its last bin.
    """

    bins: np.ndarray
    sides: list[tuple[int, int]]
    is_category: bool

    @classmethod
    def of(cls, feature: Variable) -> "BinnedFeature":
        if feature.levels:
            bins = np.unique(feature.values, return_inverse=True)[1]
            return cls(bins, [(level, level) for level in range(bins.max() + 1)], is_category=True)
        bins = quantile_bins(feature.values, _BINS)
        last = int(bins.max())
        sides = [(0, cut) for cut in range(max(last, 1))]
        if np.isnan(feature.values).any():  # the empty cells, in the last bin, may also go with the low values
            sides += [(cut, last - 1) for cut in range(1, last)]
        return cls(bins, sides, is_category=False)

    def membership(self, rows: np.ndarray) -> np.ndarray:
        """Sides × rows: whether the row is on the side."""
        first, last = np.transpose(self.sides)[:, :, None]
        bins = self.bins[rows]
        return (first <= bins) & (bins <= last)


class Instability:
    """The gradients of some rows under the model that was fitted to them."""

    def __init__(self, model: WorthModel) -> None:
        sample = model.sample
        self.ids, self.shares = sample.ids, sample.weights / sample.weights.sum()
        gradients, first_place = _comparable_gradients(model), len(model.estimate) - len(model.line_terms.places)
        others = np.arange(first_place)
        if sample.has_many_labels:  # only those that are compared most can show a change
            others = np.r_[np.argsort(-model.likelihood.counts)[:MAX_LABELS], others[model.slopes]]
        # The places have directions of their own, since among those of many labels they would be lost.
        parts = gradients[:, others], gradients[:, first_place:]
        self.gradients = np.hstack([_leading_directions(part, self.ids) for part in parts])

    def test(
        self, features: Sequence[BinnedFeature], rows: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """How far the model changes along each feature, in standard deviations, and the p-value after the search.

        `rows` says which of the features' rows the model was fitted to.
        """
        block = rng.permutation(self.ids.max() + 1)[self.ids] % _BLOCKS
        signs = rng.choice(np.array([-1, 1], np.float32), (1 + _DRAWS, block.max() + 1))
        signs[0] = 1  # the data as it is
        batches = row_blocks(len(features), _BINS * max(len(rows), _DRAWS * _DIRECTIONS))
        statistics = np.vstack([self._statistics(features[at], rows, block, signs) for at in batches])
        spread = np.maximum(statistics.std(axis=1, keepdims=True), _ROUNDING)
        statistics = (statistics - statistics.mean(axis=1, keepdims=True)) / spread
        observed, largest = statistics[:, 0], statistics.max(axis=0)
        return observed, (largest >= observed[:, None] - _ROUNDING).mean(axis=1)

    def _statistics(
        self, features: Sequence[BinnedFeature], rows: np.ndarray, block: np.ndarray, signs: np.ndarray
    ) -> np.ndarray:
        """Features × draws of signs: the largest squared sum over a number's sides, or the mean over a category's."""
        sides = np.vstack([feature.membership(rows) for feature in features]).astype(np.float32)
        share = (sides @ self.shares.astype(np.float32))[:, None]
        sides = np.where(sides.all(axis=1, keepdims=True), 0, sides - share)
        gradients = self.gradients.astype(np.float32)
        in_block = (block == number for number in range(signs.shape[1]))
        sums = np.array([sides[:, members] @ gradients[members] for members in in_block])  # blocks × sides × directions
        sums /= np.sqrt(np.square(sums).sum(axis=(0, 2), keepdims=True) + _TINY)
        drawn = np.tensordot(signs, sums, axes=1)
        squares = np.einsum("dsk,dsk->sd", drawn, drawn)
        sides_by_feature = slices([len(feature.sides) for feature in features])
        statistics = [
            squares[at].mean(axis=0) if feature.is_category else squares[at].max(axis=0)
            for feature, at in zip(features, sides_by_feature, strict=True)
        ]
        return np.cbrt(statistics)  # a chi-square's cube root is about normal, so features can be compared

    def split(self, variable: Variable, values: np.ndarray, fewest: int) -> tuple[float, np.ndarray | None]:
        """The largest score statistic of a division that leaves `fewest` ids on each side, and which rows go left."""
        distinct, level = np.unique(values, return_inverse=True)
        sums, shares = summing(level, len(distinct)) @ self.gradients, np.bincount(level, self.shares)
        orders = [np.arange(len(distinct))]
        if variable.levels:  # along the direction in which the categories differ most
            direction = np.linalg.svd(sums / np.sqrt(shares)[:, None], full_matrices=False)[2][0]
            orders = [np.argsort(sums @ direction / shares, kind="stable")]
        elif np.isnan(distinct[-1]):  # the empty cells may go first as well as last
            orders.append(np.roll(orders[0], 1))
        best, left = 0.0, None
        for order in orders:
            place = np.argsort(order)[level]
            share_left, sum_left = shares[order].cumsum()[:-1], sums[order].cumsum(axis=0)[:-1]
            statistic = np.square(sum_left).sum(axis=1) / np.maximum(share_left * (1 - share_left), _TINY)
            enough_left, enough_right = self._enough(place, fewest), self._enough(place.max() - place, fewest)[::-1]
            statistic[~(enough_left & enough_right)] = 0
            if statistic.max(initial=0) > best:
                best, left = statistic.max(), place <= statistic.argmax()
        return best, left

    def _enough(self, place: np.ndarray, fewest: int) -> np.ndarray:
        """For each place but the last, whether `fewest` ids have a row at it or before it."""
        earliest = np.full(self.ids.max() + 1, place.max())
        np.minimum.at(earliest, self.ids, place)
        return np.bincount(earliest, minlength=place.max() + 1).cumsum()[:-1] >= fewest


def _leading_directions(gradients: csr_array, ids: np.ndarray) -> np.ndarray:
    """Rows × the few directions of the standardised gradients in which the ids differ most."""
    gradients = gradients[:, abs(gradients).max(axis=0).toarray().ravel() > _FLAT]
    of_ids = summing(ids, ids.max() + 1) @ gradients
    # An id's rows may cancel out, so the rows' own spread is a floor.
    spread = np.sqrt(np.maximum(of_ids.power(2).sum(axis=0), gradients.power(2).sum(axis=0) / 4))
    directions = np.eye(len(spread))
    if len(spread) > _DIRECTIONS:
        directions = np.linalg.eigh(gram(of_ids) / np.outer(spread, spread))[1][:, -_DIRECTIONS:]
    return gradients @ (directions / spread[:, None])


def _comparable_gradients(model: WorthModel) -> csr_array:
    """Rows × parameters: each row's gradient, less the mean of the rows that rank as deep as it does.

    Where people differ, first choices lead to other worths than whole rankings do, so those who merely rank fewer
    labels would look like a segment. The first choice is centred apart from the later places: a top-2 list and a
    complete ranking both have one, and can still be compared on it.
    """
    sample = model.sample
    rows, offer, ranks = np.arange(len(sample)), sample.data.offer, sample.data.line_ranks
    first_choices = np.minimum(ranks, 2)
    gradients, exposure = model.gradients(rows), model.exposure(rows)
    of_first = model.gradients(rows, Likelihood(offer, first_choices, sample.weights))
    cells, means = exposure.tocoo(), np.zeros(exposure.nnz)
    for part, answers in ((of_first, first_choices), (gradients - of_first, ranks)):
        depth = _depths(offer, answers)
        by_depth = summing(depth, depth.max() + 1)
        of_depths = (by_depth @ part).toarray() / np.maximum((by_depth @ exposure).toarray(), _TINY)
        means += of_depths[depth[cells.row], cells.col]
    return gradients - csr_array((cells.data * means, cells.coords), cells.shape)


def _depths(offer: Offer, ranks: np.ndarray) -> np.ndarray:
    """A number for each row that is equal for rows that order about equally much."""
    spread = offer.per_ranking(_rank_spread, ranks).sum(axis=1)
    return quantile_bins(spread, int(np.clip(len(offer) // _ROWS_PER_DEPTH, 2, _MOST_DEPTHS)))


def _rank_spread(ranks: np.ndarray) -> np.ndarray:
    """Each ranking's sum of squares, which grows with the labels that it ranks, and shrinks with ties."""
    return np.nansum(np.square(midranks(ranks) - (ranked_count(ranks)[:, None] + 1) / 2), axis=1)
