"""The `fit`, `predict` and `score` that every method shares.

Nothing here imports scikit-learn, which would take as long as all the rest of training on a small file.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import MethodType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from sgpnn_cli.errors import InputError
from sgpnn_cli.models import arguments
from sgpnn_cli.models.arguments import LineFeatures
from sgpnn_cli.models.contract import PER_LINE, Forecast, Output, State, Training
from sgpnn_cli.models.features import Features, in_order, lines_note
from sgpnn_cli.models.preparation import Preparation, require_same_rows
from sgpnn_cli.rankings.metrics import evaluate_subgroups, headline
from sgpnn_cli.rankings.offers import Offer


class _WhereGiven:
    """A method that exists only where the estimator's state offers its output, so that `hasattr` tells."""

    def __init__(self, output: Output, method: Callable[..., np.ndarray]) -> None:
        self._output, self._method = output, method

    def __get__(self, core: "Core | None", owner: type) -> Callable[..., np.ndarray]:
        if core is None:
            return self._method
        if self._output not in core.state.offers:
            raise AttributeError(f"{owner.__name__} has no {self._method.__name__}.")
        if self._output == "scores" and not core._takes_scores():
            raise AttributeError(f'{self._method.__name__} needs a {owner.__name__} with target="scores".')
        return MethodType(self._method, core)


class _Fold(NamedTuple):
    """A fit on a fold that scikit-learn cut from a dataset, whose `X` has its row numbers as the index.

    Without metadata routing, scikit-learn passes no offer to `score`. The held-out rows of that very dataset then find
    theirs in the `whole`.
    """

    whole: Offer
    note: dict[str, Any]

    @classmethod
    def of(cls, X: Features, offer: Offer | None) -> Self | None:
        if offer is None or offer.cut_from is None or not lines_note(X):
            return None
        whole, rows = offer.cut_from
        return cls(whole, lines_note(X)) if np.array_equal(X.index, rows) else None

    def offer_of(self, X: Features) -> Offer | None:
        return self.whole[X.index] if lines_note(X) == self.note else None


