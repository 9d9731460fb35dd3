"""Running a spec: load its data, compute what the store lacks, and assemble the `Run`."""

import hashlib
import json
import platform
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from joblib import cpu_count

from sgpnn_cli import __version__
from sgpnn_cli.datasets.conjoint import sources_of
from sgpnn_cli.datasets.dataset import Dataset
from sgpnn_cli.errors import DataUnavailable, InputError, suggest
from sgpnn_cli.experiment.engine import Engine, Observer
from sgpnn_cli.experiment.fingerprint import fingerprint
from sgpnn_cli.experiment.folder import claimed, previous_record
from sgpnn_cli.experiment.plan import Planner, Task, task_names
from sgpnn_cli.experiment.results import FORMAT_VERSION, Run
from sgpnn_cli.experiment.search import NOT_RUN
from sgpnn_cli.experiment.spec import Spec
from sgpnn_cli.experiment.store import JobStore
from sgpnn_cli.experiment.tables import build_tables
from sgpnn_cli.experiment.workers import ThisProcess, Workers
from sgpnn_cli.rankings.metrics import RANKING_METRICS

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "joblib")
_NOT_ASKED = "not run: --only left it out"


@dataclass(frozen=True)
class RunOptions:
    """`command` is recorded as the way to rerun. `jobs` below 1 means every core."""

    out: Path
    command: str = ""
    only: Sequence[str] = ()
    jobs: int = 0
    quick: bool = False
    fail_fast: bool = False
    scheduler: str | None = None


@contextmanager
def running(planner: Planner, options: RunOptions, observer: Observer) -> Iterator[tuple[Run, bool]]:
    """Yield the run, and whether all that was asked for is in it. The folder stays claimed until the block ends."""
    spec = planner.spec
    if options.scheduler and find_spec("distributed") is None:
        raise InputError(
            "--scheduler needs the 'cluster' extra. Install it with pip install '.[cluster]' in a clone of sgpnn, "
            "or anywhere with pip install 'dask[distributed]'."
        )
    asked, others, absent = _load_tasks(planner, options, observer)
    metrics = _metrics(spec, asked + others, everything=not absent)
    datasets = {source.digest: source for task in asked + others for source in sources_of(task.data)}
    with claimed(options.out, planner.files()), ExitStack() as stack:
        workers = cache(lambda: stack.enter_context(closing(_workers(options, datasets))))
        engine = Engine(JobStore(options.out / "jobs"), datasets, workers, observer)
        cells = [cell for task in asked for cell in task.cells(spec.curves)]
        finished = list(zip(cells, engine.run(cells, fail_fast=options.fail_fast), strict=True))
        succeeded = set(absent.values()) <= {_NOT_ASKED} and not any("cause" in tuned.outcome for _, tuned in finished)
        observer.say(f"{len(engine.computed):,} jobs computed, {len(engine.reused):,} reused.")
        stack.close()
        for task in others:
            cells = list(task.cells(spec.curves))
            stored = engine.run(cells, compute=False)
            if all(tuned.outcome is NOT_RUN for tuned in stored):
                absent[task.name] = _NOT_ASKED
            else:
                finished += zip(cells, stored, strict=True)
        tables = build_tables(finished, metrics)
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
            "methods": list(dict.fromkeys(method.name for method in spec.methods)),
            "versions": {"sgpnn": __version__, "python": platform.python_version()}
            | {library: metadata.version(library) for library in _LIBRARIES},
            "code": {method.name: fingerprint(method.learner()) for method in spec.methods},
            "spec_digest": spec_digest(spec),
            "spec": _resolved(spec),
            "datasets": {name: tasks[name].facts() for name in names if name in tasks},
            "absent": absent,
        }
        yield Run(record, **tables), succeeded


def _load_tasks(
    planner: Planner, options: RunOptions, observer: Observer
) -> tuple[list[Task], list[Task], dict[str, str]]:
    """The tasks to compute, those of which the folder's run has rows to keep, and why the others have none."""
    spec = planner.spec
    valid = [name for entry in spec.datasets for name in (entry.name, *task_names(spec, entry))]
    for name in options.only:
        if name not in valid:
            raise InputError(f"--only: the spec has no dataset '{name}'. {suggest(name, valid)}")
    before = previous_record(options.out)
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
                observer.say(f"{entry.name} is left out. {error}")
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


def _metrics(spec: Spec, tasks: Sequence[Task], everything: bool) -> list[str]:
    """The spec's metrics, or else tau and rho for rankings, and accuracy and MAE for ordinal targets."""
    ordinal = {bool(group.levels) for task in tasks for group in task.data.subgroups}
    if spec.metrics is None:
        return ["tau", "rho"] * (ordinal != {True}) + ["accuracy", "mae"] * (True in ordinal)
    if (
        everything
        and spec.metrics == ["regret"]
        and all(s.raw_scores is None for t in tasks for s in sources_of(t.data))
    ):
        raise InputError("The metric 'regret' needs raw scores, and no dataset was given as scores.")
    if everything and ordinal.isdisjoint(metric not in RANKING_METRICS for metric in spec.metrics):
        kind = "ordinal targets, which take accuracy, mae and amae" if True in ordinal else "rankings, which take tau"
        raise InputError(f"None of the metrics applies: the datasets hold {kind}.")
    return spec.metrics


def _workers(options: RunOptions, datasets: dict[str, Dataset]) -> Workers:
    if options.scheduler:
        from sgpnn_cli.experiment.cluster import Cluster

        return Cluster(options.scheduler, datasets)
    count = options.jobs if options.jobs > 0 else cpu_count()
    return (Workers if count > 1 else ThisProcess)(count, datasets)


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
    resolved["datasets"] = [entry | {"file": None} for entry in resolved["datasets"]]
    return hashlib.sha256(json.dumps(resolved).encode()).hexdigest()
