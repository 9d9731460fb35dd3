"""Running a plan: compute the jobs that the store lacks, and assemble the `Run`."""

from contextlib import closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from sgpnn_cli.errors import missing_extra
from sgpnn_cli.experiment.engine import Engine, Observer
from sgpnn_cli.experiment.experiment import Experiment
from sgpnn_cli.experiment.fingerprint import forget
from sgpnn_cli.experiment.plan import NOT_ASKED, Plan, PlannedModel
from sgpnn_cli.experiment.prediction_log import prediction_csv
from sgpnn_cli.experiment.processes import core_count
from sgpnn_cli.experiment.record import run_record
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.experiment.run_tables import RunTables, replaced_search_metrics
from sgpnn_cli.experiment.scorer import Scorer
from sgpnn_cli.experiment.search import NOT_RUN, Tuned
from sgpnn_cli.experiment.spec import Spec
from sgpnn_cli.experiment.store import JobStore
from sgpnn_cli.experiment.workers import Processes, ThisProcess, WhenWorthIt, Workers


def run_plan(
    experiment: Experiment, plan: Plan, workers: Workers, folder: Path | None, fail_fast: bool, observer: Observer
) -> tuple[Run, bool]:
    """The run, and whether all that was asked for is in it. Jobs are stored in the result `folder`."""
    spec, scorer = experiment.spec, Scorer(plan)
    forget()
    with closing(workers):
        engine = Engine(JobStore(folder and folder / "jobs"), scorer, workers, observer)
        models = [model for dataset in plan.asked for model in dataset.models(spec, plan.metrics)]
        finished = engine.run(models, fail_fast=fail_fast)
    succeeded = not plan.unavailable and not any(tuned.failed for _, tuned in finished)
    observer.say(f"{len(engine.computed):,} jobs computed, {len(engine.reused):,} reused.")

    collected = RunTables(plan, scorer)
    for model, tuned in finished + _kept_results(engine, plan, spec):
        collected.add(model, tuned)
    tables = collected.tables()
    for warning in dict.fromkeys([*replaced_search_metrics(spec, tables["search"]), *collected.backwards_estimators()]):
        observer.warn(warning)
    record = run_record(experiment, plan) | {"complete": not plan.absent and tables["failures"].empty}
    return Run(record, **tables, prediction_csv=partial(prediction_csv, collected.predictions)), succeeded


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


def workers_for(jobs: int | None, scheduler: str | None) -> Workers:
    """None is started yet. `jobs` below 1 means every core, and None every core once the run proves long."""
    if scheduler:
        if find_spec("distributed") is None:
            raise missing_extra("--scheduler", "cluster", "'dask[distributed]'")
        from sgpnn_cli.experiment.cluster import Cluster

        return Cluster(scheduler)
    count = core_count(jobs or 0)
    if count == 1:
        return ThisProcess()
    return WhenWorthIt(count) if jobs is None else Processes(count)
