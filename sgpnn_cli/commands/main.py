"""The `sgpnn` command: its subcommands, and the step from an exception to a message and an exit status."""

import io
import signal
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from sgpnn_cli import __version__
from sgpnn_cli.garbage_collection import collect_less

# A command's module is imported only when it is used, and imports the heavy libraries only when it runs.
COMMANDS = {
    "prepare": "Build datasets, and show what they hold.",
    "train": "Fit a model and save it.",
    "predict": "Rank the rows of a file with a saved model.",
    "cv": "Cross-validate methods; show scores and chosen parameters.",
    "compare": "Compare methods side by side, with significance tests.",
    "explain": "Show what is preferred, what it depends on, and which segments differ.",
    "report": "Write the paper's tables and figures, or a run's report.",
}


def _stop(message: str, status: int) -> NoReturn:
    click.echo(message, err=True)
    raise click.exceptions.Exit(status)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"sgpnn_cli.commands.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(COMMANDS.items())

    def invoke(self, ctx: click.Context) -> Any:
        from sgpnn_cli.errors import IN_SHELL, DataUnavailable, InputError
        from sgpnn_cli.training.bounds import BoundMissed

        outside = IN_SHELL.set(True)
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except InputError as error:
            _stop(f"Error: {error}", 2)
        except BoundMissed as missed:
            _stop(str(missed), 3)
        except (DataUnavailable, FloatingPointError) as error:
            _stop(f"Error: {error}", 1)
        except MemoryError:
            _stop("Error: there is not enough memory for this.", 1)
        except EOFError as error:  # click would take it for a closed prompt, and print a bare "Aborted!"
            _stop(f"Error: a file ended too early, so it is damaged ({error}).", 1)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except OSError as error:
            _stop(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}", 2)
        except KeyboardInterrupt as interrupt:
            _stop(f"Interrupted. {interrupt}".strip(), 130)
        finally:
            signal.signal(signal.SIGTERM, previous)
            IN_SHELL.reset(outside)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sgpnn", message="%(prog)s %(version)s")
def main() -> None:
    """Label ranking: predict how each row orders a set of labels.

    Start with `sgpnn compare quickstart`, or with `sgpnn prepare FILE` for your own data.
    """


def run() -> None:
    """`main` as a process of its own."""
    collect_less()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # pipes and files get UTF-8, like every file that sgpnn writes
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    main(prog_name="sgpnn", windows_expand_args=False)  # a glob such as --ranks 'L*' names columns, not files
