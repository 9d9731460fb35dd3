"""Running jobs side by side, so that no job's fault costs more than that job."""

import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from typing import Any

from threadpoolctl import ThreadpoolController

from sgpnn_cli.errors import IN_SHELL, InputError
from sgpnn_cli.experiment.jobs import Job, Outcome, run_job
from sgpnn_cli.experiment.processes import WorkerProcess
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.threads import single_threaded_blas
from sgpnn_cli.training.own_code import cause_of

Batch = dict[str, Job]
Finished = dict[str, Outcome]
Datasets = Mapping[str, Dataset]

DATASETS: dict[str, Dataset] = {}  # in a worker, by digest: it gets each once, not with every job
BATCH_SECONDS = 0.1  # jobs that are known to be quicker travel, and are stored, together
_JOB_OVERHEAD = 1e-4  # seconds to send and store a job, so that no batch of instant jobs grows without end
_START_SECONDS = 2.0  # what starting the workers costs
_SMALL_CELLS = 50_000  # on larger data, a single job may take longer than that
_ONE_RUN = threading.RLock()  # thread limits and the CPU clock belong to the whole process


def attempt(job: Job, datasets: Datasets, clock: Callable[[], float] = time.process_time) -> Outcome:
    """A job's outcome, or the cause of its failure."""
    try:
        start = time.perf_counter()
        return run_job(job, datasets, clock) | {"wall_seconds": time.perf_counter() - start}
    except (Exception, SystemExit) as error:
        has_import_path = job.learner.foreign and job.learner.template is None
        package = job.learner.name.replace(":", ".").partition(".")[0] if has_import_path else "sgpnn_cli"
        return {"cause": cause_of(error, package)}


class Workers:
    """What runs jobs. A subclass says how many batches it takes at a time, and where each goes."""

    lost: tuple[type[BaseException], ...] = ()  # what `collect` raises when a worker has died

    def __init__(self) -> None:
        self._seconds: dict[tuple[Any, ...], float] = {}

    def capacity(self) -> int:
        raise NotImplementedError

    def submit(self, batch: Batch, datasets: Datasets) -> Future:
        """A future of the batch's outcomes, or of None if it has to be submitted again."""
        raise NotImplementedError

    def collect(self, future: Future) -> Finished | None:
        return future.result()

    def close(self) -> None:
        """Stop the workers. It may be called twice."""

    def run(self, jobs: Mapping[str, Job], datasets: Datasets) -> Generator[Finished, None, None]:
        """Start jobs in their order, and yield them as they finish.

        When a worker dies, each job of its batch runs again by itself, and fails if it happens again.
        """
        waiting = deque(jobs)
        suspects: set[str] = set()
        started: dict[Future, Batch] = {}
        finished: Finished = {}
        while True:
            while waiting and len(started) < self.capacity():  # before storing, so that no worker waits for the disk
                batch = self._batch(jobs, waiting, suspects)
                started[self.submit(batch, datasets)] = batch
            if finished:
                yield finished
            if not started:
                return
            finished = {}
            for future in wait(started, 1, FIRST_COMPLETED).done:  # on Windows, Ctrl-C ends no wait without a limit
                batch = started.pop(future)
                try:
                    finished |= self.collect(future) or {}
                except self.lost:
                    cause = "its worker died, also when it ran alone: a crash, or too little memory"
                    finished |= {key: {"cause": cause} for key in batch.keys() & suspects}
                    suspects |= batch.keys()
                waiting.extendleft(key for key in batch if key not in finished)
            for key, outcome in finished.items():
                self._note_time(jobs[key], outcome)

    def _note_time(self, job: Job, outcome: Outcome) -> None:
        if "cause" not in outcome:
            self._seconds[_kind(job)] = _JOB_OVERHEAD + outcome["wall_seconds"]

    def _batch(self, jobs: Mapping[str, Job], waiting: deque[str], alone: set[str]) -> Batch:
        """Take the next jobs from `waiting`: one, or as many as are known to take `BATCH_SECONDS` together."""
        batch: Batch = {}
        seconds = 0.0
        while waiting:
            key = waiting[0]
            seconds += BATCH_SECONDS if key in alone else self._seconds.get(_kind(jobs[key]), BATCH_SECONDS)
            if batch and seconds > BATCH_SECONDS:
                break
            batch[waiting.popleft()] = jobs[key]
        return batch


def _kind(job: Job) -> tuple[Any, ...]:
    """What jobs share that take about equally long."""
    return job.pieces, job.learner.name, repr(job.learner.params), job.split.inner is None, job.split.train_size


