"""Ratings as rankings without ties.

The likelihood reads a tie as an order that nobody asked for, which is right for a top-k list. Two equal ratings say
more: that the labels are close. Leaving those close calls out makes the worths about a fifth too large. So equal
ratings are put in a random order, several times over, and each copy gets its share of the row's weight.
"""

from dataclasses import replace

import numpy as np

from sgpnn_cli.explanation.model import EXACT, ROUGH, WorthModel
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.terms import LineTerms
from sgpnn_cli.rankings.forms import canonical, has_preference, last_place, ranked_count
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.learners import each_subgroup, has_scores
from sgpnn_cli.training.splits import derive_seed

# One random order adds noise of half a standard error, however large the data. Copies average that out.
_CELLS = 200_000  # ranked cells of all copies
_ROUGH_CELLS = 20_000  # the same for the many fits of segments and trends
_MOST_COPIES = 4  # in mirrored pairs, these leave a seventh of a standard error
_ROUNDS = 2  # each leaves about a tenth of the last one's bias
_MOST_STRETCH = 1.3  # more is noise, where the worths are all near 0
_TIE_ERROR = 0.4  # on generated ratings of 2 to 10 points and 3 to 12 labels, the bias is at most twice this error
# Fixed, so that worths depend on the data alone. Not 0, or the draws would echo the noise of data simulated with 0.
_SEED = derive_seed("ratings")


def fit_with_ratings(sample: Sample, line_terms: LineTerms, tolerance: float = EXACT) -> WorthModel:
    """The model of a sample, in which the ties of those subgroups that hold ratings are broken."""
    data, rated = sample.data, _rated_subgroups(sample.data)
    if not rated:
        return WorthModel.fit(sample, line_terms, tolerance)
    copies = _copies_needed(sample, _CELLS if tolerance < ROUGH else _ROUGH_CELLS)
    even = _untied(sample, rated, np.zeros(sum(data.sizes)), copies)
    tie_errors = tuple(
        _tie_error(own, sample.weights) if index in rated else 0 for index, own in enumerate(each_subgroup(data))
    )
    if sample.nameless:
        return replace(WorthModel.fit(even, line_terms, tolerance), tie_errors=tie_errors)

    # The better label wins a close call a little more often, so the worths are needed to find the worths.
    worths = even_worths = np.nan_to_num(WorthModel.fit(even, line_terms, ROUGH).worths)
    for _ in range(_ROUNDS):
        model = WorthModel.fit(_untied(sample, rated, worths, copies), line_terms, tolerance)
        worths = np.nan_to_num(model.worths)
    # That step stretches the worths, and with them their errors, which the last fit alone does not show.
    stretch = np.linalg.norm(worths) / np.maximum(np.linalg.norm(even_worths), ROUGH)
    return replace(model, stretch=float(np.clip(stretch, 1, _MOST_STRETCH)), tie_errors=tie_errors)


def with_ties_broken(sample: Sample, worths: np.ndarray) -> Sample:
    """The same rows, with their equal ratings in one random order."""
    return _untied(sample, _rated_subgroups(sample.data), worths, copies=1)


def _rated_subgroups(data: Dataset) -> list[int]:
    """In picks and top-k lists, the question fixes how many labels share first place. In ratings it varies."""
    sharing_first = data.offer.per_ranking(_sharing_first, data.line_ranks)
    return [subgroup for subgroup, counts in enumerate(sharing_first.T) if len(np.unique(counts[counts > 0])) > 1]


def _sharing_first(ranks: np.ndarray) -> np.ndarray:
    """How many lines share first place in each ranking, or 0 where it prefers none."""
    return (ranks == 1).sum(axis=1) * has_preference(ranks)


def _tie_error(data: Dataset, weights: np.ndarray) -> float:
    """Ranks do not say whether a row's last place is the lowest rating. That leaves one of its steps in doubt."""
    if has_scores(data):
        return 0.0
    counts = data.offer.per_ranking(ranked_count, data.line_ranks)[:, 0]
    places = data.offer.per_ranking(last_place, data.line_ranks)[:, 0]
    return _TIE_ERROR * (weights @ (places < counts)) / (weights @ (counts - 1).clip(0))


def _copies_needed(sample: Sample, cells: int) -> int:
    """A counted row stands for many people, and needs as many orders."""
    copies = 2 * max(cells // int(2 * np.count_nonzero(~np.isnan(sample.data.line_ranks))), 1)  # in mirrored pairs
    return copies if sample.counted else min(copies, _MOST_COPIES)


def _untied(sample: Sample, rated: list[int], worths: np.ndarray, copies: int) -> Sample:
    """Copies of the sample, in each of which the equal ratings stand in another order."""
    copied = sample.take(np.tile(np.arange(len(sample)), copies))
    offer, ranks = copied.data.offer, copied.data.line_ranks.copy()
    rng = np.random.default_rng(_SEED)
    for subgroup in rated:
        lines = offer.line_subgroups == subgroup
        ratings = _ratings(copied.data.subgroup(subgroup))
        draws = _opposite_draws(len(ratings) // copies, copies, rng)
        ranks[lines] += _places_in_ties(ratings, np.exp(worths[offer.labels[lines]]), draws)
    untied = replace(copied.data, line_ranks=offer.per_line(canonical, ranks))
    return replace(copied, data=untied, weights=copied.weights / copies)


def _opposite_draws(lines: int, copies: int, rng: np.random.Generator) -> np.ndarray:
    """A number from 0 to 1 for each line of each copy. Every second copy mirrors the last, so noise cancels."""
    draws = rng.random((copies, lines))
    draws[1::2] = 1 - draws[:-1:2]
    return draws.ravel()


def _ratings(data: Dataset) -> np.ndarray:
    """The scores of one subgroup's lines. Ranks have lost the scale, so a row's last place is the lowest rating."""
    return np.asarray(data.line_scores) if has_scores(data) else data.offer.per_line(canonical, -data.line_ranks)


def _places_in_ties(scores: np.ndarray, rates: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """For each line a random number from 0 to 1, lower for the better of two equal ratings.

    Plackett–Luce is a race: each label arrives after an exponential time with its worth as the rate. A rating says in
    which span of time it arrived, and this draws the moment within that span. The lowest rating's span has no end, so
    there the labels stay tied, and the likelihood is exact.
    """
    rated = np.isfinite(scores)
    rate = rates[rated]
    level = np.unique(scores[rated], return_inverse=True)[1]  # 0 is the lowest rating
    arrived = np.bincount(level)
    still_racing = np.cumsum(np.bincount(level, rate)) - np.bincount(level, rate) / 2  # halfway through each span
    hazard = rate * (arrived / still_racing)[level]  # a label's rate times the length of its span
    moment = -np.log1p(draws[rated] * np.expm1(-hazard)) / hazard
    places = np.zeros(scores.shape)
    places[rated] = np.where(level > 0, moment, 0)
    return places
