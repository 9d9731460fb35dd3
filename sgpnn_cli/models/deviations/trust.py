"""How far history may move the order, the chances and the scores, judged on the hidden answers of trials."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.deviations.scale import ScoredCells
from sgpnn_cli.models.deviations.spread import Spread
from sgpnn_cli.models.deviations.trials import HistoryTrial
from sgpnn_cli.rankings.offers import chances
from sgpnn_cli.rankings.pairs import logistic

_PAIRS_PER_CELL = 4  # more pairs of the same ids would add little
_NEWTON_STEPS = 4
_LEAST_BASE_FACTOR = 0.05  # so that labels of which history says nothing keep their order
_DRAWS = 32  # enough to judge many chances together, though not for any one
_SHARES = np.linspace(0, 0.995, 21)  # of the posterior in a mixture. The rest keeps what no draw saw possible
_LEAST_CHANCE = 1e-6  # so that one surprise cannot decide
_SURE_ENOUGH = 1.5  # standard errors of a gain. Pure noise stays below, and plates of eight substrates get above
_SURE_OF_LESS = 2.0  # standard errors by which a smaller share must beat the largest
_COVERAGE = 0.9
_MOST_REACH, _HALVINGS = 6.0, 8  # the search for an interval's reach


@dataclass
class Trust:
    """What history may change. At the defaults, it changes nothing.

    The utilities become `base` times the base utilities plus `shift` times the posterior's shift. `chances` and
    `scores` are the posterior's shares in a mixture with the base. An interval reaches `reach` standard deviations.
    `sureness` is by how many standard errors history improved the chances.
    """

    base: float = 1.0
    shift: float = 0.0
    chances: float = 0.0
    scores: float = 0.0
    reach: float = 0.0
    sureness: float = 0.0


def order_factors(
    spread: Spread, trials: Sequence[HistoryTrial], utilities: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """The factors on the cells' base `utilities` and on their shifts that best predict the order of hidden pairs."""
    found = [_hidden_pairs(spread, trial, utilities, rng) for trial in trials]
    leads, ids = (np.concatenate(parts) for parts in zip(*found, strict=True))
    base, shift = _logistic_regression(leads)
    base = max(base, _LEAST_BASE_FACTOR)
    unmoved, moves = base * leads[:, 0], shift * leads[:, 1]

    # Tau is too noisy to prove a small gain, so the pairs' likelihood must do that, and tau must only not fall.
    ratios = (logistic(unmoved + moves) + _LEAST_CHANCE) / (logistic(unmoved) + _LEAST_CHANCE)
    sureness = _standard_errors(np.log(ratios), ids)
    if shift <= 0 or sureness <= _SURE_ENOUGH:
        return 1.0, 0.0
    kept = 1 - (_SURE_ENOUGH / sureness) ** 2  # a doubtful gain moves little, as in James and Stein's estimate
    if np.sign(unmoved + kept * moves).sum() <= np.sign(unmoved).sum():
        return 1.0, 0.0
    return base, kept * shift


def _hidden_pairs(
    spread: Spread, trial: HistoryTrial, utilities: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For random pairs of hidden cells, by how much the winner leads in base utility and in shift; and their ids."""
    batch = trial.batch
    places = batch.cells.shape[2]
    winners = np.flatnonzero(trial.hidden & batch.answered).repeat(_PAIRS_PER_CELL)
    lists = winners // places
    lengths = batch.present.sum(axis=2).take(lists)
    losers = lists * places + (rng.random(len(winners)) * lengths).astype(int)
    kept = trial.hidden.take(losers) & (batch.values.take(winners) > batch.values.take(losers))
    winners, losers = winners[kept], losers[kept]
    features = np.column_stack([utilities[batch.cells].ravel(), spread.shifts(batch, trial.posterior).ravel()])
    return features[winners] - features[losers], trial.ids[winners // batch.cells[0].size]


def _logistic_regression(leads: np.ndarray) -> list[float]:
    """The two factors under which the winners were likeliest to win, with a unit prior around the base as it is."""
    start = np.array([1.0, 0.0])
    factors = start.copy()
    for _ in range(_NEWTON_STEPS):
        upsets = logistic(-(leads @ factors))
        curvature = (leads.T * (upsets * (1 - upsets))) @ leads + np.eye(2)
        step = np.linalg.solve(curvature, upsets @ leads - (factors - start))
        factors += step / max(1, abs(step[0]) * 2)  # a long step on the base can overshoot
    return factors.tolist()


def chances_share(spread: Spread, trials: Sequence[HistoryTrial], utilities: np.ndarray) -> tuple[float, float]:
    """The posterior's share in the mixture that best predicts each list's best hidden cell, and the gain's sureness."""
    ratios, ids = [], []
    for trial in trials:
        batch, hidden = trial.batch, trial.hidden
        best = hidden & (batch.values == np.where(hidden, batch.values, -np.inf).max(axis=2, keepdims=True))
        asked = (best & batch.answered).any(axis=2) & (best != hidden).any(axis=2)
        base = (chances(utilities[batch.cells], hidden) * best).sum(axis=2)[asked]
        posterior = (spread.first_chances(batch, trial.posterior, hidden, _DRAWS) * best).sum(axis=2)[asked]
        ratios.append((posterior + _LEAST_CHANCE) / (base + _LEAST_CHANCE))
        ids.append(trial.ids[np.nonzero(asked)[0]])
    gains = np.log1p(_SHARES[:, None] * (np.concatenate(ratios) - 1))
    ids_asked, best = np.concatenate(ids), gains.sum(axis=1).argmax()
    sureness = _standard_errors(gains[best], ids_asked)
    if sureness <= _SURE_ENOUGH:
        return 0.0, sureness
    # Trials show fewer answers and take fewer draws than a prediction, so they understate the share.
    is_less = _standard_errors(gains[best] - gains[-1], ids_asked) > _SURE_OF_LESS
    return float(_SHARES[best if is_less else -1]), sureness


def score_share(cells: ScoredCells, truth: np.ndarray, ids: np.ndarray) -> float:
    """The posterior's share in the expected scores of hidden cells, by the squared and the absolute error alike."""
    ranges = np.array([np.ptp(scale.scores) or 1 for scale in cells.scales])[cells.subgroups]
    moves, errors = (cells.expected(1) - cells.base) / ranges, (truth - cells.base) / ranges
    if _standard_errors(moves * errors, ids) <= _SURE_ENOUGH:
        return 0.0
    left = np.abs(errors - _SHARES[:, None] * moves)
    squared, absolute = (left**2).sum(axis=1), left.sum(axis=1)
    return float(_SHARES[np.argmin(squared / squared[0] + absolute / absolute[0])])


def interval_reach(cells: ScoredCells, truth: np.ndarray, share: float) -> float:
    """The fewest standard deviations with which the intervals cover enough of the hidden scores."""
    expected, too_short, enough = cells.expected(share), 0.0, _MOST_REACH
    for _ in range(_HALVINGS):
        reach = (too_short + enough) / 2
        low, high = cells.interval(reach, expected)
        if np.mean((low <= truth) & (truth <= high)) < _COVERAGE:
            too_short = reach
        else:
            enough = reach
    return enough


def _standard_errors(gains: np.ndarray, ids: np.ndarray) -> float:
    """How many standard errors the sum of some gains is above 0, where only different ids are independent."""
    totals = np.bincount(ids, gains)[np.bincount(ids) > 0]
    if len(totals) < 2:
        return 0.0
    return float(totals.mean() * np.sqrt(len(totals)) / (totals.std(ddof=1) or 1))
