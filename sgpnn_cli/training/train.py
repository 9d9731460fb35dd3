"""`train`: a method fitted on all rows of a dataset."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.conjoint import Conjoint, Data, sources_of
from sgpnn_cli.errors import InputError
from sgpnn_cli.models.contract import Output
from sgpnn_cli.models.core import Core
from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.models.registry import method_name
from sgpnn_cli.models.schema import Schema
from sgpnn_cli.rankings import metrics
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.bounds import Bound, GivenBounds, enforce, parse_bounds, require_matches
from sgpnn_cli.training.held_out_scores import summary_of
from sgpnn_cli.training.holdout import NO_PAIRS, can_be_scored, held_out_check
from sgpnn_cli.training.learners import Learner, each_subgroup, has_scores, parameter_defaults, piece_of
from sgpnn_cli.training.row_order import training_rows
from sgpnn_cli.training.trained import TrainedModel


def train(
    data: Data | str | PathLike[str],
    method: Any = "sgpnn-plus",
    seed: int = 0,
    *,
    check: bool = False,
    fail_under: GivenBounds = None,
    fail_over: GivenBounds = None,
    **params: Any,
) -> TrainedModel:
    """Fit a method on all rows, with all that the data has and the method can use.

    Parameters
    ----------
    data : what `read` or `load_dataset` returned, a name in the catalogue, or a prepared folder.
    method : a method's name, or an estimator. The estimator itself is left as it is.
    seed : used wherever the method has no `random_state` of its own.
    check : first score the method on held-out rows, beside the constant ranking. See `held_out` of the result.
    fail_under, fail_over : bounds on the held-out scores, such as `"tau=0.8"`. They imply `check`. A miss raises
        `BoundMissed`, whose `result` is the model.
    params : parameters of the method.

    Examples
    --------
    >>> from sgpnn_cli import load_dataset, train
    >>> model = train(load_dataset("iris"), "extra-trees", trees=20, check=True)
    >>> model.held_out[0].better
    True
    """
    learner, bounds = learner_of(method, params), parse_bounds(fail_under, fail_over)
    if isinstance(data, str | PathLike):
        from sgpnn_cli.datasets.opening import open_data
        from sgpnn_cli.reading.options import LabelOptions

        data = open_data(fspath(data), LabelOptions())
    if not isinstance(data, Dataset | Conjoint):
        raise InputError(f"train takes a dataset, not a {type(data).__name__}. Make one with read(table, ranks=[...]).")
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise InputError(f"--seed must be a whole number from 0 to 2**32 - 1, not {seed!r}.")
    model = train_learner(data, learner, int(seed), check, bounds)
    enforce(bounds, summary_of(model.held_out, data.name, model.method), model)
    return model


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


def train_learner(
    data: Data, learner: Learner, seed: int, check: bool = False, bounds: Sequence[Bound] = ()
) -> TrainedModel:
    """Fit on a dataset, or on the sources of a conjoint one. The check measures what `bounds` need."""
    if not any(map(_teaches, sources_of(data))):
        raise InputError("No row prefers one label to another, so there is nothing to learn.")
    sources = [training_rows(source) for source in sources_of(data)]
    for source in sources:
        if refusal := learner.refusal(source):
            raise InputError(f"{learner.name} cannot learn {source.name}: {refusal}")
    held_out = []
    is_scorable = (check or bounds) and any(map(can_be_scored, sources))
    if bounds and not is_scorable:
        raise InputError(f"{bounds[0]} cannot be judged: {NO_PAIRS}.")
    if is_scorable:
        names = _metrics_for(sources, bounds)
        require_matches(bounds, [learner.name, "constant"], names)
        held_out = held_out_check(learner, sources, seed, names)

    parts, estimators = [], []
    for part in learner.parts(sources):
        pieces = [piece_of(sources[source], subgroup) for source, subgroup in part]
        estimators.append(learner.fit(pieces, seed))
        parts.append(_fitted(estimators[-1], pieces[0]))
    reads_lines = all(part.reads_lines for part in parts)
    features = [source.X if reads_lines else source.wide().X for source in sources]
    rankings = [ranking for source in sources for ranking in each_subgroup(source)]
    return TrainedModel(
        method=learner.name,
        params=_changed_params(estimators[0]),
        schema=Schema([field for X in features for field in Schema.fit(X).fields]),
        subgroups=data.subgroups,
        scored=list(map(has_scores, rankings)),
        recipe=sources[0].recipe if len(sources) == 1 else {},
        parts=parts,
        pick_one=[metrics.is_pick_one(each.line_ranks, each.line_scores, each.offer) for each in rankings],
        held_out=held_out,
        one_row_per_id=all(source.groups is None or pd.Index(source.groups).is_unique for source in sources),
        has_repeats=any(source.offer.has_repeats for source in sources),
    )


def _metrics_for(sources: Sequence[Dataset], bounds: Sequence[Bound]) -> list[str]:
    """The metrics that the check can measure on this data. `regret@K` is among them if a bound names it."""
    subgroups = [group for source in sources for group in source.subgroups]
    names = []
    if not all(group.levels for group in subgroups):
        names += [*metrics.RANKING_METRICS, "log_loss", "gap_closed"]
        names += [bound.metric for bound in bounds if metrics.regret_depth(bound.metric)]
    if any(group.levels for group in subgroups):
        names += metrics.ORDINAL_METRICS
    are_scored = any(map(has_scores, sources))
    return [name for name in dict.fromkeys(names) if are_scored or not metrics.needs_scores(name)]


def _teaches(source: Dataset) -> bool:
    """Canonical ranks hold a preference wherever they go past 1."""
    return 1 in source.sizes or bool((source.line_ranks > 1).any()) or has_scores(source)


def _changed_params(estimator: Any) -> dict[str, Any]:
    """The parameters that differ from their defaults. Those that cannot change the result are not stored."""
    if method_name(estimator) is None:
        return {}
    defaults = parameter_defaults(estimator.__class__)
    params = {name: np.asarray(getattr(estimator, name)).tolist() for name in defaults}
    return {
        name: value
        for name, value in params.items()
        if name not in ("n_jobs", "subgroups")
        and value != defaults[name]
        and isinstance(value, int | float | str | list | dict)
    }


@dataclass
class _UsersPart:
    """A user's estimator in the place of a `Fitted`."""

    reads_lines: ClassVar[bool] = False
    takes_new_labels: ClassVar[bool] = False
    takes_history: ClassVar[bool] = False
    recency: ClassVar[None] = None

    estimator: Any
    schema: Schema
    sizes: Sequence[int]
    unranked: np.ndarray

    def predict(self, X: pd.DataFrame, wanted: Set[Output], offer: Offer, **unused: Any) -> Prediction:
        return self.estimator.outputs(X[self.schema.names], wanted, offer)


def _fitted(estimator: Any, piece: Dataset) -> Any:
    if isinstance(estimator, Core):
        return estimator.fitted_
    unranked = np.flatnonzero(np.isnan(piece.ranks).all(axis=0))
    return _UsersPart(estimator, Schema.fit(piece.wide().X), piece.sizes, unranked)
