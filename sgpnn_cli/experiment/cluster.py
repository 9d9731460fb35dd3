"""Workers on many machines, through Dask."""

import logging
import pickle
import threading
import time
from collections.abc import Generator, Mapping
from concurrent.futures import CancelledError, Future
from functools import cache
from typing import Any
from uuid import uuid4

from distributed import Client, KilledWorker, WorkerPlugin
from threadpoolctl import threadpool_limits

from sgpnn_cli.errors import InputError
from sgpnn_cli.experiment.fingerprint import fingerprint
from sgpnn_cli.experiment.jobs import Job, Outcome
from sgpnn_cli.experiment.workers import DATASETS, Batch, Datasets, Finished, Workers, attempt, pickled

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
_RECOUNT_SECONDS = 5  # workers may join during a run
_BATCHES_PER_THREAD = 2  # one runs and one waits, so that no thread waits for the network


class _Datasets(WorkerPlugin):
    """The scheduler hands this to every worker once, also to those that join or restart later."""

    runs: dict[str, set[str]] = {}  # noqa: RUF012

    def __init__(self, datasets: Datasets) -> None:
        self.name = f"sgpnn-{uuid4().hex}"
        self.datasets = datasets

    def setup(self, worker: Any) -> None:
        self.runs[self.name] = set(self.datasets)
        DATASETS.update(self.datasets)

    def teardown(self, worker: Any) -> None:
        for digest in self.runs.pop(self.name).difference(*self.runs.values()):
            del DATASETS[digest]


@cache
def _one_thread(estimator: type, thread: int) -> None:
    """Limit the libraries that importing `estimator` has loaded. The cache makes it once for each `thread`."""
    import numba

    if not estimator.__module__.startswith("sgpnn_cli."):
        numba.set_num_threads(1)
    threadpool_limits(1)


def _attempt(job: Job, code: str) -> Outcome:
    try:
        if fingerprint(job.learner) != code:
            return {"cause": "the worker has other code or library versions. Install the same there, and restart it"}
    except InputError as error:
        return {"cause": f"on the worker: {error}"}
    _one_thread(job.learner.estimator_class, threading.get_ident())
    return attempt(job, DATASETS, time.thread_time)


def _work(batch: bytes, codes: list[str]) -> Finished:
    return {key: _attempt(job, code) for (key, job), code in zip(pickle.loads(batch).items(), codes, strict=True)}


class Cluster(Workers):
    """The workers of a Dask scheduler. They need the same packages, but no shared files."""

    lost = (KilledWorker,)

    def __init__(self, address: str) -> None:
        super().__init__()
        self._address = address
        self._client: Any = None
        self._plugin: _Datasets | None = None
        self._threads = 0
        self._counted_at = -float("inf")

    def _connect(self, datasets: Datasets) -> None:
        for name in ("distributed", "distributed.client"):  # each has its own level, and logs tracebacks
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client = Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {self._address}: {str(error).splitlines()[0]}") from None
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
            self._client.register_plugin(plugin := _Datasets(datasets))
            self._plugin = plugin
        except Exception as error:
            raise InputError(f"The cluster at {self._address} needs workers, with sgpnn installed: {error}") from None

    def capacity(self) -> int:
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._counted_at = time.monotonic()
            self._threads = sum(self._client.nthreads().values())
        return _BATCHES_PER_THREAD * max(1, self._threads)

    def submit(self, batch: Batch, datasets: Datasets) -> Future:
        codes = [fingerprint(job.learner) for job in batch.values()]
        return self._client.get_executor(pure=False).submit(_work, pickled(batch), codes)

    def run(self, jobs: Mapping[str, Job], datasets: Datasets) -> Generator[Finished, None, None]:
        if self._client is None:
            self._connect(datasets)
        try:
            yield from super().run(jobs, datasets)
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            self._plugin = None
            message = f"The scheduler at {self._address} is gone. Run the same command to resume."
            raise ConnectionError(message) from None

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            if self._plugin and client.status == "running":
                client.unregister_worker_plugin(self._plugin.name)
            client.close(timeout=2)
