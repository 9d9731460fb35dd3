"""Driving many searches at once: each round runs every job that is ready and not stored yet."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from math import prod
from typing import Protocol

from sgpnn_cli.datasets.conjoint import Data
from sgpnn_cli.experiment.jobs import Job
from sgpnn_cli.experiment.plan import Cell
from sgpnn_cli.experiment.search import NOT_RUN, Tuned, tune_and_fit
from sgpnn_cli.experiment.store import JobStore
from sgpnn_cli.experiment.workers import Workers
from sgpnn_cli.reading.dataset import Dataset


class Observer(Protocol):
    """Where a run tells what it does."""

    def say(self, message: str) -> None: ...

    def warn(self, message: str) -> None: ...

    def loaded(self, data: Data) -> None: ...

    def progress(self, done: float, total: float) -> None: ...


class Engine:
    def __init__(self, store: JobStore, datasets: Mapping[str, Dataset], workers: Workers, observer: Observer) -> None:
        self._store = store
        self._datasets = datasets
        self._cells_per_row = {digest: data.X.shape[1] + data.ranks.shape[1] for digest, data in datasets.items()}
        self._rows = {digest: len(data) for digest, data in datasets.items()}
        self._workers = workers
        self._observer = observer
        self._done = 0.0
        self.computed: set[str] = set()
        self.reused: set[str] = set()

    def run(self, cells: Sequence[Cell], compute: bool = True, fail_fast: bool = False) -> list[Tuned]:
        """Tune and fit every cell. Without `compute`, or after a failure with `fail_fast`, only stored jobs count."""
        searches = [tune_and_fit(cell.job, cell.method, cell.search_folds) for cell in cells]
        asked = {i: next(search) for i, search in enumerate(searches)}
        results: dict[int, Tuned] = {}
        stage = 0
        while asked:
            stage += 1
            keys = {i: [self._store.key(job) for job in jobs] for i, jobs in asked.items()}
            wanted = {key: job for i, jobs in asked.items() for key, job in zip(keys[i], jobs, strict=True)}
            missing = {key: job for key, job in wanted.items() if self._store.get(key) is None}
            self.reused |= wanted.keys() - missing.keys() - self.computed
            if compute and missing:
                busy = [cells[i] for i in asked if not missing.keys().isdisjoint(keys[i])]
                compute = self._compute(missing, sum(self._later_effort(cell, stage) for cell in busy), fail_fast)
            for i in list(asked):
                try:
                    asked[i] = searches[i].send([self._store.get(key) or NOT_RUN for key in keys[i]])
                except StopIteration as end:
                    results[i] = end.value
                    del asked[i]
        return [results[i] for i in range(len(cells))]

    def _compute(self, jobs: Mapping[str, Job], later_effort: float, fail_fast: bool) -> bool:
        """Run and store one round's jobs, the longest first. Return whether the run goes on."""
        efforts = {key: self._effort(job) for key, job in jobs.items()}
        total = self._done + sum(efforts.values()) + later_effort
        longest_first = {key: jobs[key] for key in sorted(jobs, key=lambda key: -efforts[key])}
        with closing(self._workers.run(longest_first, self._datasets)) as finishing:
            self._observer.progress(self._done, total)
            for finished in finishing:
                self._store.put(finished)
                self.computed |= finished.keys()
                self._done += sum(efforts[key] for key in finished)
                self._observer.progress(self._done, total)
                if fail_fast and any("cause" in outcome for outcome in finished.values()):
                    return False
        return True

    def _effort(self, job: Job) -> float:
        """A guess at a job's time, good enough to start long jobs first and to tell the time left."""
        if job.learner.name in ("constant", "best-label"):
            return 1e3
        rows = max(self._rows[digest] for digest, _ in job.pieces)
        epochs = job.learner.params.get("epochs")
        per_row = 30 + sum(self._cells_per_row[digest] for digest, _ in job.pieces)
        return rows * per_row * (epochs if isinstance(epochs, int) else 100)

    def _later_effort(self, cell: Cell, stage: int) -> float:
        """The effort of a cell's jobs after its first `stage` rounds. Each round reuses the best value so far."""
        grids = [prod(map(len, grid.values())) for grid in cell.method.stages()]
        if stage > len(grids):
            return 0
        trial = Job(cell.job.pieces, cell.job.split, cell.job.learner.with_params(cell.method.search_params))
        trials = cell.search_folds * sum(count - 1 for count in grids[stage:])
        return self._effort(cell.job) + trials * self._effort(trial)
