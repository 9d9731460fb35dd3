"""Writing a result folder: one run at a time, and never over tables that would be lost."""

import gzip
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sgpnn_cli.errors import InputError
from sgpnn_cli.experiment.results import FORMAT_VERSION, PREDICTIONS_FILE, TABLES, Run
from sgpnn_cli.files import clear_parts, refuse_overwrite, replacing, sync, write_text
from sgpnn_cli.spreadsheet import to_csv

RUN_FILES = [*(f"{name}.csv" for name in TABLES), PREDICTIONS_FILE, "summary.csv", "summary.md", "run.json"]
SAVED_SPEC = "spec.yaml"


@contextmanager
def claimed(folder: Path, inputs: list[Path]) -> Iterator[None]:
    """Hold the folder for one run. The lock goes with the process, however that ends."""
    for name in RUN_FILES:
        refuse_overwrite(folder / name, inputs)
    (folder / "jobs").mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "jobs" / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another --out.") from None
    try:
        clear_parts(folder)
        clear_parts(folder / "jobs")
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Finished jobs are kept in {folder}. Run the same command again to resume.") from None
    finally:
        lock.release()


def earlier_digests(folder: Path, spec_digest: str) -> dict[str, str]:
    """The digest of each dataset of the run that is in the folder now. Empty unless that run is of the same spec."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((folder / "run.json").read_bytes())
        if record["format"] <= FORMAT_VERSION and record["spec_digest"] == spec_digest:
            return {name: dataset["digest"] for name, dataset in record["datasets"].items()}
    return {}


def seen_from(folder: Path, path: Path) -> str:
    """`path` relative to `folder`, so that both can move together."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return str(path.resolve())


def write_run(folder: Path, run: Run, documents: Mapping[str, str], predictions: bool) -> Path | None:
    """Write the tables, `documents` and `run.json`. Return where an earlier run's files were put, if they are kept.

    If anything fails, the folder is left as it was.
    """
    texts = {}
    for name in TABLES:
        table = getattr(run, name)
        if len(table) or name not in ("curves", "failures"):
            texts[f"{name}.csv"] = to_csv(table, float_format="%.10g" if name == "scores" else "%.6f")
    texts |= documents
    texts["run.json"] = json.dumps(run.record, indent=1) + "\n"  # last: a folder that has one is whole
    is_superseded = _continues(folder, run.record, texts["scores.csv"])
    with _moved_aside(folder, list(dict.fromkeys(["run.json", *RUN_FILES, *texts]))) as aside:
        if predictions and run.prediction_csv:
            _write_zipped(folder / PREDICTIONS_FILE, run.prediction_csv())
        for name, text in texts.items():
            write_text(folder / name, text)
    if aside and is_superseded:
        shutil.rmtree(aside, ignore_errors=True)
        return None
    return aside


@contextmanager
def _moved_aside(folder: Path, names: list[str]) -> Iterator[Path | None]:
    """Move the files of these names to a new `previous-N`, if there are any. If the block fails, they come back."""
    present = [name for name in names if (folder / name).exists()]
    if not present:
        yield None
        return
    aside = next(path for number in count(1) if not (path := folder / f"previous-{number}").exists())
    aside.mkdir()
    try:
        if SAVED_SPEC not in present and (folder / SAVED_SPEC).exists():  # it may be the spec of this run, and stays
            sync(Path(shutil.copyfile(folder / SAVED_SPEC, aside / SAVED_SPEC)))
        for name in present:
            _move_away(folder / name, aside / name)
        sync(aside)
        yield aside
    except BaseException:
        for name in reversed(names):  # `run.json` comes back last
            if (aside / name).exists():
                shutil.move(aside / name, folder / name)
            elif name not in present:
                (folder / name).unlink(missing_ok=True)
        shutil.rmtree(aside, ignore_errors=True)
        raise


def _move_away(file: Path, target: Path) -> None:
    try:
        file.replace(target)
    except PermissionError:  # Windows moves no file that a program holds open
        raise InputError(
            f"{file} cannot be replaced. If it is open in Excel or another program, close it and run the same command "
            "again: the finished jobs are kept."
        ) from None


def _write_zipped(path: Path, pieces: Iterable[bytes]) -> None:
    """With no name and no time inside, so that equal content gives equal bytes."""
    with (
        replacing(path) as temporary,
        temporary.open("wb") as file,
        gzip.GzipFile("", "wb", compresslevel=2, fileobj=file, mtime=0) as zipped,
    ):
        zipped.writelines(pieces)


def _continues(folder: Path, record: dict[str, Any], scores: str) -> bool:
    """Whether the new run is the one in the folder, with nothing lost."""
    before = earlier_digests(folder, record["spec_digest"])
    if not before or not (folder / "scores.csv").exists():
        return False
    same_data = before.items() <= {(name, dataset["digest"]) for name, dataset in record["datasets"].items()}
    return same_data and set((folder / "scores.csv").read_bytes().splitlines()) <= set(scores.encode().splitlines())
