"""One BLAS thread for a while. The limit holds for the whole process, so only one thread at a time may set it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import RLock

from threadpoolctl import ThreadpoolController

_OWNER = RLock()


@contextmanager
def single_threaded_blas(libraries: ThreadpoolController) -> Iterator[None]:
    """A thread that comes while another holds the limit leaves it alone: it would later restore that 1 for good."""
    with ExitStack() as stack:
        if _OWNER.acquire(blocking=False):
            stack.callback(_OWNER.release)
            stack.enter_context(libraries.select(user_api="blas").limit(limits=1))
        yield
