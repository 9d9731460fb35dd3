"""Running a spec: load its data, compute what the store lacks, and assemble the `Run`."""

import hashlib
import json
import os
import platform
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sgpnn_cli import __version__
from sgpnn_cli.datasets.conjoint import sources_of
from sgpnn_cli.errors import DataUnavailable, InputError, missing_extra, suggest
from sgpnn_cli.experiment.engine import Engine, Observer
from sgpnn_cli.experiment.fingerprint import fingerprint, forget
from sgpnn_cli.experiment.folder import claimed, previous_record
from sgpnn_cli.experiment.own_metric import OwnMetric
from sgpnn_cli.experiment.plan import Planner, Task, task_names
from sgpnn_cli.experiment.processes import core_count
from sgpnn_cli.experiment.results import FORMAT_VERSION, Run
from sgpnn_cli.experiment.search import NOT_RUN
from sgpnn_cli.experiment.spec import Spec
from sgpnn_cli.experiment.store import JobStore
from sgpnn_cli.experiment.tables import build_tables
from sgpnn_cli.experiment.workers import Processes, ThisProcess, WhenWorthIt, Workers
from sgpnn_cli.rankings.forms import permutation
from sgpnn_cli.rankings.metrics import ORDINAL_METRICS, PAIR_METRICS, lower_is_better, needs_scores

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "joblib")
SHEETS = ("join", "label_features")  # the data options that name files
_NOT_ASKED = "not run: --only left it out"


@dataclass(frozen=True)
class RunOptions:
    """`command` is recorded as the way to rerun. `inputs` are not overwritten.

    `jobs` below 1 means every core, and None every core once the run proves long.
    """

    out: Path | None
    inputs: Sequence[Path] = ()
    command: str = ""
    only: Sequence[str] = ()
    jobs: int | None = 0
    quick: bool = False
    fail_fast: bool = False
    scheduler: str | None = None


@contextmanager
def running(planner: Planner, options: RunOptions, observer: Observer) -> Iterator[tuple[Run, bool]]:
    """Yield the run, and whether all that was asked for is in it. The folder stays claimed until the block ends."""
    spec = planner.spec
    if options.scheduler and find_spec("distributed") is None:
        raise missing_extra("--scheduler", "cluster", "'dask[distributed]'")
    asked, others, absent = _load_tasks(planner, options, observer)
    own = planner.own_metrics()
    metrics = _metrics(spec, asked + others, bool(own), everything=not absent)
    _try_out(own.values(), asked)
    datasets = {source.digest: source for task in asked + others for source in sources_of(task.data)}
    calibrate = not set(metrics).isdisjoint(PAIR_METRICS)
    out, inputs = options.out, [*options.inputs, *planner.files()]
    forget()
    with claimed(out, inputs) if out else nullcontext():
        with closing(_workers(options)) as workers:
            engine = Engine(JobStore(out and out / "jobs"), datasets, workers, observer)
            cells = [cell for task in asked for cell in task.cells(spec.curves, calibrate)]
            finished = list(zip(cells, engine.run(cells, fail_fast=options.fail_fast), strict=True))
        succeeded = set(absent.values()) <= {_NOT_ASKED} and not any("cause" in tuned.outcome for _, tuned in finished)
        observer.say(f"{len(engine.computed):,} jobs computed, {len(engine.reused):,} reused.")
        for task in others:
            cells = list(task.cells(spec.curves, calibrate))
            stored = engine.run(cells, compute=False)
            if all(tuned.outcome is NOT_RUN for tuned in stored):
                absent[task.name] = _NOT_ASKED
            else:
                finished += zip(cells, stored, strict=True)
        tables, evidence = build_tables(finished, datasets, metrics, own)
        tasks = {task.name: task for task in asked + others if task.name not in absent}
        names = [name for entry in spec.datasets for name in task_names(spec, entry)]
        record = {
            "format": FORMAT_VERSION,
            "name": spec.name,
            "quick": options.quick,
            "complete": not absent and tables["failures"].empty,
            "command": options.command,
            "seed": spec.seed,
            "metrics": metrics,
            "lower_is_better": [
                name for name in metrics if (own[name].lower_is_better if name in own else lower_is_better(name))
            ],
            "methods": list(dict.fromkeys(method.name for method in spec.methods)),
            "versions": {"sgpnn": __version__, "python": platform.python_version()}
            | {library: metadata.version(library) for library in _LIBRARIES},
            "code": {method.name: fingerprint(method.learner()) for method in spec.methods},
            "spec_digest": spec_digest(spec),
            "spec": _resolved(spec),
            "datasets": {name: tasks[name].facts() for name in names if name in tasks},
            "absent": absent,
            "left_out": planner.left_out,
            "inputs": [seen_from(out, path) for path in inputs] if out else [],
        }
        yield Run(record, **tables, evidence=evidence), succeeded


