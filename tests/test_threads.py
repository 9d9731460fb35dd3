from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401  (loads a BLAS)
from threadpoolctl import ThreadpoolController

from sgpnn_cli.threads import single_threaded_blas


def test_threads_that_overlap_leave_the_limit_as_they_found_it():
    blas = ThreadpoolController().select(user_api="blas")

    def threads():
        return {library["num_threads"] for library in blas.info()}

    before, first, second = threads(), single_threaded_blas(blas), single_threaded_blas(blas)
    with ThreadPoolExecutor(1) as other:
        with first:
            other.submit(second.__enter__).result()
            assert threads() <= {1}
        other.submit(second.__exit__, None, None, None).result()
    assert threads() == before
