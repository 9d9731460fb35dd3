"""Driving many searches at once: each round runs every job that is ready and not stored yet."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from math import prod
from typing import Protocol

from sgpnn_cli.datasets.conjoint import Data
from sgpnn_cli.experiment.jobs import Job, Outcome
from sgpnn_cli.experiment.plan import PlannedModel
from sgpnn_cli.experiment.scorer import Scorer
from sgpnn_cli.experiment.search import NOT_RUN, Tuned, tune_and_fit
from sgpnn_cli.experiment.store import JobStore
from sgpnn_cli.experiment.workers import Workers

# A job's effort is guessed as rows × cells of a row × epochs. It orders the jobs, and tells the time left.
_ROW_OVERHEAD = 30  # cells
_USUAL_EPOCHS = 100  # for a method that has none
_CONSTANT_EFFORT = 1000  # of a method that ignores the features


class Observer(Protocol):
    """Where a run tells what it does."""

    def say(self, message: str) -> None: ...

    def warn(self, message: str) -> None: ...

    def loaded(self, data: Data) -> None: ...

    def progress(self, done: float, total: float) -> None: ...


class Engine:
    """`computed` and `reused` collect the keys of the jobs that it ran, and of those that it found in the store."""

    def __init__(self, store: JobStore, scorer: Scorer, workers: Workers, observer: Observer) -> None:
        self._store = store
        self._scorer = scorer
        self._workers = workers
        self._observer = observer
        self._effort_done = 0.0
        self.computed: set[str] = set()
        self.reused: set[str] = set()

    def run(
        self, models: Sequence[PlannedModel], compute: bool = True, fail_fast: bool = False
    ) -> list[tuple[PlannedModel, Tuned]]:
        """Tune and fit every model. Without `compute`, or after a failure with `fail_fast`, only stored jobs count."""
        searches = [tune_and_fit(model, self._scorer) for model in models]
        waiting_for = {number: next(search) for number, search in enumerate(searches)}
        tuned: dict[int, Tuned] = {}
        rounds = 0
        while waiting_for:
            rounds += 1
            keys = {number: list(map(self._store.key, jobs)) for number, jobs in waiting_for.items()}
            needed = {key: job for number in keys for key, job in zip(keys[number], waiting_for[number], strict=True)}
            missing = {key: job for key, job in needed.items() if key not in self._store.known}
            self.reused |= needed.keys() - missing.keys() - self.computed
            if compute and missing:
                unfinished = [models[number] for number in keys if not missing.keys().isdisjoint(keys[number])]
                later_effort = sum(self._effort_after(rounds, model) for model in unfinished)
                compute = self._compute(missing, later_effort, fail_fast)
            for number in keys:
                try:
                    waiting_for[number] = searches[number].send(list(map(self._outcome, keys[number])))
                except StopIteration as end:
                    tuned[number] = end.value
                    del waiting_for[number]
                    compute = compute and not (fail_fast and end.value.failed)
        return [(model, tuned[number]) for number, model in enumerate(models)]

    def _outcome(self, key: str) -> Outcome:
        return self._store.known.get(key) or self._store.earlier_failures.get(key) or NOT_RUN

    def _compute(self, jobs: Mapping[str, Job], later_effort: float, fail_fast: bool) -> bool:
        """Run and store one round's jobs, the longest first. Return whether the run goes on."""
        efforts = {key: self._effort(job) for key, job in jobs.items()}
        total = self._effort_done + sum(efforts.values()) + later_effort
        longest_first = {key: jobs[key] for key in sorted(jobs, key=lambda key: -efforts[key])}
        with closing(self._workers.run(longest_first, self._scorer.sources)) as finishing:
            self._observer.progress(self._effort_done, total)
            for finished in finishing:
                self._store.put(finished)
                self.computed |= finished.keys()
                self._effort_done += sum(efforts[key] for key in finished)
                self._observer.progress(self._effort_done, total)
                if fail_fast and any("cause" in finished[key] and not jobs[key].split.inner for key in finished):
                    return False
        return True

    def _effort(self, job: Job) -> float:
        if job.learner.name in ("constant", "best-label"):
            return _CONSTANT_EFFORT
        sources = [self._scorer.sources[digest] for digest, _ in job.pieces]
        cells = _ROW_OVERHEAD + sum(data.X.shape[1] + data.line_ranks.size / len(data) for data in sources)
        epochs = job.learner.params.get("epochs")
        return max(map(len, sources)) * cells * (epochs if isinstance(epochs, int) else _USUAL_EPOCHS)

    def _effort_after(self, rounds: int, model: PlannedModel) -> float:
        """The effort of a model's jobs after so many rounds. Each later stage reuses the best candidate so far."""
        candidates = [prod(map(len, stage.values())) for stage in model.method.stages()]
        if rounds > len(candidates):
            return 0
        search_job = replace(model.job, learner=model.job.learner.with_params(model.method.search_params))
        search_jobs = model.dataset.scheme["search_folds"] * sum(count - 1 for count in candidates[rounds:])
        return self._effort(model.job) + search_jobs * self._effort(search_job)
