"""What `train`, `cv` and `compare` offer to scripts: `--json`, `--fail-under` and `--fail-over`."""

import json
from collections.abc import Callable, Mapping
from math import isfinite
from typing import Any

import click

from sgpnn_cli.commands.grouped_help import option

_GROUP = "For scripts"
_BOUND = "[METHOD:]METRIC=VALUE"
_OPTIONS = [
    option("--json", "as_json", group=_GROUP, is_flag=True, help="Print the scores as one JSON document."),
    option(
        "--fail-under",
        group=_GROUP,
        multiple=True,
        metavar=_BOUND,
        help="Exit with status 3 if a mean is below this. Without METHOD, every method but constant is judged.",
    ),
    option("--fail-over", group=_GROUP, multiple=True, metavar=_BOUND, help="The same, if a mean is above this."),
]


def gate_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options. The command gets `as_json`, and `fail_under` and `fail_over` for `training.bounds`."""
    for add_option in reversed(_OPTIONS):
        command = add_option(command)
    return command


def echo_json(document: Mapping[str, Any]) -> None:
    """Print strict JSON, which has null where Python has NaN."""
    click.echo(json.dumps(_strict(document), indent=2, ensure_ascii=False))


def _strict(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if hasattr(value, "item"):  # a NumPy number
        value = value.item()
    return None if isinstance(value, float) and not isfinite(value) else value
