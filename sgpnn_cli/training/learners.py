"""A method with its parameters, and the parts of a dataset that it is fitted on.

scikit-learn is imported only for a user's estimator, since `train` would spend half of its time on that.
"""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cache
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.models.contract import Output
from sgpnn_cli.models.core import Core
from sgpnn_cli.models.fitted import History, Prediction
from sgpnn_cli.models.registry import core_class
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.tables.limits import MAX_CELLS, MAX_LABELS
from sgpnn_cli.training.own_code import cause_of, imported

# A source's number in its dataset, and one of its subgroups or None for all. One model is fitted per part.
Piece = tuple[int, int | None]
Part = tuple[Piece, ...]

RANKS: Set[Output] = frozenset({"costs"})

_registered = cache(core_class)


@cache
def parameter_defaults(estimator: type) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in signature(estimator).parameters.items()}


def _estimator_class(path: str) -> Any:
    """Nothing that a spec names is called unless it is a scikit-learn estimator class."""
    from sklearn.base import BaseEstimator

    found = imported(path, "estimator")
    if not (isinstance(found, type) and issubclass(found, BaseEstimator)):
        raise InputError(f"'{path}' is not a scikit-learn estimator class (a BaseEstimator) with fit and predict.")
    return found


def _built(value: Any) -> Any:
    """A parameter's value. `{estimator: path, params: {...}}` stands for an estimator inside another."""
    if isinstance(value, dict) and "estimator" in value and value.keys() <= {"estimator", "params"}:
        params = {name: _built(inner) for name, inner in value.get("params", {}).items()}
        return _estimator_class(value["estimator"])(**params)
    return value


