"""The held-out test: each of training's ids shows some of its answers, and the others are predicted."""

from collections.abc import Iterator
from functools import cached_property
from math import ceil

import numpy as np
import pandas as pd

from sgpnn_cli.models.random_effects.covariance import Estimate
from sgpnn_cli.models.random_effects.evidence import Answers
from sgpnn_cli.models.random_effects.gaussians import Gaussian
from sgpnn_cli.models.random_effects.predictive import Predictive, predictives
from sgpnn_cli.models.random_effects.sampling import Effort, Sample
from sgpnn_cli.rankings.forms import canonical, has_preference, last_place
from sgpnn_cli.stats.by_id import credit, z_score
from sgpnn_cli.stats.calibration import fit_first_factors

COVERAGE, _MOST_COVERAGE = 0.9, 0.93
_MOST_REPEATS = 16  # of one unit, with other answers hidden. More would mostly repeat each other
_MOST_LINES = 300_000  # of all repeats together, where rows are very long
_SHRINKAGES = (0.1, 0.3, 0.6, 1.0)  # that are tried. Finer steps are lost in the noise
_PAIRS_PER_CELL = 4  # more pairs of the same ids would add little
_RIDGE = 2  # the precision of the sharpness around 1. Where only first places are careful, it can reach 2
_POOLED_CELLS = 20  # the multiplier of all labels counts as this many ids for each label's
_MOST_MULTIPLIER = 6.0  # the normal scale ends near ±3


