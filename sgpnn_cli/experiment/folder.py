"""Writing a result folder: one run at a time, and never over tables that would be lost."""

import gzip
import json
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
def claimed(folder: Path, inputs: Iterable[Path]) -> Iterator[None]:
    """Hold the folder for one run. The lock goes with the process, however that ends."""
    inputs = list(inputs)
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
    finally:
        lock.release()


def previous_record(folder: Path) -> dict[str, Any]:
    """The `run.json` that is in the folder now. Empty if there is none that this release understands."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((folder / "run.json").read_bytes())
        if record["format"] <= FORMAT_VERSION:
            return record
    return {}


def write_run(folder: Path, run: Run, documents: Mapping[str, str], predictions: bool) -> Path | None:
    """Write the tables, `documents` and `run.json`. Return where an earlier run's files were put, if anywhere."""
    texts = {
        f"{name}.csv": to_csv(table, float_format="%.6f" if name != "scores" else "%.10g")
        for name in TABLES
        if len(table := getattr(run, name)) or name not in ("curves", "failures")
    }
    texts |= {**documents, "run.json": json.dumps(run.record, indent=1) + "\n"}
    present = [name for name in dict.fromkeys([*RUN_FILES, *texts]) if (folder / name).exists()]
    aside = None
    if present and not _continues(folder, run.record, texts["scores.csv"]):
        aside = next(path for number in count(1) if not (path := folder / f"previous-{number}").exists())
        aside.mkdir()
        for name in dict.fromkeys([*present, SAVED_SPEC]):
            with suppress(FileNotFoundError):
                sync(Path(shutil.copyfile(folder / name, aside / name)))
        sync(aside)
    (folder / "run.json").unlink(missing_ok=True)  # it is written last: a folder that has one is whole
    for name in set(present) - set(texts):
        (folder / name).unlink()
    if predictions and run.evidence:
        with (
            replacing(folder / PREDICTIONS_FILE) as temporary,
            temporary.open("wb") as file,
            gzip.GzipFile("", "wb", compresslevel=2, fileobj=file, mtime=0) as packed,
        ):
            packed.writelines(run.evidence())
    for name, text in texts.items():
        write_text(folder / name, text)
    return aside


def _continues(folder: Path, record: dict[str, Any], scores: str) -> bool:
    """Whether the new run is the one in the folder, with nothing lost."""
    before = previous_record(folder)
    if before.get("spec_digest") != record["spec_digest"] or not (folder / "scores.csv").exists():
        return False
    digests = [{(name, facts["digest"]) for name, facts in run["datasets"].items()} for run in (before, record)]
    lines = [set(text.splitlines()) for text in ((folder / "scores.csv").read_bytes(), scores.encode())]
    return digests[0] <= digests[1] and lines[0] <= lines[1]
