"""Ranking by pairwise comparison: one classifier for each pair of labels, and soft voting.

After Hüllermeier, Fürnkranz, Cheng and Brinker, "Label ranking by learning pairwise preferences", Artificial
Intelligence 172 (2008). A label's cost is Σ_j P(it comes after j).
"""

import warnings
from collections.abc import Callable
from typing import ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.baselines.states import Logistic, PairClassifiers, PairQuestion, SignForest
from sgpnn_cli.models.baselines.trees import ForestMethod
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.parameters import Positive, Seed, with_parameters
from sgpnn_cli.rankings.forms import has_ties
from sgpnn_cli.rankings.pairs import pair_signs, pair_wins
from sgpnn_cli.stats.consensus import tie_chances, win_chances

MAX_TREE_ROWS = 1_000_000_000

Learn = Callable[[np.ndarray], Logistic | SignForest]  # from a column of 1, −1 and NaN


class _Pairwise(Ranker):
    """A pair learns its order from the rows that order it strictly. With `ties`, it also learns whether it ties.

    A pair that always gave one answer, or none, needs no classifier. It votes with its `win_chances`.
    """

    state = PairClassifiers
    uses_weights = True
    max_labels: ClassVar[int]

    def _learner(self, data: Training, classifiers: int) -> Learn:
        raise NotImplementedError

    def check_shape(self, rows: int, labels: int) -> None:
        if labels > self.max_labels:
            raise InputError(
                f"{type(self).__name__} fits a model for every pair of labels, and takes at most {self.max_labels} "
                f"labels, not {labels}. Use extra-trees or iblr."
            )

    def _fit(self, data: Training) -> PairClassifiers:
        ranks, ties = data.ranks, self._predicts_ties() and has_ties(data.ranks)
        wins = pair_wins(ranks, data.weights)
        chances, contested = win_chances(wins), (wins > 0) & (wins.T > 0)
        ordered, tying = np.argwhere(np.triu(contested)), np.empty((0, 2), int)
        if ties:
            tied = np.array([(column[:, None] == ranks).any(axis=0) for column in ranks.T])
            tying = np.argwhere(np.triu(tied & (wins + wins.T > 0)))
        learn = self._learner(data, len(ordered) + len(tying))
        signs = (pair_signs(ranks, *pair) for pair in ordered)
        order = PairQuestion(ordered, [learn(np.where(sign == 0, np.nan, sign)) for sign in signs], chances)
        tie_models = [learn(1 - 2 * np.abs(pair_signs(ranks, *pair))) for pair in tying]
        tie = PairQuestion(tying, tie_models, tie_chances(ranks, data.weights, wins)) if ties else None
        return PairClassifiers(len(wins), ties, order, tie, np.where(contested, 0, 1 - 2 * chances).sum(axis=1))


@with_parameters
class RPC(_Pairwise):
    """A logistic regression for each pair of labels. `C` is the inverse strength of its L2 penalty."""

    max_labels = 200

    C: Positive = 10.0
    ties: bool = False

    def _learner(self, data: Training, classifiers: int) -> Learn:
        model = LogisticRegression(solver="newton-cholesky" if data.X.shape[1] <= 200 else "lbfgs")
        # C multiplies the loss, so it can go into the weights. scikit-learn 1.10 deprecates it as a parameter.
        weights = self.C * data.row_weights

        def learn(signs: np.ndarray) -> Logistic:
            known = ~np.isnan(signs)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model.fit(data.X[known].astype(float), signs[known] > 0, weights[known])
            return Logistic(np.append(model.coef_, model.intercept_))

        return learn


@with_parameters
class PairwiseForest(ForestMethod, _Pairwise):
    """A random forest for each pair of labels. On two classes, its squared error splits as Gini impurity does."""

    standardise = False
    max_labels = 100

    ties: bool = False
    random_state: Seed = None

    def _learner(self, data: Training, classifiers: int) -> Learn:
        if classifiers * self.trees * len(data.X) > MAX_TREE_ROWS:
            raise InputError(
                f"{classifiers:,} pairs × {self.trees:,} trees × {len(data.X):,} rows pass PairwiseForest's limit of "
                f"{MAX_TREE_ROWS:,}. Lower `trees`, or use extra-trees."
            )
        grower = self._grower(data)
        return lambda signs: SignForest(grower.forest(signs[:, None], self.trees))
