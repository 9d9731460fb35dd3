"""A method with its parameters, and the parts of a dataset that it is fitted on.

scikit-learn is imported only for a user's estimator, since `train` would spend half of its time on that.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from inspect import signature
from typing import Any

import numpy as np

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.models.core import Core
from sgpnn_cli.models.registry import core_class
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.own_code import cause_of, imported

# A source's number in its dataset, and one of its subgroups or None for all. One model is fitted per part.
Piece = tuple[int, int | None]
Part = tuple[Piece, ...]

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

    def takes(self, parameter: str) -> bool:
        return parameter in parameter_defaults(self.estimator_class)

    def defaults(self, parameters: Iterable[str]) -> dict[str, Any]:
        """The plain default values of some parameters. Stating them makes equal jobs look equal."""
        known = parameter_defaults(self.estimator_class) if self.template is None else self.template.get_params()
        plain = (name for name in parameters if isinstance(known.get(name, ()), int | float | str | None))
        return {name: known[name] for name in plain if name != "random_state"}

    def with_params(self, params: dict[str, Any]) -> "Learner":
        return replace(self, params=self.params | params)

    def check(self) -> None:
        """Raise `InputError` for an unknown method or parameter, or a value out of range."""
        known = parameter_defaults(self.estimator_class) if self.template is None else self.template.get_params()
        valid, called = [name for name in known if name != "subgroups"], self._called
        for name in self.params:
            if name not in valid and not (self.foreign and name.partition("__")[0] in valid):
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

    def refusal(self, source: Dataset) -> str | None:
        """Why the method cannot take this data, as far as that is known before a fit."""
        model = self.build(source.sizes, 0)
        last = self._last_step(model)[1]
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
        own = {"subgroups": tuple(sizes)} | ({"random_state": seed} if self.template is None else {})
        params = {name: value for name, value in own.items() if self.takes(name)}
        params |= {name: _built(value) for name, value in self.params.items()}
        if self.template is None:
            model = self.estimator_class(**{name: params.pop(name) for name in list(params) if "__" not in name})
        else:
            model = self.template
        if self.foreign:
            from sklearn.base import clone

            model = clone(model).set_params(**params)  # a default that is an estimator must not be changed in place
            unset = (name for name, value in model.get_params().items() if value is None and name not in self.params)
            model.set_params(**{name: seed for name in unset if name.rpartition("__")[2] == "random_state"})
        return model

    def parts(self, sources: Sequence[Dataset]) -> list[Part]:
        """What to fit a model on: everything, each source, or each subgroup, as far as the method can join them."""
        if issubclass(self.estimator_class, Core) and hasattr(self.estimator_class, "fit_conjoint"):
            return [tuple((i, None) for i in range(len(sources)))]
        return [
            ((i, subgroup),)
            for i, source in enumerate(sources)
            for subgroup in (
                [None] if self.takes("subgroups") or len(source.subgroups) == 1 else range(len(source.subgroups))
            )
        ]

    def fit(self, pieces: Sequence[Dataset], seed: int) -> Any:
        """Fit one model on a dataset, or on the product of several. It gets all that the data has and it can use."""
        sizes = [size for piece in pieces for size in piece.sizes]
        model, data = self.build(sizes, seed), pieces[0]
        prefix, last = self._last_step(model)
        if any(_unequal(piece.weights) for piece in pieces) and (len(pieces) > 1 or not _uses_weights(last)):
            raise InputError(f"{self._called} cannot use weights. Choose another method, or leave out --weight.")
        if len(pieces) > 1:
            return model.fit_conjoint([(piece.X, piece.ranks) for piece in pieces])
        has_scores = data.raw_scores is not None and not np.isnan(data.raw_scores).all()
        if has_scores and getattr(last, "uses_scores", False) and f"{prefix}target" not in self.params:
            last.target = "scores"
        y = _as_scores(data) if getattr(last, "target", None) == "scores" else data.ranks
        more = {
            "sample_weight": data.weights,
            "groups": data.groups,
            "label_features": data.label_features,
            "line_features": data.line_features or None,
        }
        if not isinstance(model, Core):
            from sgpnn_cli.training.foreign import Foreign

            model, more["scores"] = Foreign(model, sizes), data.raw_scores
        given = {name: value for name, value in more.items() if value is not None and _passes(model, name)}
        return model.fit(data.X, y, **given)

    @staticmethod
    def _last_step(model: Any) -> tuple[str, Any]:
        if isinstance(model, Core):
            return "", model
        from sgpnn_cli.training.foreign import last_step

        return last_step(model)


def _unequal(weights: np.ndarray | None) -> bool:
    return weights is not None and bool((weights != weights[:1]).any())


def _passes(model: Any, keyword: str) -> bool:
    """A user's subclass of one of our methods may have a `fit` with fewer keywords."""
    parameters = signature(model.fit).parameters.values()
    return any(parameter.name == keyword or parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _uses_weights(estimator: Any) -> bool:
    if isinstance(estimator, Core):
        return estimator.uses_weights and _passes(estimator, "sample_weight")
    from sgpnn_cli.training.foreign import accepted

    return "sample_weight" in accepted(estimator)


def _as_scores(data: Dataset) -> np.ndarray:
    """The scores. A ranking without any has its negated ranks instead, and an ordinal target its levels."""
    blocks = []
    for at in slices(data.sizes):
        ranks = data.ranks[:, at]
        if data.raw_scores is None or np.isnan(data.raw_scores[:, at]).all():
            blocks.append(ranks if ranks.shape[1] == 1 else -ranks)
        else:
            blocks.append(data.raw_scores[:, at])
    return np.hstack(blocks)


def piece_of(source: Dataset, subgroup: int | None) -> Dataset:
    return source if subgroup is None else source.subgroup(subgroup)