class Trials:
    """The sample's rows, with a prior for each id that was fitted without it, and the posterior from what it showed."""

    def __init__(self, sample: Sample, found: Estimate, effort: Effort, rng: np.random.Generator) -> None:
        affordable = max(_MOST_LINES // len(sample.ranks), 1)
        self._repeats = min(ceil(effort.trials / len(sample.owners)), _MOST_REPEATS, affordable)
        self._sample = sample = sample.repeated(self._repeats)
        self._noise = found.noise
        prior = Gaussian(np.tile(found.mean, (len(sample.folds), 1)), found.between[1 + sample.folds])
        within = None if found.within is None else found.within[1 + sample.folds[sample.owners]]
        self._prior = prior.take(sample.owners).widened(within)

        shown = _shown(sample, rng)
        self._hidden = ~np.isnan(sample.ranks) & ~shown
        # The labels that a ranking does not show come after those that it does.
        ranks = np.where(self._hidden, len(sample.ranks) + 1, sample.ranks)
        answers = Answers(sample.rows, ranks, np.where(shown, sample.scores, np.nan), sample.units)
        self._posterior = answers.posteriors(sample.owners, prior, within, found.noise, effort.trial_steps).units
        self._pairs = _hidden_pairs(sample, self._hidden, rng)

    def shrinkage(self, is_level: np.ndarray) -> tuple[np.ndarray, float]:
        """The factor on each coefficient's move that best predicts hidden pairs, and the z-score of moving at all.

        That ids differ in the level of their scores needs no proof, and could not change a pair.
        """
        ids = self._sample.origins[self._sample.rows.offer.rows[self._pairs[0]]]
        base = self._sample.rows.utilities
        without = self._log_chances(base)
        gains = [self._log_chances(base + factor * self._moves) - without for factor in _SHRINKAGES]
        best = _SHRINKAGES[np.argmax(np.sum(gains, axis=1))]
        # The smallest move shows best whether its direction is right, as in a score test.
        return np.maximum(best * credit(gains[0], ids), is_level), z_score(gains[0], ids)

    def sharpness(self, shrinkage: np.ndarray, picks_only: list[bool]) -> np.ndarray:
        """For each subgroup, the factor on log-worths that best predicts hidden first places. Picks need none."""
        sample, factors = self._sample, np.ones(len(picks_only))
        if all(picks_only) or not shrinkage.all():
            return factors
        utilities = np.nan_to_num(sample.rows.utilities) + shrinkage.min() * self._moves
        hidden_ranks = np.where(self._hidden, sample.ranks, np.nan)
        offer = sample.rows.offer.bare()
        # Of any scores, one is the highest. The rest of a ranking has no first place. A ranking in which all tie is
        # always hidden, and so would count too often.
        ranks = np.where(
            sample.rows.is_scored, offer.per_line(canonical, hidden_ranks), offer.per_line(_unless_tied, hidden_ranks)
        )
        weights = np.full(len(offer), 1 / self._repeats)
        for subgroup in np.flatnonzero(np.logical_not(picks_only)).tolist():
            predictors, own_ranks = (offer.of_subgroups(values, subgroup) for values in (utilities[:, None], ranks))
            own = offer.subgroups(subgroup)
            [factors[subgroup]] = fit_first_factors(own, predictors, own_ranks, weights, np.ones(1), _RIDGE)
        return factors

    def multipliers(self, shrinkage: np.ndarray) -> np.ndarray:
        """How many standard deviations a 90% interval must reach: without and with history × the design's labels."""
        is_scored = ~np.isnan(self._sample.scores) & self._sample.rows.is_scored
        if not is_scored.any():
            return np.full((2, len(self._noise)), _MOST_MULTIPLIER)
        without = self._multipliers(np.zeros_like(shrinkage), is_scored)
        return np.array([without, self._multipliers(shrinkage, is_scored & self._hidden)])

    def _predictives(self, shrinkage: np.ndarray, cells: np.ndarray) -> Iterator[Predictive]:
        coefficients = self._posterior.shrunk(self._prior, shrinkage)
        return predictives(self._sample.rows, cells, coefficients, self._prior, self._sample.units, self._noise)

    @cached_property
    def _moves(self) -> np.ndarray:
        """How far the whole posterior moves each hidden cell's log-worth. A shrunk one moves it about in proportion."""
        moves = np.zeros(self._hidden.shape)
        for predictive in self._predictives(np.ones(self._sample.rows.design.size), self._hidden):
            moves[predictive.lines] = predictive.moves
        return moves

    def _log_chances(self, utilities: np.ndarray) -> np.ndarray:
        """The log of the chance that each hidden pair gets for its true order."""
        winners, losers = self._pairs
        return -np.logaddexp(0, utilities[losers] - utilities[winners])

    def _multipliers(self, shrinkage: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """The split-conformal multiplier of each label, pulled towards that of all."""
        sample, needed = self._sample, np.full(cells.shape, np.nan)
        for predictive in self._predictives(shrinkage, cells):
            assert predictive.scale is not None
            truth, means = sample.scores[predictive.lines], predictive.means
            above, below = predictive.scale.edge(truth, "left") - means, means - predictive.scale.edge(truth, "right")
            needed[predictive.lines] = (np.maximum(above, below) / predictive.deviations).clip(0, _MOST_MULTIPLIER)
        lines = np.flatnonzero(~np.isnan(needed))
        if not len(lines):
            return np.full(len(self._noise), _MOST_MULTIPLIER)
        table = pd.DataFrame({"needed": needed[lines], "id": sample.origins[sample.rows.offer.rows[lines]]})
        # Conformal prediction adds COVERAGE / ids, for a new id. Half of that will do, as an id has several cells.
        coverage = min(COVERAGE * (1 + 0.5 / table["id"].nunique()), _MOST_COVERAGE)
        pooled = table["needed"].quantile(coverage)
        by_label = table.groupby(sample.rows.label_rows[lines])
        own, ids = by_label["needed"].quantile(coverage), by_label["id"].nunique()
        multipliers = (ids * own + _POOLED_CELLS * pooled) / (ids + _POOLED_CELLS)
        return multipliers.reindex(range(len(self._noise)), fill_value=pooled).to_numpy()


def _unless_tied(ranks: np.ndarray) -> np.ndarray:
    return np.where(has_preference(ranks)[:, None], ranks, np.nan)


def _shown(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """The lines of each unit's first answers, from one to all but one. Given its effects, the others are independent.

    A unit answers its subgroups and rows in time, or else in a random order: a ranking from the top, and scores at
    random.
    """
    rows, ranks, offer = sample.rows, sample.ranks, sample.rows.offer
    rankings = offer.rows, offer.line_subgroups
    last = offer.per_ranking(last_place, ranks)[rankings]
    lines = np.flatnonzero(np.where(rows.is_scored, ~np.isnan(ranks), ranks < last))
    turns = rng.permutation(offer.counts.size).reshape(offer.counts.shape)[rankings][lines]
    if sample.times is not None:
        turns += offer.counts.size * np.unique(sample.times, return_inverse=True)[1][offer.rows[lines]]
    within_turn = np.where(rows.is_scored[lines], rng.random(len(lines)), (ranks / last)[lines])
    units = sample.units[offer.rows[lines]]
    places = pd.Series(turns + within_turn).groupby(units).rank(method="dense").to_numpy()

    answers = np.ones(len(sample.owners))
    np.maximum.at(answers, units, places)
    draws = rng.random(len(answers))
    # Of scores, few are likelier to be known than many. Where an id has several units, a new one may have none.
    counts = answers ** (draws**1.5) if rows.is_scored.any() else 1 + draws * (answers - 1)
    counts[(np.bincount(sample.owners)[sample.owners] > 1) & (rng.random(len(counts)) < 0.5)] = 0
    shown = np.zeros(ranks.shape, bool)
    shown[lines] = places <= counts[units]
    return shown


def _hidden_pairs(sample: Sample, hidden: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random pairs of hidden lines of one ranking that do not tie: their winners and their losers."""
    offer, lines = sample.rows.offer, np.flatnonzero(hidden)
    rankings = offer.line_rankings[lines]
    one = np.arange(len(lines)).repeat(_PAIRS_PER_CELL)
    other = rng.integers(np.searchsorted(rankings, rankings)[one], np.searchsorted(rankings, rankings, "right")[one])
    ranks = sample.ranks[lines]
    return lines[np.where(ranks[one] < ranks[other], [one, other], [other, one])[:, ranks[one] != ranks[other]]]