def seen_from(folder: Path, path: Path) -> str:
    """`path` relative to `folder`, so that both can move together."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return str(path.resolve())


def _try_out(metrics: Iterable[OwnMetric], tasks: Sequence[Task]) -> None:
    """A user's metric that cannot work fails now, and not after all the fits."""
    for metric in metrics:
        for source in dict.fromkeys(source for task in tasks for source in sources_of(task.data)):
            data = source.take(np.arange(min(len(source), 200))).subgroup(0)
            metric(data.ranks, permutation(data.ranks), data.raw_scores, data.weights)


def _load_tasks(
    planner: Planner, options: RunOptions, observer: Observer
) -> tuple[list[Task], list[Task], dict[str, str]]:
    """The tasks to compute, those of which the folder's run has rows to keep, and why the others have none."""
    spec = planner.spec
    valid = [name for entry in spec.datasets for name in (entry.name, *task_names(spec, entry))]
    for name in options.only:
        if name not in valid:
            raise InputError(f"--only: the spec has no dataset '{name}'. {suggest(name, valid)}")
    before = previous_record(options.out) if options.out else {}
    earlier = before["datasets"] if before.get("spec_digest") == spec_digest(spec) else {}
    asked: list[Task] = []
    others: list[Task] = []
    absent: dict[str, str] = {}
    for entry in spec.datasets:
        names = task_names(spec, entry)
        wanted = [name for name in names if not options.only or {name, entry.name} & set(options.only)]
        tasks: list[Task] = []
        if wanted:
            try:
                tasks = list(planner.tasks(entry))
            except DataUnavailable as error:
                if options.fail_fast:
                    raise DataUnavailable(f"{entry.name}: {error}") from None
                observer.warn(f"{entry.name} is left out. {error}")
                absent |= dict.fromkeys(wanted, str(error))
        elif earlier.keys() & names.keys():
            with suppress(DataUnavailable, InputError):
                tasks = list(planner.tasks(entry))
        asked += [task for task in tasks if task.name in wanted]
        kept = [
            task
            for task in tasks
            if task.name not in wanted and earlier.get(task.name, {}).get("digest") == task.digest
        ]
        others += kept
        absent |= {name: _NOT_ASKED for name in names if name not in wanted and all(task.name != name for task in kept)}
    return asked, others, absent


def _metrics(spec: Spec, tasks: Sequence[Task], own: bool, everything: bool) -> list[str]:
    """The spec's metrics, or else tau and rho for rankings, and accuracy and MAE for ordinal targets."""
    ordinal = {bool(group.levels) for task in tasks for group in task.data.subgroups}
    if spec.metrics is None:
        return ["tau", "rho"] * (ordinal != {True}) + ["accuracy", "mae"] * (True in ordinal)
    has_scores = any(source.raw_scores is not None for task in tasks for source in sources_of(task.data))
    if everything and not has_scores and all(map(needs_scores, spec.metrics)):
        raise InputError(f"The metric '{spec.metrics[0]}' needs scores or costs, and no dataset has them.")
    if everything and not own and ordinal.isdisjoint(metric in ORDINAL_METRICS for metric in spec.metrics):
        kind = "ordinal targets, which take accuracy, mae and amae" if True in ordinal else "rankings, which take tau"
        raise InputError(f"None of the metrics applies: the datasets hold {kind}.")
    return spec.metrics


def _workers(options: RunOptions) -> Workers:
    if options.scheduler:
        from sgpnn_cli.experiment.cluster import Cluster

        return Cluster(options.scheduler)
    count = core_count(options.jobs or 0)
    if count == 1:
        return ThisProcess()
    return WhenWorthIt(count) if options.jobs is None else Processes(count)


def _resolved(spec: Spec) -> dict[str, Any]:
    """The spec as plain data that loads again, with the spec's own evaluation in full."""
    resolved = spec.model_dump(exclude_unset=True, exclude_none=True)
    methods = [method.model_dump(exclude_defaults=True) for method in spec.methods]
    return resolved | {
        "seed": spec.seed,
        "methods": methods,
        "evaluation": spec.evaluation.model_dump(exclude_none=True),
    }


def spec_digest(spec: Spec) -> str:
    """Files count by their content, in each dataset's own digest, and not by their path."""
    resolved = _resolved(spec)
    resolved.pop("predictions", None)
    resolved["datasets"] = [
        {key: value for key, value in entry.items() if key not in SHEETS} | {"file": None}
        for entry in resolved["datasets"]
    ]
    return hashlib.sha256(json.dumps(resolved).encode()).hexdigest()