class Core(Preparation):
    """A method from raw features to rankings. `Ranker` makes it a scikit-learn estimator.

    A subclass names its `state`, declares what it takes as `Preparation` describes, and writes `_fit`.
    """

    def _fit(self, data: Training) -> State:
        """Learn from rows of which some hold a strict preference, or whose scores differ."""
        return self._fit_with_forecast(data)[0]

    def _fit_with_forecast(self, data: Training) -> tuple[State, Forecast]:
        """The state, and its utilities and scores for held-out rows of `data`, with NaN in the other rows."""
        raise NotImplementedError

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        label_features: Features | None = None,
        line_features: LineFeatures | None = None,
        offer: Offer | None = None,
        history: bool = True,
        times: ArrayLike | None = None,
    ) -> Self:
        """Learn from rows with their rankings.

        Parameters
        ----------
        X : rows × features: a data frame, an array or a sparse matrix. It may hold text, dates and gaps, or no column.
        y : rows × labels, with subgroups side by side. 1 is best, equal values tie, and NaN or 0 is unranked. With
            `target="scores"`, higher is better and NaN is unknown. With an `offer`, it may be an array with a value for
            each line instead, such as a dataset's `line_ranks`.
        sample_weight : how many rows each stands for. A method that cannot use unequal weights refuses them.
        groups : each row's id. Rows of one id stay on one side wherever the method holds rows out. Without ids, copies
            of a row do.
        label_features : a row for each label, matched to the columns of `y` by name where both have names.
        line_features : for each feature of a row and a label together, the column of `X` that holds it for each label.
        offer : a dataset's `offer`: each row's labels on offer, and their line features in place of `line_features`.
        history : also learn how ids differ, so that known answers can move a prediction. Only `sgpnn-plus` and
            `plackett-luce` do.
        times : when each row happened, as numbers or datetimes. Rows that the method holds out are then later than
            those that it learns from. The same two methods weigh recent rows more, if that helps: see `half_life_`.
        """
        fitted, data = self._prepare(X, y, sample_weight, groups, label_features, line_features, offer, times=times)
        if data is not None and self.weighs_recent and times is not None:
            from sgpnn_cli.models.choice.half_life import choose_recency, weighed

            fitted.recency = choose_recency(data)
            data = weighed(data, fitted.recency)
        if data is not None and self.learns_history and history:
            from sgpnn_cli.models.random_effects.fitting import fit_random_effects

            fitted.state, held_out = self._fit_with_forecast(data)
            ids = np.arange(len(data)) if groups is None else data.groups  # copies of a row are not one person
            fitted.random_effects = fit_random_effects(replace(data, groups=ids), held_out, np.random.default_rng(0))
        elif data is not None:
            fitted.state = self._fit(data)
        fitted.takes_history = self.learns_history and history
        self.fitted_, self._fold = fitted, _Fold.of(X, offer)
        return self

    def predict(self, X: Features, offer: Offer | None = None) -> np.ndarray:
        """Rows × labels: ranks from 1 in each subgroup, equal only with `ties`. An ordinal target gets its level.

        With an `offer`, the ranks count among each row's labels on offer, and the others get 0.
        """
        return self._predict(X, "costs", offer)

    @partial(_WhereGiven, "pairwise")
    def predict_pairwise(self, X: Features, offer: Offer | None = None) -> np.ndarray:
        """Rows × labels × labels: the probability that label i precedes label j, given that they do not tie.

        The diagonal is 0.5. Labels of different subgroups, and ordinal targets, get NaN.
        """
        return self._predict(X, "pairwise", offer)

    @partial(_WhereGiven, "confidence")
    def expected_tau(self, X: Features, offer: Offer | None = None) -> np.ndarray:
        """Rows × subgroups: the tau that the model expects of the ranking that it predicts.

        NaN for ordinal targets, and for rows that lie outside the training data.
        """
        return self._predict(X, "confidence", offer)

    @partial(_WhereGiven, "first")
    def predict_first(self, X: Features, offer: Offer | None = None) -> np.ndarray:
        """Rows × labels: the probability that a label is the best of its subgroup."""
        return self._predict(X, "first", offer)

    @partial(_WhereGiven, "scores")
    def predict_scores(self, X: Features, offer: Offer | None = None) -> np.ndarray:
        """Rows × labels: the expected score. It needs `target="scores"`."""
        return self._predict(X, "scores", offer)

    def score(
        self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None, offer: Offer | None = None
    ) -> float:
        """Mean tau over all scored rows and subgroups. Where there are only ordinal targets, minus the MAE."""
        if offer is None and (fold := getattr(self, "_fold", None)):
            offer = fold.offer_of(X)
        predicted = self.predict(X) if offer is None else self.predict(X, offer)
        sizes = self.fitted_.sizes
        truth = arguments.read_targets(in_order(y, self._y_columns), sizes, self._takes_scores(), self.label_names_)[0]
        require_same_rows(predicted, truth)
        weights = arguments.read_sample_weights(sample_weight, len(truth))
        return headline(evaluate_subgroups(truth, predicted, sizes, weights=weights))

    @property
    def half_life_(self) -> float | None:
        """The time over which a row's weight halves: days for dates, and perhaps infinite. None without `times`."""
        return None if self.fitted_.recency is None else self.fitted_.recency.half_life

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the features, where `fit` was given a data frame."""
        if not self.fitted_.schema.named:
            raise AttributeError("The features had no names.")
        return np.array(self.fitted_.schema.names, object)

    def _predict(self, X: Features, output: Output, offer: Offer | None) -> np.ndarray:
        if not hasattr(self, "fitted_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        X = in_order(X, self._x_columns)
        prediction = self.fitted_.predict(X, {output}, reader=type(self).__name__, offer=offer)
        result = getattr(prediction, "ranks" if output == "costs" else output)
        if result is None:
            raise InputError(f"This {type(self).__name__} cannot give that for the data that it was fitted on.")
        if output not in PER_LINE:
            return result
        if offer is None:
            return result.reshape(-1, sum(self.fitted_.sizes))
        return offer.table(result, np.nan if output == "scores" else 0)
