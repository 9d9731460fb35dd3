"""Instance-based label ranking."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np

from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.baselines.neighbours import NeighbourIndex
from sgpnn_cli.models.baselines.states import Neighbourhoods
from sgpnn_cli.models.baselines.votes import Prior
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.parameters import Count, with_parameters
from sgpnn_cli.rankings.effects import row_centred
from sgpnn_cli.rankings.forms import has_preference, has_ties, rank_targets
from sgpnn_cli.rankings.metrics import row_metrics

MAX_HELD_OUT = 1000
_LATEST = 0.2  # of rows in time, as one of five folds
_HELD_OUT_CELLS = 200_000  # rows × labels: many labels tell a good k from fewer rows
_TIE_BREAK = 1e-9  # labels that the neighbours tie follow all training rows, not the order of the columns
_GAP_SHARE = 0.05  # of a label's overall place, where a neighbour does not rank it: it decides only if none does


@with_parameters
class IBLR(Ranker):
    """The Mallows centre of the rankings of a row's nearest neighbours.

    After Cheng, Hühn and Hüllermeier, "Decision tree and instance-based learning for label ranking", ICML 2009. With
    `weights="dudani"`, neighbour i of k weighs (d_k − d_i) / (d_k − d_1). Each weight is multiplied by the share of
    the labels that the neighbour ranks. `scaling` gives every feature the same range, or every number the same
    variance. Where `neighbours` (k) or `scaling` is None, it is chosen by the tau of up to `MAX_HELD_OUT` evenly
    spaced training rows, each predicted without its own group. After `fit`, `neighbours_` is k.

    With `ties`, the neighbours vote on each pair, and the ranking has the best expected tau_x.
    """

    state: ClassVar[type[Neighbourhoods]] = Neighbourhoods
    candidates: ClassVar[tuple[int, ...]] = (3, 5, 7, 10, 15, 20, 30, 50, 100)  # for k
    uses_weights = holds_rows = True

    neighbours: Count | None = None
    weights: Literal["dudani", "uniform"] = "dudani"
    scaling: Literal["range", "standard"] | None = None
    ties: bool = False

    def _fit(self, data: Training) -> Neighbourhoods:
        X, ranks = data.X, np.ascontiguousarray(data.ranks)
        centred, effects = row_centred(rank_targets(ranks), data.weights)
        rows = {
            "labels": ranks.shape[1],
            "ties": self.ties and has_ties(ranks),
            "distance_weights": self.weights,
            "ranks": ranks,
            "borda": np.where(np.isnan(centred), _GAP_SHARE * effects, centred + _TIE_BREAK * effects),
            "row_weights": data.row_weights,
            "places": np.unique(np.ascontiguousarray(X).view(f"V{X[0].nbytes}")[:, 0], return_inverse=True)[1],
            "prior": Prior.of(ranks, data.weights),
        }
        wanted = [int(self.neighbours)] if self.neighbours else self.candidates
        fits = []
        for scaling in [self.scaling] if self.scaling else ["range", "standard"]:
            spans = np.ptp(X, axis=0) if scaling == "range" else np.ones(X.shape[1], np.float32)
            factors = np.divide(1, spans, out=np.zeros_like(spans), where=spans > 0)
            index = NeighbourIndex.build(X * factors)
            state = self.state(index=index, factors=factors, neighbours=min(wanted[0], len(X)), **rows)
            fits.append((0.0, state) if self.neighbours and self.scaling else _best_k(state, data, wanted))
        state = max(fits, key=lambda fit: fit[0])[1]
        self.neighbours_ = state.neighbours
        return state


def _best_k(state: Neighbourhoods, data: Training, wanted: Sequence[int]) -> tuple[float, Neighbourhoods]:
    """The best sum of held-out taus, and `state` with its k."""
    groups = data.groups if data.groups.any() else np.arange(len(data.X))  # one group leaves only rows to hold out
    is_judged = has_preference(state.ranks)
    if (periods := data.periods(1, _LATEST)) is not None:  # the latest rows then find only earlier neighbours
        groups, is_judged = periods, is_judged & (periods == 0)
    others = len(groups) - int(np.bincount(groups)[groups[is_judged]].max(initial=0))
    if others < 2 or not is_judged.any():
        return 0.0, state
    candidates = sorted({min(k, others) for k in wanted})
    scorable = np.flatnonzero(is_judged)
    taus = np.zeros(len(candidates))
    most = min(MAX_HELD_OUT, 1 + _HELD_OUT_CELLS // state.labels)
    for held in state.batches(scorable[:: -(-len(scorable) // most)]):
        distances, rows = state.index.query(data.X[held] * state.factors, candidates[-1], (groups[held], groups))
        for i, k in enumerate(candidates):
            costs = state.centres(rows[:, :k], state.weigh(distances[:, :k]))
            taus[i] += state.row_weights[held] @ row_metrics(state.ranks[held], costs, names=["tau"])[:, 0]
    return taus.max(), replace(state, neighbours=candidates[taus.argmax()] if len(wanted) > 1 else state.neighbours)
