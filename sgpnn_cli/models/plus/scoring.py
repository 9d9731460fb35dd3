"""Expected scores from the members' outputs, and the first pick that they argue for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sgpnn_cli.models.plus.intervals import Intervals, fit_intervals
from sgpnn_cli.models.plus.mixture import MANY_LABELS, Beliefs, all_pairs, at_columns
from sgpnn_cli.models.plus.ordering import moved
from sgpnn_cli.models.plus.weighing import nonnegative_solve

_AS_THEY_ARE_ROWS = 60  # the pull towards taking the members' scores as they are is worth this many rows
_TAU_PER_UNIT = 0.3  # what a first pick with one deviation more of score is worth; more would chase rare extremes


class ScoreScale(NamedTuple):
    """Members learn (score − `offset`) / `unit`. Training's scores lay from `lowest` to `highest`."""

    offset: float
    unit: float
    lowest: float
    highest: float

    def standardised(self, scores: np.ndarray) -> np.ndarray:
        return ((scores - self.offset) / self.unit).astype(np.float32)


def score_scale(scores: np.ndarray) -> ScoreScale:
    """The scale on which scores have a mean of 0, and a spread of 1 within a row."""
    within_rows = np.nanstd(scores - np.nanmean(scores, axis=1, keepdims=True))
    unit = float(within_rows or np.nanstd(scores) or 1)
    return ScoreScale(float(np.nanmean(scores)), unit, float(np.nanmin(scores)), float(np.nanmax(scores)))


@dataclass
class Scoring:
    """A standardised expected score is the row's level plus the label's lead over that."""

    scale: ScoreScale
    lead_factors: dict[str, float]  # on each member's centred utilities
    mean_edge_factor: float  # and on the label's mean edge, through which all members take part
    level_factors: dict[str, float]  # on each member's mean utility
    tau_per_unit: float  # how much tau the first pick may cost for a lead that is greater by 1
    intervals: Intervals | None

    def leads(self, beliefs: Beliefs) -> np.ndarray:
        """Rows × labels: by how much each label's standardised score is expected to exceed the row's mean."""
        total = self.mean_edge_factor * beliefs.mean_edges
        for name, factor in self.lead_factors.items():
            total = total + factor * beliefs.outputs[name]
        return total - total.mean(axis=1, keepdims=True)

    def expected(self, beliefs: Beliefs) -> np.ndarray:
        """Rows × labels of expected scores, within the range that training saw."""
        total = self.leads(beliefs).astype(np.float64)
        for name, factor in self.level_factors.items():
            total += factor * beliefs.outputs[name].mean(axis=1, keepdims=True)
        return (self.scale.offset + self.scale.unit * total).clip(self.scale.lowest, self.scale.highest)

    def order(self, beliefs: Beliefs, leads: np.ndarray) -> np.ndarray:
        """The beliefs' order, in which one label has moved to the front if its lead repays the tau that this costs."""
        front = beliefs.order[:, :MANY_LABELS]
        earlier, later = all_pairs(front.shape[1])
        edges = beliefs.edges(front[:, earlier], front[:, later])
        edges_overturned = edges @ np.eye(front.shape[1], dtype=np.float32)[later]  # by moving each place to the front
        pairs = max(beliefs.labels * (beliefs.labels - 1) / 2, 1)
        gains = self.tau_per_unit * at_columns(leads, front) - 2 * edges_overturned / pairs
        return moved(beliefs.order, gains.argmax(axis=1), 0)


def fit_scoring(
    beliefs: Beliefs, scores: np.ndarray, weights: np.ndarray, shares: Mapping[str, float], scale: ScoreScale
) -> Scoring:
    """The factors that best predict held-out `scores`, which are standardised. `shares` are the members' usual ones."""
    known = ~np.isnan(scores)

    def level(values: np.ndarray) -> np.ndarray:
        """Each row's mean over its known cells, in every cell."""
        means = np.where(known, values, 0).sum(axis=1) / known.sum(axis=1).clip(1)
        return np.broadcast_to(means[:, None], scores.shape)

    usual = np.array(list(shares.values())) / (sum(shares.values()) or 1)
    outputs = [beliefs.outputs[name] for name in shares]
    # In the leads the members keep their usual shares, since a trial's small forest looks worse than the final one is.
    pooled = sum((share * output for share, output in zip(usual, outputs, strict=True)), np.zeros_like(scores))
    predictors = [pooled - level(pooled), beliefs.mean_edges - level(beliefs.mean_edges)]
    lead_factor, mean_edge_factor = _regression(predictors, scores - level(scores), weights, np.array([1.0, 0.0]))
    level_factors = _regression(list(map(level, outputs)), np.where(known, level(scores), np.nan), weights, usual)
    scoring = Scoring(
        scale=scale,
        lead_factors=dict(zip(shares, (lead_factor * usual).tolist(), strict=True)),
        mean_edge_factor=mean_edge_factor,
        level_factors=dict(zip(shares, level_factors, strict=True)),
        tau_per_unit=_TAU_PER_UNIT,
        intervals=None,
    )
    truth = scale.offset + scale.unit * scores.astype(np.float64)
    scoring.intervals = fit_intervals(scoring.expected(beliefs), truth, weights, scale.lowest, scale.highest)
    return scoring


def _regression(
    predictors: list[np.ndarray], target: np.ndarray, weights: np.ndarray, usual: np.ndarray
) -> list[float]:
    """Non-negative factors on the `predictors` that fit the target's known cells, pulled towards the `usual` ones."""
    if not predictors:
        return []
    known, root_weights = ~np.isnan(target), np.sqrt(weights[:, None], dtype=np.float64)
    design = np.column_stack([(predictor * root_weights)[known] for predictor in predictors])
    gram = design.T @ design
    pull = _AS_THEY_ARE_ROWS * gram.diagonal() / (len(target) + 1) + 1e-9
    products = design.T @ (target * root_weights)[known]
    return nonnegative_solve((gram + np.diag(pull))[None], products + pull * usual)[0].tolist()
