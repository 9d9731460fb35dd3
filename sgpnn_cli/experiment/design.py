"""The spec for data that comes without one."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from sgpnn_cli.datasets import catalogue, opening
from sgpnn_cli.datasets.conjoint import Conjoint, Data, sources_of
from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.experiment.plan import Planner
from sgpnn_cli.experiment.spec import MethodEntry, validate_spec
from sgpnn_cli.rankings.metrics import ORDINAL_METRICS
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.reading.options import parse_options
from sgpnn_cli.tables.source import unpacked_name
from sgpnn_cli.training.own_code import is_import_path
from sgpnn_cli.training.splits import groups_of, uncounted

FOLDS, REPEATS = 5, 2
BASELINES = ("iblr", "rpc", "lrf", "extra-trees")
SCORE_BASELINES = ("best-label", "score-forest")


def plan_without_spec(
    data: Sequence[Any],
    labels: Mapping[str, Any],
    methods: Any,
    evaluation: Mapping[str, Any],
    metrics: Any,
    baselines: bool,
) -> Planner:
    """What is not given gets a default that suits the data: sgpnn-plus, with or without `baselines`, and five folds."""
    entries, given = _datasets(data, labels)
    metrics = list(dict.fromkeys(each.__name__ if _is_ours(each) else each for each in _listed(metrics)))
    names = _distinct(each if isinstance(each, str) else getattr(each, "__name__", "metric") for each in metrics)
    functions = {name: each for name, each in zip(names, metrics, strict=True) if not isinstance(each, str)}
    name = entries[0]["name"] + (f"-and-{len(entries) - 1}-more" if len(entries) > 1 else "")
    content = {
        "name": name[:200] if name.casefold() != "reference" else f"{name}-data",
        "seed": 0,
        "datasets": entries,
        "methods": _methods(methods) or ["constant"],
        "evaluation": {"repeats": REPEATS} | ({} if "test_size" in evaluation else {"folds": FOLDS}) | dict(evaluation),
        "metrics": names or None,
    }
    planner = Planner(validate_spec(content, "options", given, functions), Path(), given, functions)
    spec = planner.spec
    loaded = {entry.name: planner.load(entry)[0] for entry in spec.datasets}
    for entry in spec.datasets:
        if changes := _own_evaluation(loaded[entry.name], evaluation.keys() | entry.evaluation.model_fields_set):
            entry.evaluation = entry.evaluation.model_copy(update=changes)
    if not methods:
        for method in (*SCORE_BASELINES, *BASELINES, "sgpnn-plus") if baselines else ("sgpnn-plus",):
            _add_where_possible(method, planner, loaded)
    if not metrics:
        spec.metrics = _metrics(loaded.values(), ties=any(method.criterion() == "tau_x" for method in spec.methods))
    return planner


def _is_ours(metric: Any) -> bool:
    return getattr(metric, "__module__", None) == "sgpnn_cli.metrics"


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def _distinct(names: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return distinct


def _datasets(data: Sequence[Any], labels: Mapping[str, Any]) -> tuple[list[dict[str, Any]], dict[str, Data]]:
    """The spec's entries, and the data of those that exist in memory only."""
    options = parse_options(labels)
    entries: list[dict[str, Any]] = []
    data = _once(data)
    for each in data:
        is_path = isinstance(each, str | PathLike)
        if isinstance(each, Mapping):
            entries.append({"name": _stem(Path(each.get("file", each.get("source", "data")))), **each})
        elif isinstance(each, Dataset | Conjoint):
            entries.append({"name": each.name, "given": each})
        elif is_path and each in catalogue.CATALOGUE and not (labels and Path(each).exists()):
            entries.append({"name": each})
        elif is_path and not Path(each).exists():
            if Path(each).suffix or Path(each).parent != Path():
                raise InputError(f"There is no file {each}.")
            raise InputError(f"'{each}' is neither a file nor in the catalogue. {suggest(each, catalogue.CATALOGUE)}")
        elif is_path and len(options.sheets()) == len(options.join) + len(options.label_features):
            own = {} if Path(each).is_dir() and len(data) > 1 else options.model_dump(exclude_defaults=True)
            entries.append({"name": _stem(Path(each)), "file": fspath(each), **own})
        else:
            entries.append({"name": (read := opening.read(each, **labels)).name, "given": read})
    if not entries:
        raise InputError("There is no data to compare on.")
    if labels and all(
        isinstance(each, Dataset | Conjoint) or entry.keys() == {"name"}
        for each, entry in zip(data, entries, strict=True)
    ):
        raise InputError(f"'{entries[0]['name']}' knows its labels. Leave out the label options.")
    for entry, name in zip(entries, _distinct(entry["name"] for entry in entries), strict=True):
        entry["name"] = name if entry.keys() != {"name"} else entry["name"]
    return entries, {entry["name"]: entry.pop("given") for entry in entries if "given" in entry}


