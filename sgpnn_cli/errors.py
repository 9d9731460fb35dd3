"""The errors that reach a user as one message, without a traceback."""

import re
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from difflib import get_close_matches
from typing import Any

IN_SHELL = ContextVar("in_shell", default=False)  # set by the command line

_FLAG = re.compile(r"(?<![\w'\"-])--([a-z]+(?:-[a-z]+)*)(?![\w-])")
_KEYWORDS = {"model": "method=", "metric": "metrics=", "top-k": "top_k=True", "no-top-k": "top_k=False"}


def for_caller(message: str) -> str:
    """Messages name options as flags. Outside the command line, `--long-key` becomes the keyword `long_key=`."""
    if IN_SHELL.get():
        return message
    return _FLAG.sub(lambda flag: _KEYWORDS.get(flag[1], flag[1].replace("-", "_") + "="), message)


class InputError(ValueError):
    """Bad usage or input. The command line exits with status 2."""

    def __str__(self) -> str:
        return for_caller(super().__str__())


class Question(InputError):
    """Input with two readings. The message is the `problem`, then the `advice`, which names the option that settles it.

    `answer` holds data options that would settle it. With them, a reader can go on to find the file's other questions.
    """

    def __init__(self, problem: str, advice: str = "", **answer: Any) -> None:
        super().__init__(f"{problem} {advice}".strip())
        self.problem, self.answer = problem, answer


class DataUnavailable(Exception):
    """A dataset cannot be had here. The rest of a run goes on, and the command line exits with status 1."""


def suggest(name: object, valid: Iterable[str]) -> str:
    """A sentence that names the valid name nearest to `name`, or else the first few valid names."""
    names = {option.casefold(): option for option in valid}
    nearest = get_close_matches(str(name).casefold(), names, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean '{names[nearest[0]]}'?"
    shown = list(names.values())
    return f"Choose from: {', '.join(shown[:30])}{', ...' if len(shown) > 30 else ''}."


def missing_extra(what: str, extra: str, packages: str) -> InputError:
    """The refusal of something that needs an optional package."""
    return InputError(
        f"{what} needs the '{extra}' extra. Install it with pip install '.[{extra}]' in a clone of sgpnn, "
        f"or anywhere with pip install {packages}."
    )


def counted(count: int, noun: str) -> str:
    """Such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 12) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
