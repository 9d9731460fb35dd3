"""What a run tells its user, on standard error: a bar on a terminal, and plain lines elsewhere."""

import sys
import time
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from sgpnn_cli.datasets.conjoint import Data

_LINE_SECONDS = 30


class Reporter:
    def __init__(self) -> None:
        self._bar: Any = None
        self._start = self._last_line = 0.0

    def say(self, message: str) -> None:
        self.close()
        click.echo(message, err=True)

    warn = say

    def loaded(self, data: "Data") -> None:
        from sgpnn_cli.commands.showing import show_data

        self.say(show_data(data))

    def progress(self, done: float, total: float) -> None:
        now = time.monotonic()
        if not self._start:
            self._start = self._last_line = now
        if not sys.stderr.isatty():
            if now - self._last_line >= _LINE_SECONDS:
                self._last_line = now
                click.echo(f"{done / total:.0%} done, {self._time_left(done, total)}", err=True)
            return
        if self._bar is None:
            from rich import console, progress

            columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn())
            self._bar = progress.Progress(
                *columns,
                "{task.description}",
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task("")
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, description=self._time_left(done, total))

    def _time_left(self, done: float, total: float) -> str:
        if not done:
            return "starting"
        return f"about {timedelta(seconds=round((time.monotonic() - self._start) * (total - done) / done))} left"

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None
