"""`compare`: cross-validate methods on datasets. The commands `cv` and `compare` are calls of it."""

import shlex
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from sgpnn_cli.datasets.conjoint import Data, sources_of
from sgpnn_cli.errors import InputError, for_caller
from sgpnn_cli.experiment.engine import Observer
from sgpnn_cli.experiment.experiment import Experiment
from sgpnn_cli.experiment.folder import SAVED_SPEC, claimed, earlier_digests, seen_from, write_run
from sgpnn_cli.experiment.plan import Plan, plan_run
from sgpnn_cli.experiment.record import spec_digest
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.experiment.runner import run_plan, workers_for
from sgpnn_cli.experiment.spec import load_spec, validate_spec
from sgpnn_cli.experiment.spec_files import named_spec, spec_as_yaml
from sgpnn_cli.experiment.without_spec import experiment_without_spec
from sgpnn_cli.files import refuse_overwrite, safe_name
from sgpnn_cli.report.formats import markdown
from sgpnn_cli.report.paper import table4
from sgpnn_cli.report.paper.printed import lacking
from sgpnn_cli.report.provenance import failures, left_out, skipped_candidates
from sgpnn_cli.report.run import run_markdown, summary_table
from sgpnn_cli.report.statistics import MIN_SOURCES
from sgpnn_cli.spreadsheet import to_csv
from sgpnn_cli.training.bounds import Bound, BoundMissed, GivenBounds, enforce, parse_bounds, require_matches
from sgpnn_cli.training.own_code import importable
from sgpnn_cli.training.splits import guessed_splitting


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Run):
    """What `compare` measured. Printed, it shows the tables of the command.

    Attributes
    ----------
    scores : a row for each dataset, subgroup, method and split, with a column for each metric.
    summary : each metric's mean and spread, by dataset, subgroup and method.
    predictions : a row for each test row of each split, with its `row` in the data, its `id` and its predicted ranks.
        Data that cannot have a column for each label has a row for each `label` on offer, with its `rank`.
    timings, search, curves, failures : the other tables of a result folder.
    record : the spec, versions and hashes, as in `run.json`.
    folder : where the results were written, or None.
    succeeded : whether every dataset could be had, and every fit worked.
    """

    folder: Path | None = None
    succeeded: bool = True
    significance: bool = True

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summary_table(self)

    @cached_property
    def text(self) -> str:
        """The tables that the command prints, as Markdown."""
        if self.folder and not self.significance and not lacking(self, **table4.wanted()):
            command = shlex.join(["sgpnn", "report", "--table", "4", "--results", str(self.folder)])
            return markdown.render(table4.brief(self, command))
        return run_markdown(self, compare=self.significance)

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.text

    def means(self) -> list[dict[str, Any]]:
        """For each dataset, subgroup and method, those three and each metric's mean: the `summary` of `--json`."""
        return self.summary[["dataset", "subgroup", "method", *self.record["metrics"]]].to_dict("records")

    def failure_lines(self) -> list[str]:
        """A sentence for each of the first causes of failure."""
        return failures(self)


