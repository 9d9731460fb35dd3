"""`--set KEY=VALUE`, by which `train`, `cv` and `compare` take parameters of a method."""

from collections.abc import Callable
from typing import Any

import click

from sgpnn_cli.commands.grouped_help import option


def set_option(name: str, group: str, help_text: str) -> Callable[..., Any]:
    """The command gets a dict under `name`."""
    return option("--set", name, group=group, multiple=True, metavar="KEY=VALUE", callback=_parsed, help=help_text)


def _parsed(context: click.Context, parameter: click.Parameter, settings: tuple[str, ...]) -> dict[str, Any]:
    return dict(map(_setting, settings))


def _setting(setting: str) -> tuple[str, Any]:
    from sgpnn_cli.experiment.spec_yaml import parse_yaml

    key, equals, value = setting.partition("=")
    if not equals:
        raise click.UsageError(f"--set takes KEY=VALUE, not '{setting}'.")
    is_bare_list = "," in value and not value.lstrip().startswith(("[", "{"))
    text = f"[{value}]" if is_bare_list else value
    return key.strip().replace("-", "_"), parse_yaml(text.encode(), f"--set {key}")
