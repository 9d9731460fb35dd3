"""Which run a report is made from, and which files it must leave alone."""

import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from sgpnn_cli.datasets.catalogue import CATALOGUE
from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.experiment.folder import RUN_FILES, SAVED_SPEC
from sgpnn_cli.experiment.results import Run, load_run
from sgpnn_cli.files import shipped
from sgpnn_cli.report.run import run_document
from sgpnn_cli.report.targets import seconds_per_split

_FILES_OF_A_RUN = [*RUN_FILES, SAVED_SPEC]
_DATA_FOLDER_MARKS = ["dataset.json", "description.txt"]  # of prepared data, and of an ASlib scenario
_REPORTS = {".html", ".htm", ".md", ".tex", ".pdf", ".svg", ".png"}


def _is_run(folder: Path) -> bool:
    return (folder / "run.json").is_file()


def _is_reference(folder: Path) -> bool:
    return folder.resolve().parent == shipped("results/reference").resolve()


def find_run(name: str, results: Path | None) -> Path:
    """The folder of the user's run of a spec, else of the reference run, else of the user's quick run.

    `results` is a run's folder, or a folder of runs in place of `results/`. With it, the reference run is never used.
    """
    if results and not results.is_dir():
        raise InputError(f"--results {results} is not a folder.")
    root, references = results or Path("results"), shipped("results/reference")
    homes = [root] if results else [root, references]
    for folder in filter(None, [results, *(home / name for home in homes), root / f"{name}-quick"]):
        if _is_run(folder):
            return folder
    if shipped(f"experiments/{name}.yaml").is_file():
        raise InputError(f"{root / name} holds no finished run. Run: sgpnn compare {name} --out {root / name}")
    names = sorted(path.parent.name for home in homes for path in home.glob("*/run.json"))
    raise InputError(f"There is no run '{name}', here or in {root}. {suggest(name, names) if names else ''}".strip())


def find_argument(argument: str, results: Path | None) -> Path:
    """The run that RUN-DIR means: a folder, or else a spec's name."""
    path = Path(argument)
    if _is_run(path):
        return path
    if path.name != argument or argument == "..":
        raise InputError(f"{path} has no run.json. Give the folder of a finished run, or the name of a spec alone.")
    if results and _is_run(results):
        raise InputError(f"Both '{argument}' and --results {results} name a run. Give one of them.")
    return find_run(argument, results)


def which_run(folder: Path) -> str:
    """A sentence that tells the user which run a report shows."""
    if not _is_reference(folder):
        return f"Using the run in {folder}."
    quick = Path("results", f"{folder.name}-quick")
    hint = f" For your quick run, use --results {quick}." if _is_run(quick) else ""
    return f"Using the reference run of {folder.name}, which comes with the package.{hint}"


def read_run(folder: Path) -> Run:
    """A run whose files hold what a report needs. Files that were edited or cut short are refused here, as a whole."""
    run = load_run(folder)
    try:
        run.record["is_reference"] = _is_reference(folder)
        run_document(run, compare=False)
        seconds_per_split(run)
        shlex.split(run.record["command"])
        run.curves[["epoch", "rho"]].astype(float)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The result files in {folder} are damaged ({error!r}). Run the spec again.") from None
    return run


def protect(folder: Path, output: Path) -> None:
    """Refuse an output that would be taken for one of the run's own files."""
    if output.name.casefold() in _FILES_OF_A_RUN and output.parent.resolve() == folder.resolve():
        raise InputError(
            f"{output} is an input of this command, or would be taken for a part of the run. Choose another --out."
        )


def inputs_of(folder: Path, run: Run) -> list[Path]:
    """The files of a run, and those that it was made from.

    The record may be older than its list of inputs, or have moved with them. So each text in its spec is also tried
    as a path: from here, from the run's folder and the two above it, and from the spec's folder.
    """
    homes = [Path(), folder, *folder.resolve().parents[:2]]
    named = _existing(home / word for home in homes for word in shlex.split(run.record["command"]))
    homes += [path.parent for path in named]
    texts = {os.path.expanduser(text) for text in _texts(run.record["spec"])}  # noqa: PTH111 (pathlib's may raise)
    named += _existing(home / text for home in homes for text in texts)
    named += _existing(folder / path for path in run.record.get("inputs", ()))
    folders = [path for path in named if any((path / name).is_file() for name in _DATA_FOLDER_MARKS)]
    folders += [shipped("data"), shipped("experiments")]
    sources = {source for about in run.record["datasets"].values() for source in about["sources"]}
    if any(not entry.ships and sources & {name, entry.origin} for name, entry in CATALOGUE.items()):
        folders += _download_folders()
    within = [path for root in folders for path in root.rglob("*") if path.suffix not in _REPORTS]
    return [*(folder / name for name in _FILES_OF_A_RUN), *named, *within]


def _download_folders() -> list[Path]:
    from pooch import os_cache

    given = Path(os.environ["SGPNN_DATA"]).glob("*/") if os.environ.get("SGPNN_DATA") else ()
    return [Path(os_cache("sgpnn")), *given]


def _existing(paths: Iterable[Path]) -> list[Path]:
    return list(filter(os.path.exists, paths))  # unlike Path.exists, this takes any text


def _texts(spec: object) -> Iterator[str]:
    if isinstance(spec, str):
        yield spec
    elif isinstance(spec, dict | list):
        for value in spec.values() if isinstance(spec, dict) else spec:
            yield from _texts(value)
