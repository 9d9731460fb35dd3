"""A method with its parameters, and the parts of a dataset that it is fitted on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from inspect import signature
from typing import Any

from sgpnn_cli.datasets.dataset import Dataset
from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.foreign import Foreign, estimator_class
from sgpnn_cli.models.registry import method_class

# A source's number in its dataset, and one of its subgroups or None for all. One model is fitted per part.
Piece = tuple[int, int | None]
Part = tuple[Piece, ...]


@cache
def _resolve(name: str, foreign: bool) -> tuple[Any, dict[str, Any]]:
    found = estimator_class(name) if foreign else method_class(name)
    return found, {name: parameter.default for name, parameter in signature(found).parameters.items()}


@dataclass(frozen=True)
class Learner:
    """`name` is a method of the registry or, if `foreign`, the import path of a user's estimator."""

    name: str
    params: dict[str, Any] = field(default_factory=dict)
    foreign: bool = False

    @property
    def estimator_class(self) -> Any:
        return _resolve(self.name, self.foreign)[0]

    def takes(self, parameter: str) -> bool:
        return parameter in _resolve(self.name, self.foreign)[1]

    def defaults(self, parameters: Iterable[str]) -> dict[str, Any]:
        """The plain default values of some parameters. Stating them makes equal jobs look equal."""
        known = _resolve(self.name, self.foreign)[1]
        plain = (name for name in parameters if isinstance(known[name], int | float | str | None))
        return {name: known[name] for name in plain if name != "random_state"}

    def with_params(self, params: dict[str, Any]) -> "Learner":
        return replace(self, params=self.params | params)

    def check(self) -> None:
        """Raise `InputError` for an unknown method or parameter, or a value out of range."""
        valid = [name for name in _resolve(self.name, self.foreign)[1] if name != "subgroups"]
        for name in self.params:
            if name not in valid:
                hint = suggest(name, valid) if valid else "It takes none."
                raise InputError(f"{self.name} has no parameter '{name}'. {hint}")
        try:
            model = self.build((2,), 0)
        except Exception as error:
            raise InputError(f"{self.name} cannot be created: {type(error).__name__}: {error}") from None
        model.check_params()

    def build(self, sizes: Sequence[int], seed: int) -> Ranker:
        """An unfitted model for subgroups of these sizes."""
        given = {"random_state": seed, "subgroups": tuple(sizes)}
        model = self.estimator_class(**{name: value for name, value in given.items() if self.takes(name)} | self.params)
        return model if isinstance(model, Ranker) else Foreign(model, list(sizes))

    def parts(self, sources: Sequence[Dataset]) -> list[Part]:
        """What to fit a model on: everything, each source, or each subgroup, as far as the method can join them."""
        if issubclass(self.estimator_class, Ranker) and hasattr(self.estimator_class, "fit_conjoint"):
            return [tuple((i, None) for i in range(len(sources)))]
        return [
            ((i, subgroup),)
            for i, source in enumerate(sources)
            for subgroup in (
                [None] if self.takes("subgroups") or len(source.subgroups) == 1 else range(len(source.subgroups))
            )
        ]

    def fit(self, pieces: Sequence[Dataset], seed: int) -> Ranker:
        """Fit one model on a dataset, or on the product of several."""
        model: Any = self.build([size for piece in pieces for size in piece.sizes], seed)
        if len(pieces) > 1:
            return model.fit_conjoint([(piece.X, piece.ranks) for piece in pieces])
        return model.fit(pieces[0].X, pieces[0].ranks)


def piece_of(source: Dataset, subgroup: int | None) -> Dataset:
    return source if subgroup is None else source.subgroup(subgroup)
