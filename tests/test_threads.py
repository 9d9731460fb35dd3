import numpy  # noqa: F401  (loads a BLAS)
from threadpoolctl import ThreadpoolController, threadpool_limits

from sgpnn_cli.threads import single_threaded_blas


def test_callers_that_overlap_leave_the_limit_as_they_found_it():
    blas = ThreadpoolController().select(user_api="blas")

    def threads():
        return {library["num_threads"] for library in blas.info()}

    with threadpool_limits(2):
        before, first, second = threads(), single_threaded_blas(blas), single_threaded_blas(blas)
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() <= {1}
        second.__exit__(None, None, None)
        assert threads() == before
