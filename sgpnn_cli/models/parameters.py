"""An estimator's parameters, and their checks against its annotations."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, dataclass_transform, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from sgpnn_cli.errors import InputError

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Coding = Literal["order", "paper"]
Seed = Annotated[int, Field(ge=0, lt=2**32)] | np.random.RandomState | None
T = TypeVar("T")


@dataclass_transform(eq_default=False)
def with_parameters(estimator: type[T]) -> type[T]:
    """Write the `__init__` that scikit-learn expects: it stores each annotated field, and does nothing else."""
    return dataclass(eq=False, repr=False)(estimator)


@cache
def _adapters(estimator: type) -> dict[str, TypeAdapter]:
    hints = get_type_hints(estimator.__init__, include_extras=True)  # type: ignore[misc]
    config = ConfigDict(arbitrary_types_allowed=True)
    return {name: TypeAdapter(hint, config=config) for name, hint in hints.items() if name != "return"}


class Checked:
    """Gives an estimator `check_params`, which `fit` calls, and which specs call before any work starts.

    `_rng` is the generator of its `random_state`.
    """

    def check_params(self) -> None:
        """Raise `InputError` if a parameter is not of its annotated type and range."""
        for name, adapter in _adapters(type(self)).items():  # type: ignore[arg-type]
            value: Any = getattr(self, name)
            try:
                adapter.validate_python(_plain(value), strict=True)
            except ValidationError as error:
                raise InputError(f"{name}={value!r} is not valid: {error.errors()[0]['msg'].lower()}.") from None

    def _rng(self) -> np.random.Generator:
        seed = getattr(self, "random_state", None)
        return np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
