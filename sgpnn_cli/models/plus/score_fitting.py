"""Fit the expected scores to the members' outputs for held-out rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from sgpnn_cli.models.plus.mixture import Beliefs
from sgpnn_cli.models.plus.score_scales import fit_way_back, score_scale
from sgpnn_cli.models.plus.scoring import ScoreFactors, Scoring
from sgpnn_cli.models.plus.trials import Trials

_AS_THEY_ARE_ROWS = 60  # the pull towards taking the members' scores as they are is worth this many rows
_SCORES_OF_A_SURE_MEAN = 30  # the mean's own error then adds about 3% to the squared error of a prediction
_TAU_PER_UNIT = 0.3  # what a first pick with one deviation more of score is worth; more would chase rare extremes


def fit_scoring(trials: Trials, beliefs: Beliefs, shares: Mapping[str, float], normal_members: list[str]) -> Scoring:
    """The scoring that best fits the held-out rows. The `normal_members` predict skewed scores as normal scores."""
    problem, rows = trials.problem, trials.rows
    assert problem.scores is not None
    scale, truth, weights = score_scale(problem.scores), problem.scores[rows], problem.weights[rows]
    if list(shares) == ["label-means"] and (~np.isnan(problem.scores)).sum(axis=0).min() >= _SCORES_OF_A_SURE_MEAN:
        # Shrinking them to the middle would gain nothing, and multiply the time of a quick algorithm among slow ones.
        factors = ScoreFactors(leads={"label-means": 1.0}, mean_edge=0.0, levels={"label-means": 1.0})
    else:
        factors = _fit_factors(beliefs, problem.aims["scores"][rows], weights, shares)
    scoring = Scoring(scale, factors, _TAU_PER_UNIT)
    if normal_members:
        normal, known = problem.aims["normal scores"][rows], ~np.isnan(truth)
        factors = _fit_factors(beliefs, normal, weights, dict.fromkeys(normal_members, 1))
        predicted, plain = factors.predicted(beliefs)[known], scoring.expected(beliefs)[known]
        way_back = fit_way_back(problem.scores, predicted, normal[known] - predicted, plain, truth[known])
        scoring = replace(scoring, normal=factors, way_back=way_back)
    return scoring


def _fit_factors(
    beliefs: Beliefs, scores: np.ndarray, weights: np.ndarray, shares: Mapping[str, float]
) -> ScoreFactors:
    """The factors that best predict held-out `scores`, pulled towards the members' prior `shares`."""
    known = ~np.isnan(scores)

    def level(values: np.ndarray) -> np.ndarray:
        """Each row's mean over its known cells, in every cell."""
        means = np.where(known, values, 0).sum(axis=1) / known.sum(axis=1).clip(1)
        return np.broadcast_to(means[:, None], scores.shape)

    prior = np.array(list(shares.values())) / (sum(shares.values()) or 1)
    outputs = [beliefs.outputs[name] for name in shares]
    # In the leads the members keep their prior shares, since a trial's small forest looks worse than the final one is.
    pooled = sum((share * output for share, output in zip(prior, outputs, strict=True)), np.zeros_like(scores))
    predictors = [pooled - level(pooled), beliefs.mean_edges - level(beliefs.mean_edges)]
    lead_factor, mean_edge_factor = _regression(predictors, scores - level(scores), weights, np.array([1.0, 0.0]))
    level_factors = _regression(list(map(level, outputs)), np.where(known, level(scores), np.nan), weights, prior)
    return ScoreFactors(
        leads=dict(zip(shares, (lead_factor * prior).tolist(), strict=True)),
        mean_edge=mean_edge_factor,
        levels=dict(zip(shares, level_factors, strict=True)),
    )


def _regression(
    predictors: list[np.ndarray], target: np.ndarray, weights: np.ndarray, prior: np.ndarray
) -> list[float]:
    """Non-negative factors on the `predictors` that fit the target's known cells, pulled towards the `prior` ones."""
    if not predictors:
        return []
    known, root_weights = ~np.isnan(target), np.sqrt(weights[:, None], dtype=np.float64)
    design = np.column_stack([(predictor * root_weights)[known] for predictor in predictors])
    pull = np.sqrt(_AS_THEY_ARE_ROWS * np.square(design).sum(axis=0) / (len(target) + 1) + 1e-9)
    return nnls(np.vstack([design, np.diag(pull)]), np.append((target * root_weights)[known], pull * prior))[0].tolist()
