"""What is asked of `predict`, and whether a model can give it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import Any, get_args, get_type_hints

import numpy as np

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.models.contract import Output
from sgpnn_cli.reading.expected import Expected
from sgpnn_cli.tables.dialect import Dialect, Names, split_names
from sgpnn_cli.tables.limits import MAX_LABELS
from sgpnn_cli.tables.suffixes import WORKBOOKS
from sgpnn_cli.training.contents import ModelContents

Source = Any  # a path, a data frame, a dict or a list of dicts

_HISTORY_METHODS = ("sgpnn-plus", "plackett-luce")


@dataclass(frozen=True)
class Request:
    """The options of `TrainedModel.predict`, which describes them."""

    confidence: bool = False
    top: int | None = None
    long: bool = False
    labels: Sequence[str] = ()
    all_labels: bool = False
    history: Sequence[Source] = ()
    people: Source | None = None
    weight: str | None = None
    join: Sequence[Source] = ()
    text_model: str | PathLike[str] | None = None
    aggregate: str | None = None
    last: Names | None = None
    no_answer: Names | None = None
    dialect: Dialect = field(default_factory=Dialect)

    def is_long(self, model: ModelContents) -> bool:
        """Whether the table has a line per row and label. Shares need that, and labels that cannot be columns."""
        lacks_columns = model.nameless or model.has_repeats or max(model.sizes) > MAX_LABELS
        return self.long or ((lacks_columns or self.people is not None) and not self.top)

    def outputs(self, model: ModelContents) -> set[Output]:
        """What the table needs of the method."""
        wanted: set[Output] = {"costs"}
        if self.confidence:
            wanted.add("confidence")
        if self.is_long(model):
            wanted |= {"first", "scores", "interval"} if any(model.has_results) else {"first"}
        elif self.top:
            wanted |= {"first", "scores"} if any(model.scored) else {"first"}
        return wanted if self.people is None else wanted - {"interval"}

    def dialect_for(self, source: Source) -> Dialect:
        """How a source is written. Among several, `--sheet` is for those that are workbooks."""
        is_workbook = isinstance(source, str | PathLike) and Path(source).suffix.lower() in WORKBOOKS
        is_alone = not self.history and self.people is None
        return self.dialect if is_workbook or is_alone else self.dialect.but(sheet=None)

    def expected(self, model: ModelContents) -> Expected:
        """What the model expects of new rows and histories. The options on their cells add to training's."""
        expected = model.expected.with_text_model(fspath(self.text_model)) if self.text_model else model.expected
        if not (self.weight or self.aggregate or self.last or self.no_answer):
            return expected
        layout = expected.stored.layout
        return expected.with_layout(
            weight=[self.weight] if self.weight else layout.weight,
            aggregate=layout.aggregate or bool(self.aggregate),
            last=[*layout.last, *split_names(self.last)],
            no_answer=[*layout.no_answer, *split_names(self.no_answer)],
        )

    def check(self, model: ModelContents) -> None:
        """Raise `InputError` for what the model cannot give, before any file is read."""
        if self.top is not None and (not isinstance(self.top, int | np.integer) or self.top < 1):
            raise InputError(f"--top must be a whole number from 1, not {self.top!r}.")
        if self.top and all(group.levels for group in model.subgroups):
            raise InputError("--top needs a ranking, but this model predicts only ordinal targets.")
        if self.labels and self.all_labels:
            raise InputError("Give either --labels or --all-labels.")
        if model.nameless and (self.labels or self.all_labels):
            raise InputError("This model's alternatives have no names, so each row offers just the lines that it has.")
        if self.aggregate not in (None, "mean"):
            raise InputError(f"--aggregate must be mean, not {self.aggregate!r}.")
        if self.weight and self.people is None:
            raise InputError("--weight names a column of --people, so it needs that option.")
        if self.people is not None and (self.confidence or any(group.levels for group in model.subgroups)):
            raise InputError("--people gives mean chances. It takes neither --confidence nor an ordinal target.")
        if self.history:
            _check_history(model)


def _check_history(model: ModelContents) -> None:
    if model.method not in _HISTORY_METHODS:
        raise InputError(f"--history needs a model of {' or '.join(_HISTORY_METHODS)}, but this one is {model.method}.")
    if not all(part.takes_history for part in model.parts):
        raise InputError("--history needs a model that was trained by sgpnn 0.3 or later. Train this one again.")
    layout = model.expected.layout
    if not (layout.id or layout.long_key):
        raise InputError("--history is matched by the id or the key, and this model has neither. Train with --id.")


def as_sources(given: Source | Sequence[Source] | None) -> list[Source]:
    """One source or several as a list. A list of dicts is one source, with a dict for each row."""
    if given is None:
        return []
    if isinstance(given, list | tuple) and not (given and isinstance(given[0], Mapping)):
        return list(given)
    return [given]


def as_labels(given: str | Sequence[object] | None) -> list[str]:
    """The names in `a,b,c`, or in a list."""
    if given is None:
        return []
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    names = list(map(str, given)) if is_list else split_names(str(given))
    if not names:
        raise InputError("--labels needs at least one label.")
    return names


def as_dialect(written: Mapping[str, Any]) -> Dialect:
    """The keywords on how a file is written, checked."""
    hints = get_type_hints(Dialect) if written else {}
    written = {key: str(value) if isinstance(value, int) else value for key, value in written.items()}
    for key, value in written.items():
        if key not in hints:
            raise InputError(f"predict has no keyword '{key}'. {suggest(key, hints)}")
        choices = get_args(get_args(hints[key])[0])
        is_valid = value in choices if choices else isinstance(value, str)
        if value is not None and not is_valid:
            raise InputError(f"--{key.replace('_', '-')} must be {' or '.join(choices) or 'text'}, not {value!r}.")
    return Dialect(**written)
