"""A subgroup's head, fitted to what the members predicted for held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.plus import blend
from sgpnn_cli.models.plus.heads import Head, Mixture, Scoring, Standing, Utilities, logits_of, margins, picked, softmax
from sgpnn_cli.models.plus.plans import Entry
from sgpnn_cli.models.plus.problem import Problem, Ranking
from sgpnn_cli.rankings.forms import ranked_count

PRIOR = "prior"

_USUAL_PRIOR = (0.05, 0.9)  # its weight and scale
_SCORED_COMPARISONS = 24_000
_MOST_PLACE_PAIRS = 1024
_SCORE_ROWS = 60  # the pull towards taking the members' scores as they are
_FIRST_ROWS = 4  # the pull on the factors of the chance of being first
_STAKE = 0.3  # tau that a first pick with one deviation more of score is worth; more chases rare extreme scores


@dataclass(frozen=True)
class HeldOut:
    """Rows of a problem, and each member's utilities for them from a fit without them."""

    problem: Problem
    rows: np.ndarray
    utilities: Utilities

    def comparisons(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows × slots of winners, losers and weights."""
        pairs, slots = self.problem.comparisons, max(_SCORED_COMPARISONS // (len(self.rows) + 1), 8)
        shares = pairs.shares(self.rows, slots) * self.problem.weights[self.rows, None]
        return pairs.winners[self.rows, :slots], pairs.losers[self.rows, :slots], shares


def mixture(held: HeldOut, entries: Mapping[str, Entry], rng: np.random.Generator) -> Mixture:
    winners, losers, shares = held.comparisons()
    used = shares.any(axis=1)
    if not used.any():  # one known cell in a row compares nothing, but members that learn scores can still rank
        names = [name for name in held.utilities if name != PRIOR and entries[name].score_weight(held.problem)]
        names = names or [PRIOR]
        return Mixture(dict.fromkeys(names, 1 / len(names)), dict.fromkeys(names, 1.0))
    names, shares = [*(name for name in held.utilities if name != PRIOR), PRIOR], shares[used]
    groups = np.unique(held.problem.groups[held.rows[used]], return_inverse=True)[1]
    found = [margins(held.utilities[name], winners, losers)[used] for name in names]
    usual = [(entries[name].usual_weight(held.problem), entries[name].scale) for name in names[:-1]]
    usual_weights, usual_scales = zip(*usual, _USUAL_PRIOR, strict=True)
    scales = [
        blend.pooled_scale(blend.best_scale(margin, shares), usual, int(groups.max()) + 1)
        for margin, usual in zip(found, usual_scales, strict=True)
    ]
    edges = np.tanh(np.array(found) * np.array(scales, np.float32)[:, None, None] / 2)
    weights = blend.weights(edges, shares, groups, np.array(usual_weights), rng)
    if not held.problem.describes_labels:  # otherwise the prior knows less than the members do, even without any row
        weights *= blend.belief(np.tensordot(weights, edges, 1), edges[-1], shares, groups)
        weights[-1] += 1 - weights.sum()
    blended, kept = np.tensordot(weights.astype(np.float32), edges, 1), np.flatnonzero(weights > 1e-4)
    return Mixture(
        {names[i]: float(weights[i]) for i in kept},
        {names[i]: scales[i] for i in kept},
        blend.sharpening(logits_of(blended), shares),
        blend.trust(blended, shares, groups),
    )


def head(
    held: HeldOut,
    mixed: Mixture,
    scored: Mapping[str, float],
    scale: tuple[float, float] | None,
    rng: np.random.Generator,
) -> Head:
    """`scored` has each member's weight in the expected scores, and `scale` is the offset and unit of the scores."""
    part = held.problem.truth
    assert isinstance(part, Ranking)
    standing = mixed.standing(held.utilities)
    result = Head(mixed, *_place_pairs(held, standing.order, rng), np.zeros(0))
    if scale:
        result.scoring = _scoring(held, standing, scored, *scale)
    features = result.first_features(held.utilities, standing)
    result.first = _first(features, part.ranks[held.rows], held.problem.weights[held.rows])
    return result


def _place_pairs(held: HeldOut, order: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Where in the predicted order the pairs stood that the truth ordered, and how often."""
    winners, losers, shares = held.comparisons()
    places, labels = np.argsort(order, axis=1), order.shape[1]
    if not shares.any():
        return np.array([np.arange(labels - 1), np.arange(1, labels)]), np.full(labels - 1, 1 / (labels - 1))
    one, other = (picked(places, side)[shares > 0] for side in (winners, losers))
    pairs, weights = np.minimum(one, other) * labels + np.maximum(one, other), shares[shares > 0].astype(np.float64)
    if labels * (labels - 1) // 2 > _MOST_PLACE_PAIRS:
        pairs, weights = rng.choice(pairs, _MOST_PLACE_PAIRS, p=weights / weights.sum()), np.ones(_MOST_PLACE_PAIRS)
    distinct, which = np.unique(pairs, return_inverse=True)
    return np.array(np.divmod(distinct, labels)), np.bincount(which, weights) / weights.sum()


def _first(features: np.ndarray, ranks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The factors of a softmax over each row's ranked labels, by Newton's method. Tied winners share the win."""
    start = np.r_[0.3, 0.5, np.zeros(features.shape[2] - 2)]
    used = ranked_count(ranks) > 1
    features, ranks, weights = features[used], ranks[used], weights[used, None]
    won, closed = (ranks == 1) / np.sum(ranks == 1, axis=1, keepdims=True), np.where(np.isnan(ranks), -1e9, 0)
    factors, flat = start.copy(), features.reshape(-1, len(start))
    for _ in range(12):
        chances = softmax(features @ factors + closed)
        mean = np.einsum("rl,rlf->rf", chances, features)
        curvature = flat.T @ (flat * (weights * chances).reshape(-1, 1)) - mean.T @ (weights * mean)
        slope = (weights * (won - chances)).ravel() @ flat - _FIRST_ROWS * (factors - start)
        step = np.linalg.solve(curvature + _FIRST_ROWS * np.eye(len(start)), slope)
        factors += step / max(1, 2 * np.abs(step[0]), np.abs(step).max())
        if np.abs(step).max() < 1e-3:
            break
    return factors


def _scoring(held: HeldOut, standing: Standing, scored: Mapping[str, float], offset: float, unit: float) -> Scoring:
    assert held.problem.scores is not None
    truth = held.problem.scores[held.rows]
    weights = held.problem.weights[held.rows, None]
    seen, names = ~np.isnan(truth), [name for name in held.utilities if scored.get(name)]

    def level(values: np.ndarray) -> np.ndarray:
        return np.where(seen, values, 0).sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(1)

    def fitted(columns: list[np.ndarray], target: np.ndarray, start: np.ndarray) -> list[float]:
        design, wanted = (np.column_stack([(c * weights**0.5)[seen] for c in part]) for part in (columns, [target]))
        gram = design.T.astype(np.float64) @ design
        pull = _SCORE_ROWS * gram.diagonal() / (len(truth) + 1) + 1e-9
        return blend.nonnegative((gram + np.diag(pull))[None], design.T @ wanted[:, 0] + pull * start)[0].tolist()

    members, shares = [held.utilities[name] for name in names], np.array([scored[name] for name in names], float)
    shares /= shares.sum() or 1
    # The shares stay fixed: the trials' small forests look worse than the final ones are.
    flat = np.ones_like(truth)
    pooled = sum((share * member for share, member in zip(shares, members, strict=True)), 0 * flat)
    lead, borda = fitted([c - level(c) for c in (pooled, standing.borda)], truth - level(truth), np.array([1, 0]))
    levels = fitted([level(c) * flat for c in members], level(truth) * flat, shares) if names else []
    leads, kept = (dict(zip(names, map(float, factors), strict=True)) for factors in (lead * shares, levels))
    return Scoring(offset, unit, leads, borda, kept, _STAKE)