@dataclass(frozen=True)
class Learner:
    """`name` is a method of the registry or, if `foreign`, the import path of a user's estimator.

    With a `template`, models are clones of that estimator, and `name` is a hash of it.
    """

    name: str
    params: dict[str, Any] = field(default_factory=dict)
    foreign: bool = False
    template: Any = None

    @property
    def estimator_class(self) -> Any:
        if self.template is not None:
            return type(self.template)
        return _estimator_class(self.name) if self.foreign else _registered(self.name)

    @property
    def reads_lines(self) -> bool:
        """Whether it takes line features as lines, and so alternatives without names. Others get `wide` data."""
        return issubclass(self.estimator_class, Core) and self.estimator_class.reads_lines

    def takes(self, parameter: str) -> bool:
        return parameter in parameter_defaults(self.estimator_class)

    @property
    def _defaults(self) -> dict[str, Any]:
        return parameter_defaults(self.estimator_class) if self.template is None else self.template.get_params()

    @property
    def parameters(self) -> list[str]:
        """Those that a user may set."""
        return [name for name in self._defaults if name != "subgroups"]

    def has_parameter(self, name: str) -> bool:
        """`base__k` counts as one of a user's estimator that has `base`."""
        return (name.partition("__")[0] if self.foreign else name) in self.parameters

    def defaults(self, parameters: Iterable[str]) -> dict[str, Any]:
        """The plain default values of some parameters. Stating them makes equal jobs look equal."""
        known = self._defaults
        plain = (name for name in parameters if isinstance(known.get(name, ()), int | float | str | None))
        return {name: known[name] for name in plain if name != "random_state"}

    def with_params(self, params: dict[str, Any]) -> "Learner":
        return replace(self, params=self.params | params)

    def resolved(self, sizes: Sequence[int]) -> "Learner":
        """The same method, with parameters stated that follow from the subgroups' sizes. Equal fits then look equal."""
        if self.foreign or not hasattr(self.estimator_class, "resolved_params"):
            return self
        return replace(self, params=self.estimator_class.resolved_params(self.params, sizes))

    def check(self) -> None:
        """Raise `InputError` for an unknown method or parameter, or a value out of range."""
        valid, called = self.parameters, self._called
        for name in self.params:
            if not self.has_parameter(name):
                hint = suggest(name, valid) if valid else "It takes none."
                raise InputError(f"{called} has no parameter '{name}'. {hint}")
        try:
            model = self.build((2,), 0)
        except Exception as error:
            raise InputError(f"{called} cannot be created: {cause_of(error)}") from None
        if not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise InputError(
                f"'{called}' is not a scikit-learn estimator class (a BaseEstimator) with fit and predict."
            )
        if isinstance(model, Core):
            model.check_params()

    @property
    def _called(self) -> str:
        return self.name if self.template is None else self.estimator_class.__name__

    def table_refusal(self, source: Dataset) -> str | None:
        """Why the method cannot have the table with a column for each label that it needs. None if all is well."""
        if self.reads_lines and not any(_is_users(self.estimator_class, name) for name in ("fit", "predict")):
            return None
        if source.offer.nameless and not self.reads_lines:
            return "It cannot rank alternatives without names; sgpnn-plus and plackett-luce can."
        problem = why_no_columns(source)
        cells = 0 if source.lines is None else len(source) * sum(source.sizes) * source.lines.values.shape[1]
        if not problem and not self.reads_lines and cells > MAX_CELLS:
            problem = f"the rows × labels × line features are {cells:,}, and the limit is {MAX_CELLS:,}"
        return problem and f"It needs a column for each label, but {problem}. Use sgpnn-plus or plackett-luce."

    def refusal(self, source: Dataset) -> str | None:
        """Why the method cannot take this data, as far as that is known before a fit."""
        if refusal := self.table_refusal(source):
            return refusal
        last = _last_step(self.build(source.sizes, 0))
        if _unequal(source.weights) and not _uses_weights(last):
            return "It cannot use weights."
        try:
            for size in source.sizes:
                if size > 1 and hasattr(last, "check_shape"):
                    last.check_shape(len(source), size)
        except InputError as error:
            return str(error)
        return None

    def build(self, sizes: Sequence[int], seed: int) -> Any:
        """An unfitted estimator for subgroups of these sizes. It gets the seed wherever none is set."""
        params: dict[str, Any] = {}
        if self.takes("subgroups"):
            params["subgroups"] = tuple(sizes)
        if self.takes("random_state") and self.template is None:
            params["random_state"] = seed
        params |= {name: _built(value) for name, value in self.params.items()}
        if not self.foreign:
            return self.estimator_class(**params)
        from sklearn.base import clone

        model = self.template
        if model is None:
            own = {name: value for name, value in params.items() if "__" not in name}  # `base__k` is set below
            model = self.estimator_class(**own)
            params = {name: value for name, value in params.items() if name not in own}
        model = clone(model).set_params(**params)  # a default that is an estimator must not be changed in place
        unset = [name for name, value in model.get_params().items() if value is None and name not in self.params]
        return model.set_params(**{name: seed for name in unset if _last_name(name) == "random_state"})

    def parts(self, sources: Sequence[Dataset]) -> list[Part]:
        """What to fit a model on: everything, each source, or each subgroup, as far as the method can join them."""
        if issubclass(self.estimator_class, Core) and hasattr(self.estimator_class, "fit_conjoint"):
            return [tuple((number, None) for number in range(len(sources)))]
        parts: list[Part] = []
        for number, source in enumerate(sources):
            if self.takes("subgroups") or len(source.subgroups) == 1:
                parts.append(((number, None),))
            else:
                parts += [((number, subgroup),) for subgroup in range(len(source.subgroups))]
        return parts

    def fit(self, pieces: Sequence[Dataset], seed: int, history: bool = True) -> Any:
        """A model of a dataset, or of the product of several. It gets all that the data has and it can use.

        Without `history`, it spends no time on learning how known answers should move a prediction.
        """
        sizes = [size for piece in pieces for size in piece.sizes]
        model = self.build(sizes, seed)
        last = _last_step(model)
        if any(_unequal(piece.weights) for piece in pieces) and (len(pieces) > 1 or not _uses_weights(last)):
            raise InputError(f"{self._called} cannot use weights. Choose another method, or leave out --weight.")
        if refusal := next(filter(None, map(self.table_refusal, pieces)), None):
            raise InputError(f"{self._called}: {refusal}")
        if len(pieces) > 1:
            rankings = [piece.ranks for piece in pieces]
            return model.fit_conjoint(list(zip(product_features(pieces), rankings, strict=True)))

        data = pieces[0] if self.reads_lines else pieces[0].wide()
        if self._switches_to_scores(model, data):
            last.target = "scores"
        y = _as_scores(data) if getattr(last, "target", None) == "scores" else data.line_ranks
        if not (self.reads_lines and _says_more(data)) or _is_users(type(model), "fit"):
            y = data.offer.table(y)
        keywords: dict[str, Any] = {
            "sample_weight": data.weights,
            "groups": data.groups,
            "label_features": data.label_features,
            "line_features": data.line_features or None,
        }
        if isinstance(model, Core):
            keywords |= {
                "offer": data.offer if _says_more(data) else None,
                "history": None if history else False,
                "times": data.times,
            }
        else:
            from sgpnn_cli.training.foreign import Foreign

            model = Foreign(model, sizes)
            keywords["scores"] = data.raw_scores
        given = {name: value for name, value in keywords.items() if value is not None and _fit_takes(model, name)}
        return model.fit(data.X, y, **given)

    def _switches_to_scores(self, model: Any, data: Dataset) -> bool:
        """A method that can use the data's scores gets them, unless its `target` was given.

        A user's search stays as it is, since its scoring expects one kind of `y`.
        """
        if not has_scores(data):
            return False
        if not getattr(_last_step(model), "uses_scores", False) or "target" in map(_last_name, self.params):
            return False
        if isinstance(model, Core):
            return True
        from sgpnn_cli.training.foreign import is_search

        return not is_search(model)


