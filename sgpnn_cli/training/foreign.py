"""A user's own estimator, or a Pipeline, behind the interface of a `Ranker`."""

from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.encoding import FeatureEncoder
from sgpnn_cli.rankings.forms import canonical, has_preference, ranked_count, slices


def last_step(estimator: Any) -> tuple[str, Any]:
    """The estimator that sees the rankings, and the prefix under which it gets its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def accepted(estimator: Any) -> set[str]:
    """The keywords that the last step's `fit` names. One that only has `**kwargs` might drop them unseen."""
    last = last_step(estimator)[1]
    if isinstance(last, GridSearchCV | RandomizedSearchCV):  # these hand the groups to their splitter, and the rest on
        return {"groups", *signature(last.estimator.fit).parameters}
    return set(signature(last.fit).parameters)


def wants_frame(estimator: Any) -> bool:
    """Whether the estimator encodes the features itself, or needs their names."""
    parts = [estimator, *estimator.get_params().values()]
    return any(isinstance(part, Pipeline | Ranker) for part in parts) or "line_features" in accepted(estimator)


class Foreign:
    """Gives `estimator` what its `fit` accepts, and ranks the labels by what it predicts. Equal values tie.

    Features come as unscaled numbers, unless it `wants_frame`. Ranks are integers where none is missing, and otherwise
    floats with NaN. An ordinal target comes as a vector of the levels 1, 2, ...
    """

    def __init__(self, estimator: Any, sizes: list[int]) -> None:
        self.estimator = estimator
        self.sizes = sizes

    def fit(self, X: Any, y: np.ndarray, **more: Any) -> Self:
        prefix, last = last_step(self.estimator)
        on_scores = getattr(last, "target", None) == "scores"
        self.encoder = None if wants_frame(self.estimator) else FeatureEncoder(standardise=False).fit(X)
        blocks = [y[:, at] for at in slices(self.sizes)]
        self.highest = [np.nanmax(block, initial=1) for block in blocks]
        usable = np.any([ranked_count(block) >= min(block.shape[1], 2 - on_scores) for block in blocks], axis=0)
        self.learnt = usable.any() and any(
            has_preference(block.T if block.shape[1] == 1 else block).any() or on_scores for block in blocks
        )
        if not self.learnt:
            return self
        rows = np.flatnonzero(usable)
        more |= {name: more[name][rows] for name in ("sample_weight", "groups", "scores") if name in more}
        if prefix:
            more.pop("line_features", None)  # earlier steps may rename the columns
        y = y[rows] if on_scores or np.isnan(y[rows]).any() else y[rows].astype(int)
        given = {prefix + name: more[name] for name in more.keys() & accepted(last)}
        with config_context(enable_metadata_routing=False):
            self.estimator.fit(self._features(X).take(rows, axis=0), y[:, 0] if y.shape[1] == 1 else y, **given)
        return self

    def predict(self, X: Any) -> np.ndarray:
        shape = (len(X), sum(self.sizes))
        costs = np.asarray(self.estimator.predict(self._features(X)), float) if self.learnt else np.zeros(shape)
        costs = costs[:, None] if costs.ndim == 1 else costs
        if costs.shape != shape:
            raise ValueError(f"predict returned the shape {costs.shape} instead of {shape}")
        if not np.isfinite(costs).all():
            raise FloatingPointError("The model diverged: its predictions hold NaN or infinity.")
        blocks = []
        for size, at, highest in zip(self.sizes, slices(self.sizes), self.highest, strict=True):
            if size == 1:
                blocks.append(np.rint(costs[:, at]).clip(1 if self.learnt else highest, highest))
            else:
                blocks.append(canonical(costs[:, at]))
        return np.hstack(blocks).astype(int)

    @available_if(lambda self: self.learnt and hasattr(last_step(self.estimator)[1], "predict_pairwise"))
    def predict_pairwise(self, X: Any) -> Any:
        """A Pipeline does not pass this method on by itself."""
        estimator, X = self.estimator, self._features(X)
        while isinstance(estimator, Pipeline):
            X, estimator = estimator[:-1].transform(X) if len(estimator) > 1 else X, estimator[-1]
        return estimator.predict_pairwise(X)

    def _features(self, X: Any) -> Any:
        return X if self.encoder is None else self.encoder.transform(X)
