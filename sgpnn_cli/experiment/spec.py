"""A spec: the datasets, methods and evaluation of an experiment, checked before any work starts."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from sgpnn_cli.datasets import catalogue
from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.experiment.fingerprint import template_name
from sgpnn_cli.experiment.own_metric import OwnMetric
from sgpnn_cli.experiment.results import SUMMARY, TABLES
from sgpnn_cli.experiment.spec_yaml import read_yaml
from sgpnn_cli.models.registry import METHODS
from sgpnn_cli.rankings.metrics import METRICS, regret_depth
from sgpnn_cli.reading.options import LabelOptions
from sgpnn_cli.tables.suffixes import unpacked_name
from sgpnn_cli.training.learners import Learner
from sgpnn_cli.training.own_code import importable, imported, is_import_path

MAX_REPEATS = 10_000
MAX_GRID = 10_000
MAX_NAME = 200
_COLUMNS = {*TABLES["scores"], *SUMMARY, "weight", "weight_with_ties", "weight_of_all", "regret_best_label"}
_SHORT_KEYS = ("missing", "split", "train_size", "known", "scarce")  # may stand outside of `evaluation` too


def _listed(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple | range) else [value]


Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME, pattern=r"^[^\x00-\x1f]+$", coerce_numbers_to_str=True)]
Rates = Annotated[list[Annotated[float, Field(ge=0, lt=1)]], Field(min_length=1), BeforeValidator(_listed)]
Sizes = Annotated[list[Annotated[int | float, Field(gt=0)]], Field(min_length=1), BeforeValidator(_listed)]
Counts = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1), BeforeValidator(_listed)]
Values = dict[str, Annotated[list[JsonValue], Field(min_length=1)]]


def _in_memory(info: ValidationInfo, kind: str) -> Collection[str]:
    """The names of the `datasets` or `metrics` that were given as Python objects."""
    return (info.context or {}).get(kind, ())


def _require(name: str, valid: Iterable[str], what: str) -> None:
    if name not in valid:
        raise ValueError(f"unknown {what} '{name}'. {suggest(name, valid)}")


def _known_metric(metric: str, info: ValidationInfo) -> str:
    if metric in _in_memory(info, "metrics"):
        if metric in _COLUMNS or metric in METRICS:
            raise ValueError(f"'{metric}' is a column of the scores already. Give your function another name")
    elif is_import_path(metric):
        OwnMetric(metric, imported(metric, "metric"))
    elif not regret_depth(metric):
        _require(metric, (*METRICS, "regret@3"), "metric")
    return metric


Metric = Annotated[str, AfterValidator(_known_metric)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        if isinstance(value, str | int) and "name" in cls.model_fields:
            return {"name": value}
        if isinstance(value, Mapping):
            value = dict(value)
            evaluation, short_keys = value.get("evaluation", {}), [key for key in _SHORT_KEYS if key in value]
            if short_keys and "evaluation" in cls.model_fields and isinstance(evaluation, dict):
                value["evaluation"] = evaluation | {key: value.pop(key) for key in short_keys}
            for key in value:
                _require(key, cls.model_fields, "key")
        return value


class Scarce(_Section):
    """Only so many training `rows` keep their answers in this `subgroup`."""

    subgroup: Name
    rows: int = Field(ge=1)


class Evaluation(_Section):
    """Either one held-out share (`test_size`, 0.2 unless `folds` is given) or k folds, repeated."""

    test_size: float | None = Field(default=None, gt=0, lt=1)
    folds: Annotated[int, Field(ge=2)] | Literal["loo"] | None = None
    repeats: int = Field(default=5, ge=1, le=MAX_REPEATS)
    search_folds: int | None = Field(default=None, ge=2)
    missing: Rates = [0.0]
    split: Literal["sources", "product-rows"] = "sources"
    train_size: Sizes | None = None
    known: Counts | None = None
    scarce: Scarce | None = None

    @field_validator("train_size")
    @classmethod
    def _share_or_rows(cls, sizes: list[float] | None) -> list[float] | None:
        if any(size > 1 and size % 1 != 0 for size in sizes or ()):
            raise ValueError("give a share of the training rows up to 1, or a whole number of rows")
        return sizes

    @field_validator("folds", mode="before")
    @classmethod
    def _spelt_out(cls, value: Any) -> Any:
        if not isinstance(value, str) or value.isdigit():
            return value
        if value.casefold() not in ("loo", "leave-one-out"):
            raise ValueError(f"give a number, or loo for leave-one-out, not '{value}'")
        return "loo"

    @model_validator(mode="after")
    def _one_scheme(self) -> Self:
        if self.test_size and self.folds:
            raise ValueError("give test_size or folds, not both")
        return self


class DatasetEntry(_Section, LabelOptions):
    """A catalogue dataset (`source`, by default the name), a `file` with its label options, or a `conjoint` list."""

    name: Name
    source: str | None = None
    file: str | None = None
    conjoint: list[Name] | None = Field(default=None, min_length=2)
    unify: bool = False
    evaluation: Evaluation = Evaluation()

    @model_validator(mode="before")
    @classmethod
    def _named_after_file(cls, value: Any) -> Any:
        if isinstance(value, Mapping) and isinstance(value.get("file"), str):
            return {"name": unpacked_name(Path(value["file"])).stem, **value}
        return value

    @model_validator(mode="after")
    def _one_origin(self, info: ValidationInfo) -> Self:
        if sum(origin is not None for origin in (self.source, self.file, self.conjoint)) > 1:
            raise ValueError("give only one of source, file and conjoint")
        if self.file is None and (given := self.label_options().model_dump(exclude_defaults=True)):
            raise ValueError(f"'{next(iter(given))}' needs a file")
        if self.file is None and self.conjoint is None and self.name not in _in_memory(info, "datasets"):
            if self.source is None and Path(self.name).suffix:
                raise ValueError(f"a data file needs its label options, as in {{file: {self.name}, ranks: [a, b, c]}}")
            _require(self.source or self.name, catalogue.CATALOGUE, "dataset")
        return self

    def label_options(self) -> LabelOptions:
        return LabelOptions(**{key: getattr(self, key) for key in LabelOptions.model_fields})


class MethodEntry(_Section):
    """A registry method (`method`, by default the name) or an `estimator`, on all or some datasets and splits."""

    name: Name
    method: str | None = None
    estimator: Any = None  # an import path or, from Python, an estimator
    params: dict[str, JsonValue] = {}
    grid: Values = {}
    search: Values = {}
    search_params: dict[str, JsonValue] = {}
    search_metric: Metric | None = None
    datasets: list[Name] | None = None
    splits: int | None = Field(default=None, ge=1)

    @field_validator("estimator")
    @classmethod
    def _path_or_estimator(cls, estimator: Any) -> Any:
        if estimator is None or isinstance(estimator, str):
            return estimator
        if not all(hasattr(estimator, method) for method in ("fit", "get_params", "set_params")):
            raise ValueError(f"{repr(estimator)[:60]} is not a scikit-learn estimator (a BaseEstimator) with fit")
        try:
            return estimator() if isinstance(estimator, type) else estimator
        except TypeError as error:
            raise ValueError(f"{estimator.__name__} cannot be created: {error}") from None

    @field_serializer("estimator")
    def _as_text(self, estimator: Any) -> str | None:
        return estimator if isinstance(estimator, str | None) else " ".join(repr(estimator).split())

    @model_validator(mode="after")
    def _valid_parameters(self) -> Self:
        if twice := self.grid.keys() & self.search.keys():
            raise ValueError(f"'{min(twice)}' is in both grid and search")
        if prod(map(len, self.grid.values())) > MAX_GRID:
            raise ValueError(f"the grid passes the limit of {MAX_GRID:,} combinations")
        if self.method and self.estimator is not None:
            raise ValueError("give method or estimator, not both")
        if self.name == "constant" and self.learner().name != "constant":
            raise ValueError("the name 'constant' is kept for the constant ranking")
        tried = [{name: value} for name, values in (self.grid | self.search).items() for value in values]
        for params in ({}, self.search_params, *tried):
            self.learner().with_params(params).check()
        return self

    @property
    def is_object(self) -> bool:
        """Whether the method exists in this process only, so that no spec file can name it."""
        return not isinstance(self.estimator, str | None)

    @cached_property
    def _template_name(self) -> str:
        return template_name(self.estimator)

    def learner(self) -> Learner:
        if self.is_object:
            return Learner(self._template_name, self.params, True, self.estimator)
        path = self.estimator or self.method or self.name
        return Learner(path, self.params, self.estimator is not None or is_import_path(path))

    def stages(self) -> list[dict[str, list[Any]]]:
        """The parameters that each round of the search varies together: the whole grid, then one at a time."""
        one_at_a_time = [{name: values} for name, values in self.search.items()]
        return [self.grid, *one_at_a_time] if self.grid else one_at_a_time

    def predicts_ties(self) -> bool:
        return self.params.get("ties", getattr(self.estimator, "ties", False)) is True

    def quick(self) -> "MethodEntry":
        """The same method with few epochs, trees or members."""
        small = {} if self.learner().foreign else METHODS[self.learner().name].quick
        changes: dict[str, Any] = {"params": self.params | small, "search_params": self.search_params | small}
        for key in ("grid", "search"):
            changes[key] = {name: values for name, values in getattr(self, key).items() if name not in small}
        return self.model_copy(update=changes)


class Spec(_Section):
    name: Name
    seed: int = Field(default=0, ge=0)
    datasets: list[DatasetEntry] = Field(min_length=1)
    methods: list[MethodEntry] = Field(min_length=1)
    evaluation: Evaluation = Evaluation()
    metrics: Annotated[list[Metric], Field(min_length=1), BeforeValidator(_listed)] | None = None
    search_metric: Metric | None = None
    curves: bool = False
    predictions: bool = True

    @field_validator("name")
    @classmethod
    def _not_reserved(cls, name: str) -> str:
        if name.casefold() == "reference":
            raise ValueError("'reference' is kept for the project's own runs; choose another name")
        return name

    @field_validator("metrics")
    @classmethod
    def _each_once(cls, metrics: list[str] | None) -> list[str] | None:
        return metrics and list(dict.fromkeys(metrics))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [entry.name for entry in self.datasets]
        for method in self.methods:
            for name in method.datasets or ():
                _require(name, names, f"dataset of method '{method.name}':")
        if all(method.name != "constant" for method in self.methods):
            self.methods.insert(0, MethodEntry(name="constant"))
        for entry in self.datasets:
            if names.count(entry.name) > 1:
                raise ValueError(f"two datasets are called '{entry.name}'")
            methods = [method.name for method in self.methods_for(entry.name)]
            if twice := next((name for name in methods if methods.count(name) > 1), None):
                raise ValueError(f"two methods are called '{twice}'. Give one another name, with `method: {twice}`")
            self._check_sources(entry, ())
        return self

    def _check_sources(self, entry: DatasetEntry, within: tuple[str, ...]) -> None:
        if entry.name in within:
            raise ValueError(f"the conjoint dataset '{entry.name}' contains itself")
        for name in entry.conjoint or ():
            _require(name, [*(known.name for known in self.datasets), *catalogue.CATALOGUE], "conjoint source")
            self._check_sources(self.entry(name), (*within, entry.name))

    def entry(self, name: str) -> DatasetEntry:
        """The spec's dataset of that name, or else the catalogue's."""
        return next((entry for entry in self.datasets if entry.name == name), None) or DatasetEntry(name=name)

    def evaluation_of(self, entry: DatasetEntry) -> Evaluation:
        """The spec's evaluation, with the keys replaced that the dataset gives."""
        given = entry.evaluation
        changes = {key: getattr(given, key) for key in given.model_fields_set}
        if given.test_size or given.folds:  # either replaces the other too
            changes = {"test_size": None, "folds": None} | changes
        return self.evaluation.model_copy(update=changes)

    def named_metrics(self) -> list[str]:
        """Those that score the test rows, and those that a search optimises."""
        names = [*(self.metrics or ()), self.search_metric, *(method.search_metric for method in self.methods)]
        return list(filter(None, names))

    def predicts_ties(self) -> bool:
        return any(method.predicts_ties() for method in self.methods)

    def method_names(self) -> list[str]:
        return list(dict.fromkeys(method.name for method in self.methods))

    def methods_for(self, dataset: str) -> list[MethodEntry]:
        return [method for method in self.methods if method.datasets is None or dataset in method.datasets]

    def quick(self) -> "Spec":
        """A smoke run: the same steps with small models and one repeat."""
        spec = self.model_copy(deep=True, update={"methods": [method.quick() for method in self.methods]})
        for evaluation in (spec.evaluation, *(entry.evaluation for entry in spec.datasets)):
            evaluation.repeats = 1
        return spec


def validate_spec(content: Any, source: str, datasets: Collection[str] = (), metrics: Collection[str] = ()) -> Spec:
    """A `Spec` from plain data, or an `InputError` that names the key. `datasets` and `metrics` exist in memory."""
    try:
        return Spec.model_validate(content, context={"datasets": datasets, "metrics": metrics})
    except ValidationError as error:
        first = error.errors()[0]
        keys = [key for key in first["loc"] if isinstance(key, int) or key.isidentifier()]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).removeprefix(".")
        message = first["msg"].removeprefix("Value error, ").removesuffix(".")
        if first["type"] not in ("value_error", "missing"):
            message += f", not {repr(first['input'])[:60]}"
        if not message.endswith("?"):
            message += "."
        raise InputError(f"{source}: {place}: {message}" if place else f"{source}: {message}") from None


def load_spec(path: Path) -> Spec:
    """Read and check a spec. An `estimator` or a metric may live beside it, or in the current folder."""
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a spec: it needs the keys `datasets` and `methods`.")
    with importable([path.parent, Path()]):
        return validate_spec({"name": path.stem} | content, str(path))
