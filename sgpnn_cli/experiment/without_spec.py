"""The spec for data that comes without one, from the arguments of `compare`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from pydantic import JsonValue, TypeAdapter, ValidationError

from sgpnn_cli.datasets import catalogue, opening
from sgpnn_cli.datasets.conjoint import Conjoint, Data
from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.experiment.defaults import FOLDS, REPEATS, default_evaluation, default_methods, default_metrics
from sgpnn_cli.experiment.experiment import Experiment
from sgpnn_cli.experiment.spec import MAX_NAME, MethodEntry, validate_spec
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.reading.options import parse_options
from sgpnn_cli.tables.suffixes import unpacked_name
from sgpnn_cli.training.own_code import is_import_path


def experiment_without_spec(
    data: Sequence[Any],
    data_options: Mapping[str, Any],
    methods: Any,
    evaluation: Mapping[str, Any],
    metrics: Any,
    baselines: bool,
    settings: Mapping[str, Any],
    bounded_metrics: Sequence[str] = (),
) -> Experiment:
    """What is not given gets a default that suits the data.

    `baselines` adds those to the default method. Each method gets those of the `settings` that it has a parameter for.
    The `bounded_metrics` join the default metrics.
    """
    entries, given_data = _dataset_entries(data, data_options)
    metric_names, given_metrics = _metric_entries(metrics)
    scheme = {} if "test_size" in evaluation else {"folds": FOLDS}
    content = {
        "name": _run_name(entries),
        "seed": 0,
        "datasets": entries,
        "methods": _method_entries(methods) or [{"name": "constant"}],
        "evaluation": {"repeats": REPEATS, **scheme, **evaluation},
        "metrics": metric_names or None,
    }
    spec = validate_spec(content, "options", given_data, given_metrics)
    experiment = Experiment(spec, Path(), given_data, given_metrics)
    loaded = {entry.name: experiment.load(entry).data for entry in spec.datasets}
    for entry in spec.datasets:
        if changes := default_evaluation(loaded[entry.name], evaluation.keys() | entry.evaluation.model_fields_set):
            entry.evaluation = entry.evaluation.model_copy(update=changes)
    if not methods:
        _add_default_methods(experiment, loaded, baselines)
    if settings:
        _apply_settings(spec.methods, settings, spec.metrics)
    if not metric_names:
        spec.metrics = default_metrics(loaded.values(), spec.predicts_ties(), bounded_metrics)
    return experiment


def _apply_settings(methods: Sequence[MethodEntry], settings: Mapping[str, Any], metrics: list[str] | None) -> None:
    try:
        settings = TypeAdapter(dict[str, JsonValue]).validate_python(settings)
    except ValidationError:
        raise InputError(f"--set takes a dict of numbers, text, lists and dicts, not {repr(settings)[:60]}.") from None
    asked_for = [method for method in methods if method.name != "constant"] or methods  # constant joins every run
    for key, value in settings.items():
        if not any(method.learner().has_parameter(key) for method in asked_for):
            known = sorted({name for method in asked_for for name in method.learner().parameters})
            raise InputError(f"--set: none of the methods has a parameter '{key}'. {suggest(key, known)}")
        # The constant in the paper's coding may rank nothing, so it is a yardstick for paper_rho alone.
        spares_constant = key == "coding" and not (metrics and metrics[0] == "paper_rho")
        for method in asked_for if spares_constant else methods:
            if method.learner().has_parameter(key):
                method.params = method.params | {key: value}
    for method in asked_for:
        try:
            method.learner().check()
        except InputError as error:
            raise InputError(f"--set, for {method.name}: {error}") from None


def _run_name(entries: Sequence[Mapping[str, Any]]) -> str:
    name = entries[0]["name"]
    if len(entries) > 1:
        name += f"-and-{len(entries) - 1}-more"
    return f"{name}-data" if name.casefold() == "reference" else name[:MAX_NAME]


def _add_default_methods(experiment: Experiment, loaded: Mapping[str, Data], baselines: bool) -> None:
    """Add each default method for the datasets that it can take, and note why it cannot take the others."""
    methods: dict[str, MethodEntry] = {}  # by their text, since the parameters may differ between datasets
    datasets_of: dict[str, list[str]] = {}
    for dataset, data in loaded.items():
        for method, refusal in default_methods(data, baselines):
            if refusal:
                experiment.left_out.setdefault(dataset, {})[method.name] = refusal
            else:
                methods[repr(method)] = method
                datasets_of.setdefault(repr(method), []).append(dataset)
    for text, method in sorted(methods.items(), key=lambda item: item[1].name == "sgpnn-plus"):  # it stands last
        if len(datasets_of[text]) < len(loaded):
            method.datasets = datasets_of[text]
        experiment.spec.methods.append(method)


def _dataset_entries(data: Sequence[Any], options: Mapping[str, Any]) -> tuple[list[dict[str, Any]], dict[str, Data]]:
    """The spec's entries, and the data of those that exist in memory only."""
    parse_options(options)  # a misspelt option is reported before any file is read
    data = _without_repeated_names(data)
    entries = [_dataset_entry(each, options, is_alone=len(data) == 1) for each in data]
    if not entries:
        raise InputError("There is no data to compare on.")
    names, takes_options = _numbered_apart(entry["name"] for entry in entries), False
    for source, entry, name in zip(data, entries, names, strict=True):
        if entry.keys() != {"name"}:  # a name alone is the catalogue's, and stays
            entry["name"] = name
            takes_options |= not isinstance(source, Dataset | Conjoint)
    if options and not takes_options:
        raise InputError(f"'{entries[0]['name']}' knows its labels. Leave out the label options.")
    return entries, {entry["name"]: entry.pop("given") for entry in entries if "given" in entry}


