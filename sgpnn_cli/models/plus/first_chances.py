"""The chance that a label is the best on offer: a softmax over a few measures of how it stands against the others.

Each measure has a factor, which is fitted to held-out rows. An edge is 2 · P(one label precedes another) − 1.
"""

import warnings
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from sgpnn_cli.models.plus.mixture import MANY_LABELS, Beliefs, by_set_size
from sgpnn_cli.rankings.offers import chances

SCORE_LEAD = "score lead"  # the measure that comes from the expected scores, and not from the pairs

_LEAST_EDGE = -0.998  # no label's chance against another counts as below 1 in 1,000
# Pairs alone cannot tell Gumbel noise, where "in a crowd" has the factor 0, from Gaussian noise, where it has 0.25.
_USUAL_FACTORS = {"luce": 1.0, "luce in a crowd": 0.1, "hardest win": 0.0, "mean edge": 0.0}
_RIDGE = 16  # the precision of a Gaussian prior: a factor is expected within ±0.25 of its usual value
_MOST_STEPS, _TOLERANCE = 100, 1e-3  # of Newton's method
_LONGEST_STEP = 0.5  # a full step can overshoot where the winners are nearly certain


def _luce(beliefs: Beliefs) -> np.ndarray:
    """The log of the chance that Luce's choice axiom gives from the pairs: 1 / Σ of every label's odds against it."""
    if beliefs.labels > MANY_LABELS:
        return beliefs.log_worths
    edges = beliefs.table.clip(_LEAST_EDGE)
    return -np.log(((1 - edges) / (1 + edges)).sum(axis=2))


def _luce_in_a_crowd(beliefs: Beliefs) -> np.ndarray:
    """Luce's measure, 0 for two labels and growing with their number. Under Gaussian noise, favourites win more."""
    return _luce(beliefs) * np.float32(np.log(beliefs.labels / 2))


def _hardest_win(beliefs: Beliefs) -> np.ndarray:
    """The log of twice each label's chance of beating its strongest rival.

    Where a label usually beats all others or none, as a solver that may time out does, that is its chance to be first.
    """
    if beliefs.labels > MANY_LABELS:
        worths = beliefs.log_worths
        sorted_worths = np.sort(worths, axis=1)
        best, second_best = sorted_worths[:, -1:], sorted_worths[:, -2:-1]
        strongest_rival = np.where(worths == best, second_best, best)
        edges = np.tanh((worths - strongest_rival) / 2)
    else:
        is_itself = np.eye(beliefs.labels, dtype=bool)
        edges = beliefs.table.min(axis=2, where=~is_itself, initial=1)
    return np.log1p(edges.clip(_LEAST_EDGE))


_MEASURES: dict[str, Callable[[Beliefs], np.ndarray]] = {
    "luce": _luce,
    "luce in a crowd": _luce_in_a_crowd,
    "hardest win": _hardest_win,
    "mean edge": lambda beliefs: beliefs.mean_edges,
    # Only models from format 2 use these.
    "mean utility": lambda beliefs: beliefs.mean_utilities,
    "all wins": lambda beliefs: np.log1p(beliefs.table.clip(_LEAST_EDGE)).sum(axis=2),
}


def first_chances(factors: Mapping[str, float], beliefs: Beliefs, score_leads: np.ndarray | None) -> np.ndarray:
    """Rows × labels, summing to 1 in each row. `factors` names the measures to use."""
    return chances(_measures(list(factors), beliefs, score_leads) @ np.array(list(factors.values())))


def _measures(names: list[str], beliefs: Beliefs, score_leads: np.ndarray | None) -> np.ndarray:
    """Rows × labels × measures."""
    measures = [score_leads if name == SCORE_LEAD else _MEASURES[name](beliefs) for name in names]
    return np.moveaxis(np.array(measures, np.float64), 0, 2)


class _Batch(NamedTuple):
    """Held-out rows that rank equally many labels."""

    measures: np.ndarray  # rows × those labels × measures
    wins: np.ndarray  # rows × those labels: 1 for the first, or an equal part of that for each of several
    row_weights: np.ndarray  # rows × 1


def fit_first_factors(
    beliefs: Beliefs, score_leads: np.ndarray | None, ranks: np.ndarray, row_weights: np.ndarray
) -> dict[str, float]:
    """The factors that best predict which of its ranked labels each held-out row put first."""
    usual = _USUAL_FACTORS if score_leads is None else {**_USUAL_FACTORS, SCORE_LEAD: 0.0}
    batches = []
    for rows, labels in by_set_size(~np.isnan(ranks)):
        if labels.shape[1] > 1:
            leads = None if score_leads is None else score_leads[rows[:, None], labels]
            measures = _measures(list(usual), beliefs.among(rows, labels), leads)
            is_first = ranks[rows[:, None], labels] == 1
            batches.append(_Batch(measures, is_first / is_first.sum(axis=1, keepdims=True), row_weights[rows, None]))
    factors = _most_probable_factors(batches, np.array(list(usual.values())))
    return dict(zip(usual, factors.tolist(), strict=True))


def _most_probable_factors(batches: list[_Batch], usual: np.ndarray) -> np.ndarray:
    """The factors of a conditional logit with a ridge around the `usual` ones, by Newton's method."""
    factors = usual.copy()
    for _ in range(_MOST_STEPS):
        slope, curvature = _RIDGE * (usual - factors), _RIDGE * np.eye(len(usual))
        for measures, wins, row_weights in batches:
            predicted = chances(measures @ factors)
            expected_measures = np.einsum("rl,rlm->rm", predicted, measures)
            centred = (measures - expected_measures[:, None]).reshape(-1, len(usual))
            slope += (row_weights * wins).ravel() @ centred
            curvature += centred.T @ (centred * (row_weights * predicted).reshape(-1, 1))
        step = np.linalg.solve(curvature, slope)
        length = np.abs(step).max()
        factors += step * _LONGEST_STEP / max(length, _LONGEST_STEP)
        if length < _TOLERANCE:
            return factors
    warnings.warn("The chances of being first did not converge, so they may be less well calibrated.", stacklevel=2)
    return factors
