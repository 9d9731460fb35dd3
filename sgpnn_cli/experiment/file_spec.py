"""The spec for a data file that comes without one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sgpnn_cli.datasets.conjoint import sources_of
from sgpnn_cli.datasets.reading.options import parse_options
from sgpnn_cli.errors import InputError
from sgpnn_cli.experiment.plan import Planner
from sgpnn_cli.experiment.spec import validate_spec
from sgpnn_cli.experiment.splits import groups_of
from sgpnn_cli.rankings.metrics import ORDINAL_METRICS
from sgpnn_cli.tables.source import unpacked_name


def plan_for_file(
    path: Path,
    labels: dict[str, Any],
    methods: Sequence[str],
    folds: str | None = None,
    repeats: int = 2,
    metrics: Sequence[str] = (),
) -> Planner:
    """Five folds, or leave-one-out on fewer rows than that, and every metric that the data allows."""
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    name = path.resolve().name if path.is_dir() else unpacked_name(path).stem
    content = {
        "name": name if name.casefold() != "reference" else f"{name}-data",
        "seed": 0,
        "datasets": [{"name": name, "file": str(path), **parse_options(labels).model_dump(exclude_defaults=True)}],
        "methods": list(dict.fromkeys(["constant", *methods])),
        "evaluation": {"folds": folds or 5, "repeats": repeats},
        "metrics": list(metrics) or None,
    }
    planner = Planner(validate_spec(content, "options"), Path())
    data = planner.load(planner.spec.datasets[0])[0]
    if folds is None and min(groups_of(source).max() for source in sources_of(data)) + 1 < 5:
        planner.spec.evaluation.folds = "loo"
    if not metrics:
        ordinal = {bool(group.levels) for group in data.subgroups}
        has_scores = any(source.raw_scores is not None for source in sources_of(data))
        for_rankings = ["tau", "rho", "top1", "reciprocal_rank"] + ["regret"] * has_scores
        planner.spec.metrics = for_rankings * (False in ordinal) + list(ORDINAL_METRICS) * (True in ordinal)
    return planner
