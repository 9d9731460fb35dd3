"""Expected scores from the members' outputs, and the first pick that they argue for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sgpnn_cli.models.plus.intervals import Intervals, fit_intervals
from sgpnn_cli.models.plus.mixture import MANY_LABELS, Beliefs, all_pairs, at_columns
from sgpnn_cli.models.plus.ordering import moved
from sgpnn_cli.models.plus.score_scales import ScoreScale, WayBack, fit_way_back, score_scale
from sgpnn_cli.models.plus.trials import Trials
from sgpnn_cli.models.plus.weighing import nonnegative_solve

_AS_THEY_ARE_ROWS = 60  # the pull towards taking the members' scores as they are is worth this many rows
_TAU_PER_UNIT = 0.3  # what a first pick with one deviation more of score is worth; more would chase rare extremes


@dataclass
class ScoreFactors:
    """A predicted score is the row's level plus the label's lead over that. Both are linear in the members' outputs."""

    leads: dict[str, float]  # on each member's centred utilities
    mean_edge: float  # and on the label's mean edge, through which all members take part
    levels: dict[str, float]  # on each member's mean utility

    def predicted_leads(self, beliefs: Beliefs) -> np.ndarray:
        """Rows × labels: by how much each label is expected to exceed the row's mean."""
        total = self.mean_edge * beliefs.mean_edges
        for name, factor in self.leads.items():
            total = total + factor * beliefs.outputs[name]
        return total - total.mean(axis=1, keepdims=True)

    def predicted(self, beliefs: Beliefs) -> np.ndarray:
        total = self.predicted_leads(beliefs).astype(np.float64)
        for name, factor in self.levels.items():
            total += factor * beliefs.outputs[name].mean(axis=1, keepdims=True)
        return total


@dataclass
class Scoring:
    """It predicts `standardised` scores. Skewed ones it also predicts as `normal` scores, and has a `way_back`."""

    scale: ScoreScale
    standardised: ScoreFactors
    tau_per_unit: float  # how much tau the first pick may cost for a standardised lead that is greater by 1
    normal: ScoreFactors | None = None
    way_back: WayBack | None = None
    intervals: Intervals | None = None

    def leads(self, beliefs: Beliefs) -> np.ndarray:
        return self.standardised.predicted_leads(beliefs)

    def expected(self, beliefs: Beliefs) -> np.ndarray:
        """Rows × labels of expected scores, within the range that training saw."""
        offset, unit, lowest, highest = self.scale
        plain = (offset + unit * self.standardised.predicted(beliefs)).clip(lowest, highest)
        if not self.normal or not self.way_back:
            return plain
        return self.way_back.expected(self.normal.predicted(beliefs), plain).clip(lowest, highest)

    def order(self, beliefs: Beliefs, leads: np.ndarray) -> np.ndarray:
        """The beliefs' order, in which one label has moved to the front if its lead repays the tau that this costs."""
        front = beliefs.order[:, :MANY_LABELS]
        earlier, later = all_pairs(front.shape[1])
        edges = beliefs.edges(front[:, earlier], front[:, later])
        # A label that moves to the front overturns the pairs in which it was the later one.
        is_later = np.eye(front.shape[1], dtype=np.float32)[later]  # pairs × places
        edges_overturned = edges @ is_later
        pairs = max(beliefs.labels * (beliefs.labels - 1) / 2, 1)
        tau_lost = 2 * edges_overturned / pairs  # an overturned pair adds minus its edge, in place of its edge
        gains = self.tau_per_unit * at_columns(leads, front) - tau_lost
        return moved(beliefs.order, gains.argmax(axis=1), 0)


def fit_scoring(
    trials: Trials, beliefs: Beliefs, shares: Mapping[str, float], normal_shares: Mapping[str, float]
) -> Scoring:
    """The scoring that best fits the held-out rows. The shares are the usual ones of the members on either scale."""
    problem, rows = trials.problem, trials.rows
    assert problem.scores is not None
    scale, truth, weights = score_scale(problem.scores), problem.scores[rows], problem.weights[rows]
    scoring = Scoring(scale, _fit_factors(beliefs, problem.aims["scores"][rows], weights, shares), _TAU_PER_UNIT)
    if normal_shares:
        normal, known = problem.aims["normal scores"][rows], ~np.isnan(truth)
        factors = _fit_factors(beliefs, normal, weights, normal_shares)
        predicted, plain = factors.predicted(beliefs)[known], scoring.expected(beliefs)[known]
        way_back = fit_way_back(problem.scores, predicted, normal[known] - predicted, plain, truth[known])
        scoring = replace(scoring, normal=factors, way_back=way_back)
    ids = len(np.unique(problem.groups[rows]))
    intervals = fit_intervals(scoring.expected(beliefs), truth, weights, scale.lowest, scale.highest, ids)
    return replace(scoring, intervals=intervals)


def _fit_factors(
    beliefs: Beliefs, scores: np.ndarray, weights: np.ndarray, shares: Mapping[str, float]
) -> ScoreFactors:
    """The factors that best predict held-out `scores`, pulled towards the members' usual `shares`."""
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
    return ScoreFactors(
        leads=dict(zip(shares, (lead_factor * usual).tolist(), strict=True)),
        mean_edge=mean_edge_factor,
        levels=dict(zip(shares, level_factors, strict=True)),
    )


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
