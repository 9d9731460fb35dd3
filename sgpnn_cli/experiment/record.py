"""`run.json`: what was run, on which data, and with which code."""

import hashlib
import json
import platform
import sys
from importlib import metadata
from typing import Any

from sgpnn_cli import __version__
from sgpnn_cli.datasets.conjoint import feature_count, row_count, sources_of
from sgpnn_cli.datasets.describe import distinct_share
from sgpnn_cli.experiment.experiment import Experiment
from sgpnn_cli.experiment.fingerprint import fingerprint
from sgpnn_cli.experiment.plan import Plan, PlannedDataset
from sgpnn_cli.experiment.results import FORMAT_VERSION
from sgpnn_cli.experiment.schemes import variants
from sgpnn_cli.experiment.spec import Spec
from sgpnn_cli.rankings.metrics import is_pick_one, ranked_counts
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.reading.options import SHEETS
from sgpnn_cli.training.splits import guessed_splitting

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "joblib")


def run_record(experiment: Experiment, plan: Plan) -> dict[str, Any]:
    """All of `run.json` that follows from the spec and its data."""
    spec = experiment.spec
    datasets = {dataset.name: dataset for dataset in plan.asked + plan.kept if dataset.name not in plan.absent}
    in_spec_order = [name for entry in spec.datasets for name in variants(spec, entry) if name in datasets]
    return {
        "format": FORMAT_VERSION,
        "name": spec.name,
        "seed": spec.seed,
        "metrics": plan.metrics,
        "lower_is_better": [name for name in plan.metrics if plan.lower_is_better(name)],
        "methods": spec.method_names(),
        "versions": _versions(plan),
        "code": {method.name: fingerprint(method.learner()) for method in spec.methods},
        "spec_digest": spec_digest(spec),
        "spec": _as_plain_data(spec),
        "datasets": {name: _dataset_record(datasets[name]) for name in in_spec_order},
        "absent": plan.absent,
        "left_out": experiment.left_out,
    }


def spec_digest(spec: Spec) -> str:
    """A hash of the spec. Files count by their content, in each dataset's own digest, and not by their path."""
    content = _as_plain_data(spec)
    content.pop("predictions", None)
    content["datasets"] = [
        {key: value for key, value in entry.items() if key not in SHEETS} | {"file": None}
        for entry in content["datasets"]
    ]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _as_plain_data(spec: Spec) -> dict[str, Any]:
    """The spec as data that loads again, with its own evaluation in full."""
    return spec.model_dump(exclude_unset=True, exclude_none=True) | {
        "seed": spec.seed,
        "methods": [method.model_dump(exclude_defaults=True) for method in spec.methods],
        "evaluation": spec.evaluation.model_dump(exclude_none=True),
    }


def _versions(plan: Plan) -> dict[str, str]:
    """RDKit counts wherever it computed features, since its descriptors change between releases."""
    versions = {"sgpnn": __version__, "python": platform.python_version()}
    versions |= {library: metadata.version(library) for library in _LIBRARIES}
    if "rdkit" in sys.modules:
        versions["rdkit"] = sys.modules["rdkit"].__version__
    for source in plan.sources().values():
        if source.recipe.get("rdkit"):  # prepared data holds the descriptors of the release that prepared it
            versions["rdkit"] = source.recipe["rdkit"]
    return versions


def _dataset_record(dataset: PlannedDataset) -> dict[str, Any]:
    sources, origins, split = sources_of(dataset.data), dataset.loaded.origins, dataset.splits[0]
    scarce = None
    if split.scarce:
        subgroup, rows = split.scarce
        scarce = {"subgroup": dataset.data.subgroups[subgroup].name, "rows": rows}
    return {
        "rows": row_count(dataset.data),
        "features": feature_count(dataset.data),
        "digest": dataset.digest,
        "family": dataset.loaded.family,
        "sources": list(dict.fromkeys(origins)),
        "base": dataset.base,
        "weighted": any(source.weights is not None for source in sources),
        "missing": split.missing,
        "train_size": split.train_size,
        "known": split.known,
        "scarce": scarce,
        "split": "product-rows" if split.leak else "sources",
        "evaluation": dataset.scheme,
        "subgroups": [
            _subgroup_record(source.subgroup(index), origin)
            for source, origin in zip(sources, origins, strict=True)
            for index in range(len(source.subgroups))
        ],
        "methods": {method.name: len(dataset.splits[: method.splits]) for method in dataset.methods},
        "notes": [note for note in map(guessed_splitting, sources) if note],
    }


def _subgroup_record(data: Dataset, origin: str) -> dict[str, Any]:
    [subgroup] = data.subgroups
    return {
        "name": subgroup.name,
        "source": origin,
        "labels": len(subgroup.labels),
        "levels": len(subgroup.levels),
        "rankings": int((ranked_counts(data.offer, data.line_ranks) > 0).sum()),
        "distinct": distinct_share(data.offer, data.line_ranks),
        "pick_one": is_pick_one(data.line_ranks, data.line_scores, data.offer),
    }