class Processes(Workers):
    """Up to `count` worker processes on this machine, started as they are needed."""

    lost = (BrokenExecutor,)

    def __init__(self, count: int) -> None:
        super().__init__()
        self._count = count
        self._idle: list[WorkerProcess] = []
        self._busy: dict[Future, WorkerProcess] = {}

    def capacity(self) -> int:
        return self._count

    def submit(self, batch: Batch, datasets: Datasets) -> Future:
        process = self._idle.pop() if self._idle else WorkerProcess()
        new = {digest for job in batch.values() for digest, _ in job.pieces} - process.holds
        process.holds |= new
        try:
            future = process.submit(
                _work, pickled(batch), {key: datasets[key] for key in new}, sys.path, IN_SHELL.get()
            )
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        except BaseException:
            process.close()
            raise
        self._busy[future] = process
        return future

    def collect(self, future: Future) -> Finished | None:
        process = self._busy.pop(future)
        if future.exception():
            process.close()
        else:
            self._idle.append(process)
            if future.result() is None:
                process.holds.clear()
        return future.result()

    def close(self) -> None:
        while self._busy:
            self._busy.popitem()[1].close()
        while self._idle:
            self._idle.pop().close()


def pickled(batch: Batch) -> bytes:
    """A batch for another process. Classes of a notebook or a script travel with their code."""
    from joblib.externals.loky.backend.reduction import dumps

    try:
        return bytes(dumps(batch))
    except Exception as error:
        raise InputError(f"An estimator cannot be sent to a worker ({cause_of(error)}). Use --jobs 1.") from None


def _work(batch: bytes, new: Datasets, path: list[str], in_shell: bool) -> Finished | None:
    """None if a dataset is not here: loky replaces a worker whose memory has grown."""
    DATASETS.update(new)
    sys.path[:] = path
    IN_SHELL.set(in_shell)
    jobs: Batch = pickle.loads(batch)
    if any(digest not in DATASETS for job in jobs.values() for digest, _ in job.pieces):
        return None
    return {key: attempt(job, DATASETS) for key, job in jobs.items()}


class ThisProcess(Workers):
    """No workers: jobs run one after the other, here."""

    def run(self, jobs: Mapping[str, Job], datasets: Datasets) -> Generator[Finished, None, None]:
        waiting = deque(jobs)
        with ExitStack() as stack:
            stops = stack.enter_context(_noting_stops())
            stack.enter_context(_ONE_RUN)
            libraries = ThreadpoolController()  # a job is one core, and sums in one order
            stack.enter_context(single_threaded_blas(libraries))
            stack.enter_context(libraries.select(user_api="openmp").limit(limits=1))  # holds for this thread alone
            if IN_SHELL.get():
                stack.enter_context(redirect_stdout(sys.stderr))  # standard output is for tables
            while waiting:
                finished: Finished = {}
                for key, job in self._batch(jobs, waiting, set()).items():
                    finished[key] = attempt(job, datasets)
                    if stops:  # some estimators catch the interrupt and return half trained
                        raise KeyboardInterrupt
                    self._note_time(job, finished[key])
                yield finished


class WhenWorthIt(Workers):
    """Starting workers takes seconds. So jobs on small data run here, the shortest first, until that much is spent.

    A user's estimator always goes to a worker, where a crash costs only its own job.
    """

    def __init__(self, count: int) -> None:
        super().__init__()
        self._here, self._there = ThisProcess(), Processes(count)
        self._seconds_left = _START_SECONDS

    def run(self, jobs: Mapping[str, Job], datasets: Datasets) -> Generator[Finished, None, None]:
        rest = dict(jobs)
        if self._seconds_left > 0 and all(
            data.X.size + data.line_ranks.size <= _SMALL_CELLS for data in datasets.values()
        ):
            shortest_first = {key: job for key, job in reversed(rest.items()) if not job.learner.foreign}
            deadline = time.monotonic() + self._seconds_left
            with closing(self._here.run(shortest_first, datasets)) as finishing:
                for finished in finishing:
                    yield finished
                    for key in finished:
                        del rest[key]
                    self._seconds_left = deadline - time.monotonic()
                    if self._seconds_left <= 0:
                        break
        yield from self._there.run(rest, datasets)

    def close(self) -> None:
        self._there.close()


@contextmanager
def _noting_stops() -> Iterator[list[int]]:
    """Note the signals that raise KeyboardInterrupt. Other handlers stay as they are."""
    stops: list[int] = []

    def stop(number: int, _: object) -> None:
        stops.append(number)
        raise KeyboardInterrupt

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    watched = [number for number in numbers if signal.getsignal(number) is signal.default_int_handler]
    try:
        for number in watched:
            signal.signal(number, stop)
        yield stops
    finally:
        for number in watched:
            signal.signal(number, signal.default_int_handler)
