"""Less garbage collection, for a process that belongs to sgpnn alone."""

import atexit
import gc

_NEW_OBJECTS_PER_SCAN = 1_000_000  # Python's default is 2,000 or fewer


def collect_less() -> None:
    """Scan for garbage rarely, and not at exit: what pandas and numba create on import lives until the end anyway."""
    gc.set_threshold(_NEW_OBJECTS_PER_SCAN)
    atexit.register(gc.freeze)
