"""Finished jobs on disk, each under a hash of all that decides its result."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sgpnn_cli.experiment.fingerprint import fingerprint
from sgpnn_cli.experiment.jobs import Job, Outcome
from sgpnn_cli.files import write_text


class JobStore:
    """A file for the jobs that finished together. Without a `folder`, jobs last for this run only.

    The next run tries a failed job again. Only a search's failures are kept, for a run that computes nothing of that
    dataset, and yet must skip the same candidates.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._known: dict[str, Outcome] = {}
        self.earlier_failures: dict[str, Outcome] = {}
        for file in sorted(folder.glob("[!.]*.json")) if folder else ():
            with suppress(ValueError, KeyError, TypeError):  # the jobs of a damaged file are computed again
                jobs = json.loads(file.read_bytes())["jobs"]
                (self.earlier_failures if file.stem.endswith("-failed") else self._known).update(jobs)

    def key(self, job: Job) -> str:
        learner = job.learner
        template = "" if learner.template is None else learner.name  # any other name may differ for the same class
        code = [template, fingerprint(learner)]
        identity = [job.pieces, vars(job.split), learner.params, job.curves, job.probabilities, code]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]

    def get(self, key: str) -> Outcome | None:
        return self._known.get(key)

    def put(self, finished: dict[str, Outcome], jobs: Mapping[str, Job]) -> None:
        self._known |= finished
        if succeeded := {key: outcome for key, outcome in finished.items() if "cause" not in outcome}:
            self._write(min(succeeded), succeeded)
        for key in finished.keys() - succeeded.keys():
            if jobs[key].split.inner:
                self._write(f"{key}-failed", {key: finished[key]})

    def _write(self, name: str, outcomes: dict[str, Outcome]) -> None:
        if self._folder:
            write_text(self._folder / f"{name}.json", json.dumps({"jobs": outcomes}), tidy=False)
