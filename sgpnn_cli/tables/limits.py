"""How much input the reader takes. `docs/files.md` lists these limits."""

from collections.abc import Callable
from pathlib import Path

from sgpnn_cli.errors import InputError

MAX_COLUMNS = 10_000
MAX_LABELS = 1_000  # where each has a column
MAX_LISTED_LABELS = 100_000  # where rows list those on offer
MAX_ROW_LINES = 10_000
MAX_LEVELS = 200
MAX_CATEGORIES = 5_000
MAX_CELLS = 500_000_000
MAX_LINE = 2_000_000  # characters

SAMPLE_ROWS = 500  # that are looked at before a table is read, to see how it is written

_ALWAYS_UNPACKED = 64 << 20
_NEVER_UNPACKED = 4 << 30
_UNPACK_RATIO = 200


def check_limit(count: int, limit: int, where: object, what: str, fix: str = "") -> None:
    """Refuse a count above its limit."""
    if count > limit:
        raise InputError(f"{where} has {count:,} {what}; the limit is {limit:,}. {fix}".strip())


def check_unpacked(size_up_to: Callable[[int], int], path: Path) -> None:
    """Refuse a compressed file that unpacks to far more than tables do. No more is unpacked than it takes to tell."""
    limit = min(max(_ALWAYS_UNPACKED, _UNPACK_RATIO * path.stat().st_size), _NEVER_UNPACKED)
    if size_up_to(limit + 1) > limit:
        raise InputError(
            f"{path} unpacks to more than {limit >> 20:,} MiB, the limit for a file of its size. "
            "If it really is a table, give it as a plain CSV file."
        )
