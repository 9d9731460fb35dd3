"""`train`: a method fitted on all rows of a dataset."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.conjoint import Conjoint, Data, sources_of
from sgpnn_cli.errors import InputError
from sgpnn_cli.models.contract import Output
from sgpnn_cli.models.core import Core
from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.models.registry import method_name
from sgpnn_cli.rankings.forms import has_preference, ranked_count, slices
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.tables.schema import Schema
from sgpnn_cli.training.learners import Learner, parameter_defaults, piece_of
from sgpnn_cli.training.trained import TrainedModel


def train(
    data: Data | str | PathLike[str], method: Any = "sgpnn-plus", seed: int = 0, *, check: bool = False, **params: Any
) -> TrainedModel:
    """Fit a method on all rows, with all that the data has and the method can use.

    Parameters
    ----------
    data : what `read` or `load_dataset` returned, a name in the catalogue, or a prepared folder.
    method : a method's name, or an estimator. The estimator itself is left as it is.
    seed : used wherever the method has no `random_state` of its own.
    check : first score the method on held-out rows, beside the constant ranking. See `held_out` of the result.
    params : parameters of the method.

    Examples
    --------
    >>> from sgpnn_cli import load_dataset, train
    >>> model = train(load_dataset("iris"), "extra-trees", trees=20, check=True)
    >>> model.held_out[0].better
    True
    """
    learner = learner_of(method, params)
    if isinstance(data, str | PathLike):
        from sgpnn_cli.datasets.opening import open_data
        from sgpnn_cli.reading.options import LabelOptions

        data = open_data(fspath(data), LabelOptions())
    if not isinstance(data, Dataset | Conjoint):
        raise InputError(f"train takes a dataset, not a {type(data).__name__}. Make one with read(table, ranks=[...]).")
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise InputError(f"--seed must be a whole number from 0 to 2**32 - 1, not {seed!r}.")
    return train_learner(data, learner, int(seed), check)


def learner_of(method: Any, params: dict[str, Any]) -> Learner:
    """A checked learner, which uses all cores unless it is told otherwise."""
    if isinstance(method, str):
        learner = Learner(method)
        learner = learner.with_params({"n_jobs": -1} if learner.takes("n_jobs") else {})
    elif hasattr(method, "get_params") and not isinstance(method, type):
        learner = Learner(method_name(method) or type(method).__name__, foreign=True, template=method)
    else:
        raise InputError(f"--method takes a method's name or an estimator instance, not {method!r}.")
    learner = learner.with_params(params)
    learner.check()
    return learner


def train_learner(data: Data, learner: Learner, seed: int, check: bool = False) -> TrainedModel:
    """Fit on a dataset, or on the sources of a conjoint one."""
    if not any(map(_teaches, sources_of(data))):
        raise InputError("No row prefers one label to another, so there is nothing to learn.")
    sources = [training_rows(source) for source in sources_of(data)]
    for source in sources:
        if refusal := learner.refusal(source):
            raise InputError(f"{learner.name} cannot learn {source.name}: {refusal}")
    held_out = []
    if check:
        from sgpnn_cli.training.holdout import held_out_check

        held_out = held_out_check(learner, sources, seed)
    pieces = [[piece_of(sources[i], subgroup) for i, subgroup in part] for part in learner.parts(sources)]
    estimators = [learner.fit(own, seed) for own in pieces]
    model = TrainedModel(
        learner.name,
        _changed_params(estimators[0]),
        Schema([field for source in sources for field in Schema.fit(source.X).fields]),
        data.subgroups,
        [bool(has) for source in sources for has in _has_scores(source)],
        sources[0].recipe if len(sources) == 1 else {},
        [_part(estimator, own[0]) for estimator, own in zip(estimators, pieces, strict=True)],
    )
    model.held_out = held_out
    return model


def training_rows(source: Dataset) -> Dataset:
    """A file's rows that have labels, in an order that follows from their content alone.

    Long form has no row order, and no line for a row without labels, yet must train the same model as its wide twin.
    """
    if not source.recipe:
        return source
    arrays = (source.ranks, source.raw_scores, source.weights)
    order = np.arange(len(source))
    for i, array in reversed(list(enumerate(arrays))):
        if array is not None:
            content = pd.DataFrame(np.nan_to_num(array), source.X.index)  # NaNs may differ in their bits
            content = content if i else pd.concat([source.X, content], axis=1)
            hashes = pd.util.hash_pandas_object(content, index=False).to_numpy()
            order = order[np.argsort(hashes[order], kind="stable")]
    return source.take(order[ranked_count(source.ranks)[order] > 0])


def _has_scores(source: Dataset) -> list[bool]:
    scores = source.raw_scores
    return [scores is not None and not np.isnan(scores[:, at]).all() for at in slices(source.sizes)]


def _teaches(source: Dataset) -> bool:
    return any(_has_scores(source)) or any(
        group.levels or has_preference(source.ranks[:, at]).any()
        for group, at in zip(source.subgroups, slices(source.sizes), strict=True)
    )


def _changed_params(estimator: Any) -> dict[str, Any]:
    """As a record in the file. Those that cannot change the result are left out, so that it has the same bytes."""
    if method_name(estimator) is None:
        return {}
    defaults = parameter_defaults(estimator.__class__)
    params = {name: np.asarray(getattr(estimator, name)).tolist() for name in defaults}
    return {
        name: value
        for name, value in params.items()
        if name not in ("n_jobs", "subgroups")
        and value != defaults[name]
        and isinstance(value, int | float | str | list)
    }


@dataclass
class _Own:
    """A user's estimator in the place of a `Fitted`."""

    estimator: Any
    schema: Schema
    sizes: Sequence[int]
    unranked: np.ndarray

    def predict(self, X: pd.DataFrame, wanted: Set[Output], judge: bool = False) -> Prediction:
        return Prediction(np.asarray(self.estimator.predict(X[self.schema.names])).astype(int))


def _part(estimator: Any, piece: Dataset) -> Any:
    if isinstance(estimator, Core):
        return estimator.fitted_
    return _Own(estimator, Schema.fit(piece.X), piece.sizes, np.flatnonzero(np.isnan(piece.ranks).all(axis=0)))