class _Quiet:
    """In Python, only what went wrong is told."""

    def say(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        warnings.warn(for_caller(message), stacklevel=4)

    def loaded(self, data: Data) -> None:
        pass

    def progress(self, done: float, total: float) -> None:
        pass


def compare(
    data: Any,
    methods: Any = None,
    *,
    set: Mapping[str, Any] | None = None,
    folds: int | str | None = None,
    repeats: int | None = None,
    test_size: float | None = None,
    train_size: float | Sequence[float] | None = None,
    missing: float | Sequence[float] | None = None,
    known: int | Sequence[int] | None = None,
    metrics: Any = None,
    seed: int | None = None,
    jobs: int | None = None,
    out: str | PathLike[str] | bool | None = None,
    only: str | Sequence[str] = (),
    quick: bool = False,
    fail_fast: bool = False,
    scheduler: str | None = None,
    fail_under: GivenBounds = None,
    fail_over: GivenBounds = None,
    significance: bool = True,
    observer: Observer | None = None,
    **options: Any,
) -> Comparison:
    """Score methods on the same splits of some datasets, beside the constant ranking.

    Parameters
    ----------
    data : a `Dataset`, a catalogue name, a file or a DataFrame, or a list of those. Or a spec: its path, the name of a
        shipped one, or its content as a dict. A spec names its own methods, evaluation and metrics.
    methods : a list of method names, import paths, scikit-learn estimators (Pipelines too) and method entries as in a
        spec; or a dict from a name of your choice to one of those. Default: sgpnn-plus, the papers' methods, and
        suitable baselines.
    set : parameters for each method that has them, such as `{"ties": True}`.
    folds, repeats, test_size, train_size, missing, known : as in a spec's `evaluation`. Default: five folds twice, or
        the data's own folds once.
    metrics : names, import paths, or functions of `(truth, predicted)`. Default: those that suit the data.
    seed : decides the splits and the models' seeds. Default: the spec's, or 0.
    jobs : worker processes, with 0 or -1 for every core. Default: every core once a run proves long, but this process
        alone where `methods` holds an estimator object.
    out : a folder to keep the results in, and to resume from; True is `results/<name>`. Default: nothing is written.
    only, quick, fail_fast, scheduler : as the command's options.
    fail_under, fail_over : bounds on the means, such as `"tau=0.8"`, `["rpc:top1=0.5"]` or `{"tau": 0.8}`. A miss
        raises `BoundMissed` after all is written; its `result` is the `Comparison`.
    significance : False gives the tables and the default methods of `sgpnn cv`.
    observer : an object with `say`, `warn`, `loaded` and `progress`, to follow the run. Default: warnings only.
    **options : how to read the files and DataFrames in `data`, as for `read`.

    Returns
    -------
    A `Comparison`. A fit that fails is listed in its `failures`, with a warning, and the rest goes on.

    Examples
    --------
    >>> run = compare("iris", ["iblr"], folds=3, repeats=1, jobs=1)
    >>> run.summary["method"].tolist(), len(run.scores), len(run.predictions)
    (['constant', 'iblr'], 6, 300)
    """
    for name, value, least in (("seed", seed, 0), ("jobs", jobs, -1)):
        if value is not None and not (isinstance(value, Integral) and value >= least):
            raise InputError(f"--{name} must be a whole number from {least}, not {value!r}.")
    bounds = parse_bounds(fail_under, fail_over)
    sources = list(data) if isinstance(data, list | tuple) else [data]
    evaluation: dict[str, Any] = {"folds": folds, "repeats": repeats, "test_size": test_size}
    evaluation |= {"train_size": train_size, "missing": missing, "known": known}
    evaluation = {key: value for key, value in evaluation.items() if value is not None}
    listener = observer or _Quiet()
    spec_file = named_spec(sources, has_data_options=bool(options))
    is_spec_content = len(sources) == 1 and isinstance(sources[0], Mapping) and "datasets" in sources[0]

    with importable([spec_file.parent, Path()] if spec_file else [Path()]):
        if not (spec_file or is_spec_content):
            bounded = [bound.metric for bound in bounds]
            experiment = experiment_without_spec(
                sources, options, methods, evaluation, metrics, significance, set or {}, bounded
            )
            for entry in experiment.spec.datasets:
                if entry.file:
                    listener.loaded(experiment.load(entry).data)
        elif evaluation or options or set or methods not in (None, ()) or metrics not in (None, ()):
            raise InputError(
                "Methods, labels, --set, --folds, --repeats, --known and --metric go with data. A spec has its own."
            )
        elif spec_file:
            experiment = Experiment(load_spec(spec_file), spec_file.parent)
        else:
            experiment = Experiment(validate_spec({"name": "comparison", **sources[0]}, "The spec"))
        if seed is not None:
            experiment.spec.seed = int(seed)

        folder = _result_folder(out, experiment.spec.name, quick)
        documents, spec_to_rerun = {}, fspath(sources[0]) if spec_file else None
        if folder and not spec_file and not experiment.holds_objects:
            refuse_overwrite(folder / SAVED_SPEC, experiment.files())
            documents[SAVED_SPEC] = spec_as_yaml(experiment.spec, folder)
            spec_to_rerun = str(folder / SAVED_SPEC)
        if quick:
            experiment.spec = experiment.spec.quick()
        if jobs is None and any(method.is_object for method in experiment.spec.methods):
            jobs = 1
        workers = workers_for(jobs, scheduler)
        earlier = earlier_digests(folder, spec_digest(experiment.spec)) if folder else {}
        plan = plan_run(experiment, [only] if isinstance(only, str) else only, earlier, fail_fast)
        require_matches(bounds, experiment.spec.method_names(), plan.metrics)
        _tell_plan(experiment, plan, significance, listener)

        inputs = [spec_file, *experiment.files()] if spec_file else experiment.files()
        with claimed(folder, inputs) if folder else nullcontext():
            measured, succeeded = run_plan(experiment, plan, workers, folder, fail_fast, listener)
            run = Comparison(**vars(measured), folder=folder, succeeded=succeeded, significance=significance)
            run.record.update(
                quick=quick,
                command=_rerun_command(spec_to_rerun, significance, seed, quick),
                inputs=[seen_from(folder, path) for path in inputs] if folder else [],
            )
            if folder:
                _write(folder, run, documents, experiment.spec.predictions, listener)
    _warn(skipped_candidates(run) + ([] if observer else failures(run)), listener)  # a command lists failures last
    _enforce(bounds, run)
    return run


def _write(folder: Path, run: Comparison, documents: dict[str, str], predictions: bool, observer: Observer) -> None:
    documents |= {"summary.md": run.text, "summary.csv": to_csv(run.summary, float_format="%.6g")}
    if aside := write_run(folder, run, documents, predictions):
        observer.warn(f"The tables of an earlier run were moved to {aside}.")


def _warn(lines: Sequence[str], observer: Observer) -> None:
    for line in lines:
        observer.warn(line)


def _enforce(bounds: Sequence[Bound], run: Comparison) -> None:
    """Where fits failed, a bound without a mean to judge is missed, and no mistake in the command."""
    try:
        enforce(bounds, run.means() if bounds else [], run)
    except InputError as error:
        if run.succeeded:
            raise
        raise BoundMissed(str(error), run) from None


def _tell_plan(experiment: Experiment, plan: Plan, significance: bool, observer: Observer) -> None:
    """Say before the work what the results will lack."""
    unavailable = [f"{name} is left out. {why}" for name, why in plan.unavailable.items()]
    guesses = [guessed_splitting(source) for dataset in plan.asked for source in sources_of(dataset.data)]
    for warning in dict.fromkeys(filter(None, [*unavailable, *left_out(experiment.left_out), *guesses])):
        observer.warn(warning)
    datasets = plan.asked + plan.kept
    origins = {origin for dataset in datasets for origin in dataset.loaded.origins}
    if significance and len({dataset.base for dataset in datasets}) > 1 and len(origins) < MIN_SOURCES:
        observer.say(
            f"A test across datasets needs {MIN_SOURCES} independent ones, and this run has {len(origins)}. "
            "Methods are tested on each dataset alone."
        )


def _result_folder(out: str | PathLike[str] | bool | None, name: str, quick: bool) -> Path | None:
    if out is None or out is False:
        return None
    if out is True:
        return Path("results") / (f"{safe_name(name)}-quick" if quick else safe_name(name))
    return Path(out)


def _rerun_command(spec: str | None, significance: bool, seed: int | None, quick: bool) -> str:
    """The command that repeats the run. Empty where no spec file can."""
    if spec is None:
        return ""
    command = ["sgpnn", "compare" if significance else "cv", spec]
    if seed is not None:
        command += ["--seed", str(seed)]
    if quick:
        command.append("--quick")
    return shlex.join(command)
