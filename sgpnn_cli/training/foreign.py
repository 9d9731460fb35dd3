"""A user's own estimator, Pipeline or search, behind the interface of a `Ranker`."""

from collections.abc import Iterator, Set
from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV
from sklearn.pipeline import Pipeline

from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.contract import Output
from sgpnn_cli.models.encoding import FeatureEncoder
from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.rankings.forms import canonical, slices
from sgpnn_cli.rankings.offers import Offer

_Search = GridSearchCV | RandomizedSearchCV
_SEARCH_FOLDS = 5  # what scikit-learn means by cv=None


def _layers(estimator: Any) -> Iterator[Any]:
    """The estimator and those inside it, down to the one that sees the rankings."""
    while isinstance(estimator, Pipeline | _Search):
        yield estimator
        estimator = estimator[-1] if isinstance(estimator, Pipeline) else estimator.estimator
    yield estimator


def last_step(estimator: Any) -> Any:
    """The estimator that sees the rankings."""
    return list(_layers(estimator))[-1]


def is_search(estimator: Any) -> bool:
    return any(isinstance(layer, _Search) for layer in _layers(estimator))


def accepted(estimator: Any) -> set[str]:
    """The keywords that the last step's `fit` names. One that only has `**kwargs` might drop them unseen."""
    return set(signature(last_step(estimator).fit).parameters)


def _wants_frame(estimator: Any) -> bool:
    """Whether the estimator encodes the features itself, or needs their names."""
    parts = [estimator, *estimator.get_params().values()]
    return any(isinstance(part, Pipeline | Ranker) for part in parts) or "line_features" in accepted(estimator)


def _routed(estimator: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The keywords for `estimator.fit` that bring each of `given` to the last step, if that takes it."""
    if isinstance(estimator, _Search):
        return _routed_through_search(estimator, given)
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        if len(estimator) > 1:  # earlier steps may rename the columns
            given = _without(given, "line_features")
        return {f"{name}__{keyword}": value for keyword, value in _routed(last, given).items()}
    return {keyword: given[keyword] for keyword in given.keys() & accepted(estimator)}


def _routed_through_search(search: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The same for a search. It is changed so that its folds keep each id together, and its estimator gets the ids."""
    ids = given.get("groups")
    id_count = 0 if ids is None else len(np.unique(ids))
    has_own_splitter = not isinstance(search.cv, int | None)
    if ids is None or (id_count == len(ids) and not has_own_splitter):
        return _routed(search.estimator, _without(given, "groups"))
    if not has_own_splitter:
        search.set_params(cv=GroupKFold(min(search.cv or _SEARCH_FOLDS, id_count)))
    if "groups" in _routed(search.estimator, given):
        _put_in_pipeline(search)
    return _routed(search.estimator, given) | {"groups": ids}


def _without(keywords: dict[str, Any], name: str) -> dict[str, Any]:
    return {keyword: value for keyword, value in keywords.items() if keyword != name}


def _put_in_pipeline(search: Any) -> None:
    """A search keeps `groups` for its splitter. Under the name of a Pipeline's step, they reach the estimator too."""
    parameter = "param_grid" if isinstance(search, GridSearchCV) else "param_distributions"
    grids = getattr(search, parameter)
    grids = [grids] if isinstance(grids, dict) else grids
    renamed = [{f"ranker__{name}": values for name, values in grid.items()} for grid in grids]
    search.set_params(estimator=Pipeline([("ranker", search.estimator)]), **{parameter: renamed})


def _shared_out(chances: np.ndarray) -> np.ndarray:
    """The chances, scaled to add up to 1 in each row that has any."""
    return chances / chances.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)


class Foreign:
    """Gives `estimator` every row with what its `fit` accepts, and ranks the labels by what it predicts.

    Equal values tie. Features come as unscaled numbers, unless it encodes them itself. Ranks are integers where none
    is missing, and otherwise floats with NaN. An ordinal target comes as a vector of the levels 1, 2, ...
    """

    def __init__(self, estimator: Any, sizes: list[int]) -> None:
        self.estimator = estimator
        self.sizes = sizes

    def fit(self, X: Any, y: np.ndarray, **given: Any) -> Self:
        on_scores = getattr(last_step(self.estimator), "target", None) == "scores"
        self.encoder = None if _wants_frame(self.estimator) else FeatureEncoder(standardise=False).fit(X)
        self.highest_levels = [np.nanmax(y[:, labels], initial=1) for labels in slices(self.sizes)]
        if not on_scores and not np.isnan(y).any():
            y = y.astype(int)
        keywords = _routed(self.estimator, given)
        with config_context(enable_metadata_routing=False):
            self.estimator.fit(self._features(X), y[:, 0] if y.shape[1] == 1 else y, **keywords)
        return self

    def _ranks(self, X: Any, offer: Offer) -> np.ndarray:
        """Each line's rank in its row, or its level."""
        shape = (len(X), sum(self.sizes))
        costs = np.asarray(self.estimator.predict(self._features(X)), float)
        costs = costs[:, None] if costs.ndim == 1 else costs
        if costs.shape != shape:
            raise ValueError(f"predict returned the shape {costs.shape} instead of {shape}")
        if not np.isfinite(costs).all():
            raise FloatingPointError("The model diverged: its predictions hold NaN or infinity.")
        costs = offer.from_table(costs)
        levels = np.rint(costs).clip(1, np.array(self.highest_levels)[offer.line_subgroups])
        return np.where(offer.is_level, levels, offer.per_line(canonical, costs)).astype(int)

    def outputs(self, X: Any, wanted: Set[Output], offer: Offer) -> Prediction:
        """The ranks, pair probabilities and chances of being first that are `wanted`, where the estimator has them."""
        prediction = Prediction(self._ranks(X, offer) if "costs" in wanted else None)
        if "pairwise" in wanted:
            prediction.pairwise = self._from_last_step("predict_pairwise", X)
        if "first" in wanted and (first := self._from_last_step("predict_first", X)) is not None:
            first = offer.from_table(np.asarray(first, float))
            prediction.first = first if offer.offers_all else offer.per_line(_shared_out, first)
        return prediction

    def _from_last_step(self, method: str, X: Any) -> Any:
        """What a method gives that Pipelines and searches do not pass on. None if the last step lacks it."""
        if not hasattr(last_step(self.estimator), method):
            return None
        estimator, X = self.estimator, self._features(X)
        while isinstance(estimator, Pipeline | _Search):
            if isinstance(estimator, _Search):
                estimator = estimator.best_estimator_
            else:
                X = estimator[:-1].transform(X) if len(estimator) > 1 else X
                estimator = estimator[-1]
        return getattr(estimator, method)(X)

    def _features(self, X: Any) -> Any:
        return X if self.encoder is None else self.encoder.transform(X)
