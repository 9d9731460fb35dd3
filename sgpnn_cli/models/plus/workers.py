"""Train members on threads, with the same result for any number of them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController

from sgpnn_cli.models.plus.candidates import Design
from sgpnn_cli.models.plus.members import Member
from sgpnn_cli.models.plus.problem import Assignment, Problem
from sgpnn_cli.threads import single_threaded_blas

_LEAST_THREADED_CELLS = 12_000  # of features and targets. Below it, threads only wait for each other in Python


@cache
def _libraries() -> ThreadpoolController:
    import_module("scipy.linalg.cython_blas")  # the BLAS that numba calls must be loaded to be found
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager:
    """A block in which BLAS has one thread. The matrices are too small for more, and sums would depend on the count."""
    return single_threaded_blas(_libraries())


def train_all(problem: Problem, work: list[tuple[Design, Assignment]], n_jobs: int | None) -> list[Member]:
    """A member for each design and assignment. After an error or Ctrl-C, the threads stop in a fraction of a second."""
    if n_jobs in (None, 1) or problem.X.size + problem.targets.size < _LEAST_THREADED_CELLS:
        return [design.train(problem, assignment) for design, assignment in work]
    from joblib import effective_n_jobs

    with ThreadPoolExecutor(effective_n_jobs(n_jobs)) as pool:
        try:
            futures = [pool.submit(design.train, problem, assignment) for design, assignment in work]
            return [future.result() for future in futures]
        except BaseException:
            problem.cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise
