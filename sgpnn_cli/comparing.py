"""`compare`: cross-validate methods on datasets. The commands `cv` and `compare` are calls of it."""

import shlex
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from sgpnn_cli.datasets.catalogue import CATALOGUE
from sgpnn_cli.datasets.conjoint import Data
from sgpnn_cli.errors import InputError, for_caller, suggest
from sgpnn_cli.experiment.design import plan_without_spec
from sgpnn_cli.experiment.engine import Observer
from sgpnn_cli.experiment.folder import SAVED_SPEC, write_run
from sgpnn_cli.experiment.plan import Planner
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.experiment.runner import SHEETS, RunOptions, running, seen_from
from sgpnn_cli.experiment.spec import find_spec, load_spec, shipped_specs, validate_spec
from sgpnn_cli.files import refuse_overwrite, safe_name
from sgpnn_cli.report.run import run_markdown, summary_table
from sgpnn_cli.spreadsheet import to_csv
from sgpnn_cli.training.own_code import importable

_SHOWN_FAILURES = 10
_DATA_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".arff", ".xarff", ".gz", ".bz2", ".xz", ".zip"),
    *(".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".sav", ".dta", ".soc", ".soi", ".toc", ".toi"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Run):
    """What `compare` measured. Printed, it shows the tables of the command.

    Attributes
    ----------
    scores : a row for each dataset, subgroup, method and split, with a column for each metric.
    summary : each metric's mean and spread, by dataset, subgroup and method.
    predictions : a row for each test row of each split, with its `row` in the data, its `id` and its predicted ranks.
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
        return run_markdown(self, compare=self.significance)

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.text

    def failure_lines(self) -> list[str]:
        """A sentence for each of the first causes of failure."""
        splits = self.failures.drop_duplicates(["dataset", "method", "repeat", "fold", "cause"])
        counts = splits.value_counts(["dataset", "method", "cause"], sort=False)
        ordered = sorted(counts.items(), key=lambda item: item[0][2] == "not run")[:_SHOWN_FAILURES]
        return [f"{method} on {data} lacks {count} of its splits: {cause}" for (data, method, cause), count in ordered]


class _Quiet:
    """In Python, only what went wrong is told."""

    def say(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        warnings.warn(for_caller(message), stacklevel=3)

    def loaded(self, data: Data) -> None:
        pass

    def progress(self, done: float, total: float) -> None:
        pass


def compare(
    data: Any,
    methods: Any = None,
    *,
    folds: int | str | None = None,
    repeats: int | None = None,
    test_size: float | None = None,
    train_size: float | Sequence[float] | None = None,
    missing: float | Sequence[float] | None = None,
    metrics: Any = None,
    seed: int | None = None,
    jobs: int | None = None,
    out: str | PathLike[str] | bool | None = None,
    only: str | Sequence[str] = (),
    quick: bool = False,
    fail_fast: bool = False,
    scheduler: str | None = None,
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
        spec; or a dict from a name of your choice to one of those. Default: sgpnn-plus and suitable baselines.
    folds, repeats, test_size, train_size, missing : as in a spec's `evaluation`. Default: five folds twice, or the
        data's own folds once.
    metrics : names, import paths, or functions of `(truth, predicted)`. Default: those that suit the data.
    seed : decides the splits and the models' seeds. Default: the spec's, or 0.
    jobs : worker processes, with 0 or -1 for every core. Default: every core once a run proves long, but this process
        alone where `methods` holds an estimator object.
    out : a folder to keep the results in, and to resume from; True is `results/<name>`. Default: nothing is written.
    only, quick, fail_fast, scheduler : as the command's options.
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
    sources = list(data) if isinstance(data, list | tuple) else [data]
    design = {"folds": folds, "repeats": repeats, "test_size": test_size, "train_size": train_size, "missing": missing}
    evaluation = {key: value for key, value in design.items() if value is not None}
    told = observer or _Quiet()
    spec_file, saved = _spec_file(sources, options), {}
    with importable([spec_file.parent, Path()] if spec_file else [Path()]):
        if spec_file or (len(sources) == 1 and isinstance(sources[0], Mapping) and "datasets" in sources[0]):
            if evaluation or options or methods not in (None, ()) or metrics not in (None, ()):
                raise InputError("Methods, labels, --folds, --repeats and --metric go with data. A spec has its own.")
            planner = _planner_of(spec_file or sources[0])
        else:
            planner = plan_without_spec(sources, options, methods, evaluation, metrics, baselines=significance)
            _tell_data(planner, told)
        if seed is not None:
            planner.spec.seed = int(seed)
        in_memory = any(method.is_object for method in planner.spec.methods)
        folder = _folder(out, safe_name(planner.spec.name) + "-quick" * quick)
        rerun = fspath(sources[0]) if spec_file else ""
        if folder and not (spec_file or in_memory or planner.given or planner.functions):
            saved, rerun = {SAVED_SPEC: _saved_spec(planner, folder)}, str(folder / SAVED_SPEC)
            refuse_overwrite(folder / SAVED_SPEC, planner.files())
        command = ["sgpnn", "compare" if significance else "cv", rerun]
        command += ["--seed", str(seed)] * (seed is not None) + ["--quick"] * quick
        if quick:
            planner.spec = planner.spec.quick()
        settings = RunOptions(
            out=folder,
            inputs=[spec_file] if spec_file else [],
            command=shlex.join(command) if rerun else "",
            only=[only] if isinstance(only, str) else only,
            jobs=1 if jobs is None and in_memory else jobs,
            quick=quick,
            fail_fast=fail_fast,
            scheduler=scheduler,
        )
        run = _run(planner, settings, told, significance, saved)
    if observer is None:
        for line in run.failure_lines():
            told.warn(line)
    return run


def _run(
    planner: Planner, settings: RunOptions, observer: Observer, significance: bool, documents: dict[str, str]
) -> Comparison:
    folder = settings.out
    try:
        with running(planner, settings, observer) as (found, succeeded):
            run = Comparison(**vars(found), folder=folder, succeeded=succeeded, significance=significance)
            if folder:
                documents |= {"summary.md": run.text, "summary.csv": to_csv(run.summary, float_format="%.6g")}
                if aside := write_run(folder, run, documents, planner.spec.predictions):
                    observer.warn(f"The tables of an earlier run were moved to {aside}.")
    except KeyboardInterrupt:
        if folder is None:
            raise
        raise KeyboardInterrupt(f"Finished jobs are kept in {folder}. Run the same command again to resume.") from None
    return run


def _spec_file(sources: Sequence[Any], options: Mapping[str, Any]) -> Path | None:
    """The spec that the one source names, or None if the sources are data."""
    names = [fspath(source) for source in sources if isinstance(source, str | PathLike)]
    specs = [name for name in names if Path(name).suffix.lower() in (".yaml", ".yml")]
    if len(sources) > 1 and specs:
        raise InputError(f"{specs[0]} is a spec, and runs by itself. Name the other datasets inside it.")
    if len(sources) != 1 or not names:
        return None
    path = Path(names[0])
    if specs or (names[0] in shipped_specs() and not (path / "dataset.json").exists()):
        return find_spec(names[0])
    if options or names[0] in CATALOGUE or path.is_dir() or path.suffix.lower() in _DATA_SUFFIXES:
        return None
    if not path.is_file() and path.parent == Path():
        hint = suggest(path.stem, [*shipped_specs(), *CATALOGUE])
        raise InputError(f"There is no file {path}, and no shipped spec or dataset of that name. {hint}")
    return find_spec(names[0])


def _planner_of(spec: Path | Mapping[str, Any]) -> Planner:
    if isinstance(spec, Mapping):
        return Planner(validate_spec({"name": "comparison", **spec}, "The spec"), Path())
    return Planner(load_spec(spec), spec.parent)


def _tell_data(planner: Planner, observer: Observer) -> None:
    for entry in planner.spec.datasets:
        if entry.file:
            observer.loaded(planner.load(entry)[0])
        for method, why in planner.left_out.get(entry.name, {}).items():
            observer.warn(f"{method} is left out for {entry.name}. {why}")


def _folder(out: str | PathLike[str] | bool | None, name: str) -> Path | None:
    if out is None or isinstance(out, bool):
        return Path("results") / name if out else None
    return Path(out)


def _saved_spec(planner: Planner, folder: Path) -> str:
    """The spec as YAML that works from inside `folder`."""
    content = planner.spec.model_dump(exclude_unset=True)
    for entry in content["datasets"]:
        if entry.get("file"):
            entry["file"] = seen_from(folder, Path(entry["file"]).expanduser())
        for key in entry.keys() & SHEETS:
            entry[key] = [seen_from(folder, Path(sheet).expanduser()) for sheet in entry[key]]
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
