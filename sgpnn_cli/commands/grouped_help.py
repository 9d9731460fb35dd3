"""`--help` with the options under headings that say their purpose."""

from collections.abc import Callable
from typing import Any

import click

_DEFAULT_GROUP = "Options"


class GroupedOption(click.Option):
    """An option that `--help` lists under the heading `group`."""

    def __init__(self, *args: Any, group: str = _DEFAULT_GROUP, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.group = group


class GroupedCommand(click.Command):
    """A command whose `--help` has a section for each group of options, in the order in which they are declared."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "group", _DEFAULT_GROUP), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def option(*names: str, group: str, **settings: Any) -> Callable[[Any], Any]:
    """`click.option`, under the heading `group`."""
    return click.option(*names, cls=GroupedOption, group=group, **settings)
