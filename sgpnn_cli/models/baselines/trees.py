"""Rankers whose trees predict the whole ranking at once."""

from typing import Literal

import numpy as np

from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.baselines.states import LeafRankings, RankingTrees, Trees
from sgpnn_cli.models.baselines.targets import centred_ranks
from sgpnn_cli.models.baselines.votes import Prior
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.growing.classic import FeatureShare, Grower
from sgpnn_cli.models.parameters import Count, Seed, with_parameters
from sgpnn_cli.rankings.effects import row_centred
from sgpnn_cli.rankings.forms import has_ties
from sgpnn_cli.rankings.pairs import pair_signs

MAX_PAIR_LABELS = 32
_TIE_BREAK = 1e-4  # in places: labels that a row's leaves tie follow all training rows, not the order of the columns


@with_parameters
class ForestMethod(Ranker):
    """The parameters that all forests share. They are random forests, unless they draw `random_cuts`."""

    uses_weights = True
    random_cuts = False

    trees: Count = 100
    features: FeatureShare = "sqrt"
    min_leaf: Count = 1

    def _grower(self, data: Training) -> Grower:
        return Grower(
            data.X,
            self._rng(),
            data.weights,
            features=self.features,
            min_leaf=self.min_leaf,
            bootstrap=not self.random_cuts,
            random_cuts=self.random_cuts,
        )


class _ForestRanker(Ranker):
    """With `ties`, the training rankings in a row's leaves vote on each pair, for the best expected tau_x."""

    state = RankingTrees
    uses_weights = True

    def _grow(self, grower: Grower, data: Training, trees: int, on_pairs: bool) -> RankingTrees:
        """Trees that split on Kendall's tau (`on_pairs`) or else on Spearman's rho, with Borda counts in their leaves.

        The mean tau between a node's rankings is |mean ±1 pair vector|² / pairs, so the best split is that of a
        regression tree on the pair vectors. Past `MAX_PAIR_LABELS` labels the rank vectors stand in.
        """
        rows, labels = data.ranks.shape
        prior, leaves = Prior.of(data.ranks, data.weights), np.empty((trees, rows), np.int32)
        if on_pairs and labels <= MAX_PAIR_LABELS:
            first, second = np.triu_indices(labels, 1)
            identity = np.eye(labels, dtype=np.float32)
            signs, borda = pair_signs(data.ranks, first, second), identity[second] - identity[first]
            forest = grower.forest(signs, trees, borda, leaves)
            unseen = np.isnan(signs).all(axis=0)  # these pairs vote as the others imply
            forest.value += (prior.before - prior.before.T)[first, second][unseen] @ borda[unseen]
        else:
            forest = grower.forest(centred_ranks(data.ranks, data.weights), trees, row_leaves=leaves)
        forest.value += _TIE_BREAK * (prior.before.mean(axis=0) - prior.before.mean(axis=1))
        rankings = LeafRankings(data.ranks.astype(np.float32, order="C"), data.row_weights, leaves, prior)
        return RankingTrees(labels, self._predicts_ties() and has_ties(data.ranks), forest, rankings)


@with_parameters
class RankingTree(_ForestRanker):
    """One tree that splits where the mean Kendall's tau within the children is largest.

    After de Sá, Soares, Knobbe and Cortez, "Label ranking forests", Expert Systems 34 (2017). `random_state` only
    decides between equally good splits.
    """

    standardise = False

    min_leaf: Count = 3
    max_depth: Count | None = None
    ties: bool = False
    random_state: Seed = None

    def _fit(self, data: Training) -> RankingTrees:
        grower = Grower(data.X, self._rng(), data.weights, min_leaf=self.min_leaf, max_depth=self.max_depth)
        return self._grow(grower, data, 1, on_pairs=True)


@with_parameters
class LabelRankingForest(ForestMethod, _ForestRanker):
    """A random forest of ranking trees that vote by Borda count (de Sá et al. 2017).

    Each tree sees a bootstrap sample, and tries `features` of the features at each node: a share, or "sqrt".
    """

    standardise = False

    ties: bool = False
    random_state: Seed = None

    def _fit(self, data: Training) -> RankingTrees:
        return self._grow(self._grower(data), data, self.trees, on_pairs=True)


@with_parameters
class ExtraTrees(ForestMethod, _ForestRanker):
    """Regression on the rank vector by extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

    Each node draws one cut for each of `features` of the features, and keeps the best. Cuts are drawn on the robust
    scale, so that one extreme cell does not attract them all.
    """

    random_cuts = True

    features: FeatureShare = 1.0
    ties: bool = False
    random_state: Seed = None

    def _fit(self, data: Training) -> RankingTrees:
        return self._grow(self._grower(data), data, self.trees, on_pairs=False)


@with_parameters
class ScoreForest(ForestMethod):
    """Extremely randomised trees on the scores, centred in each row, so that they learn what a wrong pick costs.

    Scores may have gaps. Without `target="scores"` the ranks stand in. The other parameters are those of `ExtraTrees`.
    """

    state = Trees
    uses_scores = random_cuts = True

    features: FeatureShare = 1 / 3
    target: Literal["ranks", "scores"] = "ranks"
    random_state: Seed = None

    def _fit(self, data: Training) -> Trees:
        if data.scores is None or data.ordinal[0]:
            costs = centred_ranks(data.ranks, data.weights)
        else:
            costs = row_centred(-data.scores, data.weights)[0]
            if np.isnan(costs).all():  # no row has two scores, so they can only be compared between rows
                costs = np.nanmean(data.scores) - data.scores
        costs = costs / (np.nanmax(np.abs(costs)) or 1)  # so that any unit fits float32
        return Trees(self._grower(data).forest(costs, self.trees))