def _dataset_entry(source: Any, options: Mapping[str, Any], is_alone: bool) -> dict[str, Any]:
    """A spec's entry. One that no spec file could name has its data under `given`."""
    if isinstance(source, Mapping):
        return {"name": _stem(Path(source.get("file", source.get("source", "data")))), **source}
    if isinstance(source, Dataset | Conjoint):
        return {"name": source.name, "given": source}
    if isinstance(source, str | PathLike):
        path, parsed = Path(source), parse_options(options)
        if source in catalogue.CATALOGUE and not (options and path.exists()):
            return {"name": source}
        if not path.exists():
            if path.suffix or path.parent != Path():
                raise InputError(f"There is no file {source}.")
            hint = suggest(source, catalogue.CATALOGUE)
            raise InputError(f"'{source}' is neither a file nor in the catalogue. {hint}")
        sheets_are_files = len(parsed.sheets()) == len(parsed.join) + len(parsed.label_features)
        if sheets_are_files:
            is_for_others = path.is_dir() and not is_alone  # a folder knows its labels
            file_options = {} if is_for_others else parsed.model_dump(exclude_defaults=True)
            return {"name": _stem(path), "file": fspath(source), **file_options}
    data = opening.read(source, **options)
    return {"name": data.name, "given": data}


def _method_entries(methods: Any) -> list[dict[str, Any]]:
    """Spec entries for names, import paths, estimators and entries, or for a mapping from a name to one of those."""
    if isinstance(methods, Mapping):
        return [_method_entry(method) | {"name": name} for name, method in methods.items()]
    methods = _without_repeated_names(_as_list(methods))
    entries = list(map(_method_entry, methods))
    # Estimators of one class are told apart by their parameters.
    uses = Counter(entry.get("name") for entry in entries)
    objects = [entry for entry, method in zip(entries, methods, strict=True) if hasattr(method, "fit")]
    names = [_with_parameters(entry["estimator"]) if uses[entry["name"]] > 1 else entry["name"] for entry in objects]
    for entry, name in zip(objects, _numbered_apart(names), strict=True):
        entry["name"] = name
    return entries


def _method_entry(method: Any) -> dict[str, Any]:
    if isinstance(method, Mapping):
        return dict(method)
    if isinstance(method, str):
        return {"name": method, "estimator" if is_import_path(method) else "method": method}
    return {"name": method.__name__ if isinstance(method, type) else type(method).__name__, "estimator": method}


def _with_parameters(estimator: Any) -> str:
    return " ".join(repr(estimator).split())[: MAX_NAME - len("-999")]


def _metric_entries(metrics: Any) -> tuple[list[str], dict[str, Any]]:
    """The metrics' names, and the functions behind those that are the user's own."""
    metrics = list(dict.fromkeys(metric.__name__ if _is_built_in(metric) else metric for metric in _as_list(metrics)))
    names = _numbered_apart(each if isinstance(each, str) else getattr(each, "__name__", "metric") for each in metrics)
    return names, {name: metric for name, metric in zip(names, metrics, strict=True) if not isinstance(metric, str)}


def _is_built_in(metric: Any) -> bool:
    return getattr(metric, "__module__", None) == "sgpnn_cli.metrics"


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _without_repeated_names(values: Sequence[Any]) -> list[Any]:
    """The values with each text once. Objects all stay: two estimators or frames cannot be compared."""
    return list({value if isinstance(value, str) else place: value for place, value in enumerate(values)}.values())


def _numbered_apart(names: Iterable[str]) -> list[str]:
    """`a`, `a-2`, `a-3` for a name that occurs three times."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return distinct


def _stem(path: Path) -> str:
    return path.resolve().name if path.is_dir() else unpacked_name(path).stem