def predict(model: Any, data: Dataset, wanted: Set[Output] = RANKS, history: Dataset | None = None) -> Prediction:
    """The `wanted` outputs of a model from `Learner.fit` for the lines of `data`. One that it does not give is None.

    `history` holds known answers, matched to the rows by `groups`. A method that takes no history ignores it.
    """
    if not isinstance(model, Core):
        return model.outputs(data.wide().X, wanted, data.offer)
    fitted = model.fitted_
    data = data if fitted.reads_lines else data.wide()
    known = _as_history(history, data, model) if history and fitted.takes_history else None
    prediction = fitted.predict(data.X, wanted, offer=data.offer, history=known)
    if "costs" in wanted and _is_users(type(model), "predict"):  # a user's subclass has the last word
        given = {"offer": data.offer} if _says_more(data) and "offer" in signature(model.predict).parameters else {}
        prediction.ranks = data.offer.from_table(np.asarray(model.predict(data.X, **given)).reshape(len(data), -1))
    return prediction


def why_no_columns(data: Dataset) -> str | None:
    """Why a table with a column for each label is impossible for this data, or too large to be of use."""
    if max(data.sizes) > MAX_LABELS:
        return f"there are {max(data.sizes):,} labels, and the limit is {MAX_LABELS:,}"
    return data.offer.why_no_table()


def gives(model: Any, output: Output) -> bool:
    """Whether a model from `Learner.fit` has `pairwise` probabilities, or chances of being `first`."""
    return hasattr(model if isinstance(model, Core) else _last_step(model.estimator), f"predict_{output}")


def _as_history(known: Dataset, data: Dataset, model: Core) -> History:
    assert known.groups is not None and data.groups is not None
    scores = _as_scores(known) if getattr(model, "target", None) == "scores" else None
    return History(known.X, known.line_ranks, scores, known.offer, known.groups, data.groups, times=known.times)


def _says_more(data: Dataset) -> bool:
    """Whether the offer says more than that every row has every label."""
    return data.listed is not None or data.offer.nameless


def _is_users(estimator: Any, method: str) -> bool:
    """Whether a user's class has its own `fit` or `predict`. Those deal in tables."""
    return getattr(estimator, method).__module__.partition(".")[0] != "sgpnn_cli"


def product_features(pieces: Sequence[Dataset]) -> list[pd.DataFrame]:
    """Each source's features. Where sources use the same names, each name gets its source's number in front."""
    frames = [pd.DataFrame(piece.wide().X) for piece in pieces]
    names = [name for frame in frames for name in frame.columns]
    if len(set(names)) == len(names):
        return frames
    return [frame.add_prefix(f"{number}:") for number, frame in enumerate(frames)]


def _last_step(model: Any) -> Any:
    if isinstance(model, Core):
        return model
    from sgpnn_cli.training.foreign import last_step

    return last_step(model)


def _last_name(parameter: str) -> str:
    """`target` for `pipeline__ranker__target`."""
    return parameter.rpartition("__")[2]


def _unequal(weights: np.ndarray | None) -> bool:
    return weights is not None and bool((weights != weights[:1]).any())


def _fit_takes(model: Any, keyword: str) -> bool:
    """A user's subclass of one of our methods may have a `fit` with fewer keywords."""
    parameters = signature(model.fit).parameters.values()
    return any(parameter.name == keyword or parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _uses_weights(estimator: Any) -> bool:
    if isinstance(estimator, Core):
        return estimator.uses_weights and _fit_takes(estimator, "sample_weight")
    from sgpnn_cli.training.foreign import accepted

    return "sample_weight" in accepted(estimator)


def _as_scores(data: Dataset) -> np.ndarray:
    """The scores. A ranking without any has its negated ranks instead, and an ordinal target its levels."""
    parts = []
    for piece in each_subgroup(data):
        if has_scores(piece):
            parts.append(np.asarray(piece.line_scores))
        else:
            parts.append(piece.line_ranks if piece.subgroups[0].levels else -piece.line_ranks)
    return data.offer.interleaved(parts)


def has_scores(data: Dataset) -> bool:
    return data.line_scores is not None and not np.isnan(data.line_scores).all()


def each_subgroup(data: Dataset) -> list[Dataset]:
    """A dataset for each subgroup."""
    return [data] if len(data.subgroups) == 1 else list(map(data.subgroup, range(len(data.subgroups))))


def piece_of(source: Dataset, subgroup: int | None) -> Dataset:
    return source if subgroup is None else source.subgroup(subgroup)
