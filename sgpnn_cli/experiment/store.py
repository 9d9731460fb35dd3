"""Finished jobs on disk, each under a hash of all that decides its result."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from sgpnn_cli.experiment.fingerprint import fingerprint
from sgpnn_cli.experiment.jobs import Job, Outcome
from sgpnn_cli.files import write_text


class JobStore:
    """A file for the jobs that finished together. Failures, and all jobs without a `folder`, last for this run only."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._known: dict[str, Outcome] = {}
        for file in sorted(folder.glob("[!.]*.json")) if folder else ():
            with suppress(ValueError, KeyError, TypeError):  # the jobs of a damaged file are computed again
                self._known |= json.loads(file.read_bytes())["jobs"]

    def key(self, job: Job) -> str:
        learner = job.learner
        template = "" if learner.template is None else learner.name  # any other name may differ for the same class
        code = [template, fingerprint(learner)]
        identity = [job.pieces, vars(job.split), learner.params, job.curves, job.probabilities, code]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]

    def get(self, key: str) -> Outcome | None:
        return self._known.get(key)

    def put(self, finished: dict[str, Outcome]) -> None:
        self._known |= finished
        jobs = {key: outcome for key, outcome in finished.items() if "cause" not in outcome}
        if self._folder and jobs:
            write_text(self._folder / f"{min(jobs)}.json", json.dumps({"jobs": jobs}), tidy=False)