def _once(values: Sequence[Any]) -> list[Any]:
    """Without the names that were given before."""
    return list({each if isinstance(each, str) else i: each for i, each in enumerate(values)}.values())


def _stem(path: Path) -> str:
    return path.resolve().name if path.is_dir() else unpacked_name(path).stem


def _methods(methods: Any) -> list[Any]:
    """Spec entries for names, import paths, estimators and entries, or for a mapping from a name to one of those."""
    if isinstance(methods, Mapping):
        return [_method(method) | {"name": name} for name, method in methods.items()]
    listed = _once(_listed(methods))
    entries = [_method(method) for method in listed]
    counts = Counter(entry.get("name") for entry in entries)
    objects = [entry for entry, method in zip(entries, listed, strict=True) if hasattr(method, "fit")]
    told_apart = (
        " ".join(repr(entry["estimator"]).split())[:190] if counts[entry["name"]] > 1 else entry["name"]
        for entry in objects
    )
    for entry, name in zip(objects, _distinct(told_apart), strict=True):
        entry["name"] = name
    return entries


def _method(method: Any) -> dict[str, Any]:
    if isinstance(method, Mapping):
        return dict(method)
    if isinstance(method, str):
        return {"name": method, "estimator" if is_import_path(method) else "method": method}
    if isinstance(method, tuple) and len(method) == 2:
        return _method(method[1]) | {"name": method[0]}
    return {"name": method.__name__ if isinstance(method, type) else type(method).__name__, "estimator": method}


def _own_evaluation(data: Data, asked: set[str]) -> dict[str, Any]:
    """Given folds run once, and fewer rows than folds are left out one at a time."""
    sources, chosen = list(map(uncounted, sources_of(data))), bool(asked & {"folds", "test_size"})
    counts = [int(source.folds.max()) + 1 for source in sources if source.folds is not None]
    if len(counts) == len(sources):
        return ({} if chosen else {"folds": max(2, min(counts))}) | ({} if "repeats" in asked else {"repeats": 1})
    return {"folds": "loo"} if not chosen and min(groups_of(source).max() for source in sources) + 1 < FOLDS else {}


def _add_where_possible(name: str, planner: Planner, loaded: Mapping[str, Data]) -> None:
    """Add a default method for the datasets that it can take, and note why it cannot take the others."""
    wanted = [dataset for dataset, data in loaded.items() if name not in SCORE_BASELINES or _has_scores(data)]
    if not wanted:
        return
    method, possible = MethodEntry(name=name), []
    for dataset in wanted:
        if why := next(filter(None, map(method.learner().refusal, sources_of(loaded[dataset]))), None):
            planner.left_out.setdefault(dataset, {})[name] = why
        else:
            possible.append(dataset)
    if possible:
        planner.spec.methods.append(
            method if len(possible) == len(loaded) else MethodEntry(name=name, datasets=possible)
        )


def _has_scores(data: Data) -> bool:
    return any(source.raw_scores is not None for source in sources_of(data))


def _metrics(datasets: Iterable[Data], ties: bool) -> list[str]:
    datasets = list(datasets)
    ordinal = {bool(group.levels) for data in datasets for group in data.subgroups}
    for_rankings = ["tau", *["tau_x"] * ties, "rho", "top1", "reciprocal_rank"]
    if scored := [len(group.labels) for data in datasets if _has_scores(data) for group in data.subgroups]:
        for_rankings += ["regret", *["regret@3"] * (max(scored) > 3), "gap_closed", "ndcg"]
    return for_rankings * (False in ordinal) + list(ORDINAL_METRICS) * (True in ordinal)
