"""Train members on threads, with the same result for any number of them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from threading import Event
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from sgpnn_cli.models.plus.plans import Design
from sgpnn_cli.models.plus.problem import Problem, Task
from sgpnn_cli.models.plus.state import Member
from sgpnn_cli.threads import single_threaded_blas

_LEAST_CELLS = 12_000  # of features and targets


class Job(NamedTuple):
    design: Design
    rows: np.ndarray
    prior: np.ndarray
    length: float


@cache
def _libraries() -> ThreadpoolController:
    import_module("scipy.linalg.cython_blas")  # the BLAS that numba calls must be loaded to be found
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager:
    """The matrices are too small to gain from more, and their sums would depend on the count."""
    return single_threaded_blas(_libraries())


def train_all(threads: int | None, rng: np.random.Generator, problem: Problem, jobs: list[Job]) -> list[Member]:
    """A member for each job. After an error or Ctrl-C, the threads stop within a fraction of a second."""
    stop, seeds = Event(), rng.integers(2**63, size=len(jobs)).tolist()

    def run(job: Job, seed: int) -> Member:
        return job.design.train(problem, Task(job.rows, job.prior, job.length, seed, stop))

    # On few rows most time goes to Python itself, where threads only wait for each other.
    if threads in (None, 1) or problem.X.size + problem.targets.size < _LEAST_CELLS:
        return list(map(run, jobs, seeds))
    from joblib import effective_n_jobs

    with ThreadPoolExecutor(effective_n_jobs(threads)) as pool:
        try:
            return list(pool.map(run, jobs, seeds))
        finally:
            stop.set()
