"""What an ordinal method is, and its two uses: as a scikit-learn classifier and as a label ranker."""

from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.arguments import read_sample_weights
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.baselines.targets import expected_places
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.encoding import FeatureEncoder
from sgpnn_cli.models.features import Features, as_table, column_names, take
from sgpnn_cli.models.ordinal.states import Decision, OrdinalLabels, Predictor, decide
from sgpnn_cli.models.parameters import Checked
from sgpnn_cli.models.preparation import require_same_rows
from sgpnn_cli.tables.limits import MAX_LEVELS

MAX_RANK_LEVELS = 32


class OrdinalMethod:
    """A subclass holds its parameters and writes `_learn`. A `decision` parameter, if any, says what it predicts."""

    def _learn(self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Predictor:
        """A model of P(level > j) for j = 0..J−2. Each of the levels 0..J−1 occurs, and J ≥ 2."""
        raise NotImplementedError

    def _decision(self) -> Decision:
        return getattr(self, "decision", "median")


def kernel_gamma(X: np.ndarray, gamma: float) -> float:
    """The γ of exp(−γ·|x − x'|²): `gamma` over the features' total variance, so that 1 suits any number of them."""
    return float(gamma / (X.var(axis=0, dtype=float).sum() or 1))


class OrdinalRanker(OrdinalMethod, Ranker):
    """Ranks by learning each label's rank as an ordinal target, and sorting the labels by expected rank.

    A label learns from the rows that rank it. Its levels are its expected places, rounded to whole ones or to
    `MAX_RANK_LEVELS` steps where there are more labels, and each stands for its mean. A label that is never ranked
    expects the middle place. A single column is an ordinal target, and gets the method's own prediction.
    """

    state = OrdinalLabels
    native_ordinal = uses_weights = True
    max_rows: ClassVar[int | None] = None

    def check_shape(self, rows: int, labels: int) -> None:
        if self.max_rows and rows > self.max_rows:
            raise InputError(
                f"{type(self).__name__} compares every training row with every other, and takes at most "
                f"{self.max_rows:,} rows, not {rows:,}. Use nclor-ft or nclor-at."
            )

    def _fit(self, data: Training) -> OrdinalLabels:
        labels = data.ranks.shape[1]
        state = OrdinalLabels([], [], self._decision())
        for target in (data.ranks if labels == 1 else expected_places(data.ranks, data.weights)).T:
            known = ~np.isnan(target)
            weights = data.row_weights[known]
            _, levels = np.unique(np.rint(target[known] * min(1, MAX_RANK_LEVELS / labels)), return_inverse=True)
            places = np.bincount(levels, weights * target[known]) / np.bincount(levels, weights)
            state.places.append(places if known.any() else np.array([(labels + 1) / 2]))
            state.predictors.append(
                self._learn(data.X[known], levels, weights, self._rng()) if len(places) > 1 else None
            )
        return state


class OrdinalClassifier(OrdinalMethod, Checked, ClassifierMixin, TransformerMixin, BaseEstimator):
    """A scikit-learn classifier from raw features to one ordered target.

    The target holds whole numbers, or is an ordered pandas Categorical. Text is never sorted by name.
    """

    def fit(self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the rows that have a level. `sample_weight` says how many rows each stands for."""
        self.check_params()
        X = as_table(X)
        classes, levels = _ordered_classes(y)
        require_same_rows(X, levels)
        if len(classes) > MAX_LEVELS:
            raise InputError(f"y has {len(classes):,} levels; the limit is {MAX_LEVELS}.")
        weights = read_sample_weights(sample_weight, len(X))
        weights = np.where(levels >= 0, 1.0 if weights is None else weights, 0)
        X, (occurring, levels) = take(X, weights > 0), np.unique(levels[weights > 0], return_inverse=True)
        self.classes_, self.encoder_, self.n_features_in_ = classes[occurring], FeatureEncoder().fit(X), X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if names := column_names(X):
            self.feature_names_in_ = np.array(names, object)
        encoded, weights = self.encoder_.transform(X), weights[weights > 0]
        self.model_ = self._learn(encoded, levels, weights, self._rng()) if levels.any() else None
        self._finish(encoded, levels, weights)
        return self

    def predict(self, X: Features) -> np.ndarray:
        """One of `classes_` for each row."""
        levels = decide(self._above(X), self._decision())
        return self.classes_[levels]

    def _finish(self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray) -> None:
        """Set the attributes that only the classifier has."""

    def _encoded(self, X: Features) -> np.ndarray:
        check_is_fitted(self)
        return self.encoder_.transform(X, type(self).__name__)

    def _above(self, X: Features) -> np.ndarray:
        encoded = self._encoded(X)
        return np.zeros((len(encoded), 0)) if self.model_ is None else self.model_.predict(encoded)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.classifier_tags.poor_score = True  # on classes without an order
        return tags


def _ordered_classes(y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The classes that occur, lowest first, and each row's index among them, or −1 where it has none."""
    values = column_or_1d(y, warn=True)
    known = values if pd.isna(values).all() else values[pd.notna(values)]
    assert_all_finite(known, input_name="y")
    check_classification_targets(known)
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        categorical = pd.Categorical(y).remove_unused_categories()
        return np.array(categorical.categories.tolist()), categorical.codes.astype(np.intp)
    if values.dtype.kind not in "biuf":
        raise InputError("Text levels need their order: pass y as pd.Categorical(y, levels, ordered=True).")
    levels, classes = pd.factorize(values, sort=True)
    return classes, levels
