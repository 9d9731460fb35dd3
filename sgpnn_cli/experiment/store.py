"""Finished jobs on disk, each under a hash of all that decides its result."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from sgpnn_cli.experiment.fingerprint import fingerprint
from sgpnn_cli.experiment.jobs import Job, Outcome
from sgpnn_cli.files import write_text


class JobStore:
    """A file for the jobs that finished together. Without a `folder`, jobs last for this run only.

    The next run tries a failed job again. Its cause is kept for a run that computes nothing of that dataset, and yet
    must skip the same candidates of a search.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self.known: dict[str, Outcome] = {}
        self.earlier_failures: dict[str, Outcome] = {}
        for file in sorted(folder.glob("[!.]*.json")) if folder else ():
            with suppress(ValueError, KeyError, TypeError, AttributeError):  # a damaged file's jobs are computed again
                for key, outcome in json.loads(file.read_bytes())["jobs"].items():
                    (self.earlier_failures if "cause" in outcome else self.known)[key] = outcome

    def key(self, job: Job) -> str:
        learner = job.learner
        template = "" if learner.template is None else learner.name  # any other name may differ for the same class
        code = [template, fingerprint(learner)]
        identity = [job.pieces, vars(job.split), learner.params, job.curves, job.probabilities, code]
        return _digest(identity)

    def put(self, finished: dict[str, Outcome]) -> None:
        self.known |= finished
        if self._folder:
            write_text(self._folder / f"{_digest(list(finished))}.json", json.dumps({"jobs": finished}), tidy=False)


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]
