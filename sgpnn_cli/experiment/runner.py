"""Running a plan: compute the jobs that the store lacks, and assemble the `Run`."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from sgpnn_cli.errors import missing_extra
from sgpnn_cli.experiment.engine import Engine, Observer
from sgpnn_cli.experiment.experiment import Experiment
from sgpnn_cli.experiment.fingerprint import forget
from sgpnn_cli.experiment.folder import claimed, previous_record, seen_from
from sgpnn_cli.experiment.plan import NOT_ASKED, Plan, PlannedModel, plan_run
from sgpnn_cli.experiment.processes import core_count
from sgpnn_cli.experiment.record import run_record, spec_digest
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.experiment.run_tables import RunTables
from sgpnn_cli.experiment.scorer import Scorer
from sgpnn_cli.experiment.search import NOT_RUN, Tuned
from sgpnn_cli.experiment.spec import Spec
from sgpnn_cli.experiment.store import JobStore
from sgpnn_cli.experiment.workers import Processes, ThisProcess, WhenWorthIt, Workers


@dataclass(frozen=True)
class RunOptions:
    """`command` is recorded as the way to rerun. `inputs` are not overwritten.

    `jobs` below 1 means every core, and None every core once the run proves long.
    """

    out: Path | None
    inputs: Sequence[Path] = ()
    command: str = ""
    only: Sequence[str] = ()
    jobs: int | None = None
    quick: bool = False
    fail_fast: bool = False
    scheduler: str | None = None


def planned(experiment: Experiment, options: RunOptions) -> Plan:
    """The plan for a run into `options.out`, which keeps what that folder holds of the same spec."""
    if options.scheduler and find_spec("distributed") is None:
        raise missing_extra("--scheduler", "cluster", "'dask[distributed]'")
    before = previous_record(options.out) if options.out else {}
    earlier = before["datasets"] if before.get("spec_digest") == spec_digest(experiment.spec) else {}
    digests = {name: dataset["digest"] for name, dataset in earlier.items()}
    return plan_run(experiment, options.only, digests, options.fail_fast)


@contextmanager
def running(experiment: Experiment, plan: Plan, options: RunOptions, observer: Observer) -> Iterator[tuple[Run, bool]]:
    """Yield the run, and whether all that was asked for is in it. The folder stays claimed until the block ends."""
    out, spec, scorer = options.out, experiment.spec, Scorer(plan)
    inputs = [*options.inputs, *experiment.files()]
    forget()
    with claimed(out, inputs) if out else nullcontext():
        with closing(_workers(options)) as workers:
            engine = Engine(JobStore(out and out / "jobs"), scorer, workers, observer)
            models = [model for dataset in plan.asked for model in dataset.models(spec, plan.metrics)]
            finished = engine.run(models, fail_fast=options.fail_fast)
        succeeded = not plan.unavailable and not any(tuned.failed for _, tuned in finished)
        observer.say(f"{len(engine.computed):,} jobs computed, {len(engine.reused):,} reused.")
        finished += _kept_results(engine, plan, spec)

        collected = RunTables(plan, scorer)
        for model, tuned in finished:
            collected.add(model, tuned)
        tables = collected.tables()
        for warning in collected.replaced_search_metrics(spec) + collected.backwards_estimators():
            observer.warn(warning)
        record = run_record(experiment, plan) | {
            "quick": options.quick,
            "complete": not plan.absent and tables["failures"].empty,
            "command": options.command,
            "inputs": [seen_from(out, path) for path in inputs] if out else [],
        }
        yield Run(record, **tables, prediction_csv=collected.predictions.csv), succeeded


def _kept_results(engine: Engine, plan: Plan, spec: Spec) -> list[tuple[PlannedModel, Tuned]]:
    """What the store has of the datasets that `--only` left out. One of which it has nothing becomes absent."""
    found = []
    for dataset in plan.kept:
        stored = engine.run(list(dataset.models(spec, plan.metrics)), compute=False)
        if all(tuned.outcome is NOT_RUN for _, tuned in stored):
            plan.absent[dataset.name] = NOT_ASKED
        else:
            found += stored
    return found


def _workers(options: RunOptions) -> Workers:
    if options.scheduler:
        from sgpnn_cli.experiment.cluster import Cluster

        return Cluster(options.scheduler)
    count = core_count(options.jobs or 0)
    if count == 1:
        return ThisProcess()
    return WhenWorthIt(count) if options.jobs is None else Processes(count)
