"""One BLAS thread for a while. The limit holds for the whole process, so callers on several threads must share it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

from threadpoolctl import ThreadpoolController


class _Limit:
    def __init__(self) -> None:
        self.lock, self.holders, self.undo = Lock(), 0, ExitStack()


_LIMIT = _Limit()


@contextmanager
def single_threaded_blas(libraries: ThreadpoolController) -> Iterator[None]:
    """The last caller to leave restores what the first one found."""
    with _LIMIT.lock:
        _LIMIT.undo.enter_context(libraries.select(user_api="blas").limit(limits=1))
        _LIMIT.holders += 1
    try:
        yield
    finally:
        with _LIMIT.lock:
            _LIMIT.holders -= 1
            if not _LIMIT.holders:
                _LIMIT.undo.close()
