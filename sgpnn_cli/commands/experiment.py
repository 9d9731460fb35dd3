"""What `cv` and `compare` share: their options, and the run."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sgpnn_cli.commands.gates import echo_json, gate_options
from sgpnn_cli.commands.grouped_help import GroupedCommand, option
from sgpnn_cli.commands.label_options import label_options
from sgpnn_cli.commands.progress import Reporter
from sgpnn_cli.commands.settings import set_option

if TYPE_CHECKING:
    from sgpnn_cli.comparing import Comparison
    from sgpnn_cli.training.bounds import Bound

_WITHOUT_SPEC, _RUNNING = "Methods and splits, without a SPEC", "Running"
_OPTIONS = [
    click.argument("sources", metavar="SPEC|NAME|FILE...", nargs=-1, required=True, type=click.Path(readable=False)),
    option(
        "--model",
        "--method",
        "methods",
        group=_WITHOUT_SPEC,
        multiple=True,
        metavar="METHOD",
        help="A method, or my_module.MyRanker.",
    ),
    set_option("set", group=_WITHOUT_SPEC, help_text="A parameter for each method that has it, such as ties=true."),
    option(
        "--metric",
        "metrics",
        group=_WITHOUT_SPEC,
        multiple=True,
        metavar="NAME",
        help="A metric, or my_module.my_metric.",
    ),
    option("--folds", group=_WITHOUT_SPEC, metavar="N|loo", help="Folds, or loo for leave-one-out. Default: 5."),
    option("--repeats", group=_WITHOUT_SPEC, type=int, metavar="N", help="Repeats of the folds. Default: 2."),
    option(
        "--known",
        group=_WITHOUT_SPEC,
        multiple=True,
        metavar="N",
        help="Give N rows of each test id as history, or N labels where it has one row. 0,1,3 makes a curve.",
    ),
    option(
        "--out", group=_RUNNING, type=click.Path(path_type=Path), metavar="DIR", help="Default: results/<spec name>."
    ),
    option(
        "--only",
        group=_RUNNING,
        multiple=True,
        metavar="DATASET",
        help="Run only this dataset. Rows of the others are kept.",
    ),
    option(
        "--jobs",
        "-j",
        group=_RUNNING,
        type=click.IntRange(-1, 1024),
        metavar="N",
        help="Worker processes; 0 or -1 is every core. Default: every core, once the run proves long.",
    ),
    option("--seed", group=_RUNNING, type=click.IntRange(0), metavar="N", help="Replace the spec's seed."),
    option(
        "--quick", group=_RUNNING, is_flag=True, help="A smoke run: few epochs, one repeat, into <spec name>-quick."
    ),
    option("--fail-fast", group=_RUNNING, is_flag=True, help="Stop at the first failure."),
    option("--scheduler", group=_RUNNING, metavar="ADDRESS", help="Run on the workers of this Dask scheduler."),
    gate_options,
    label_options,
]


def experiment_command(name: str, help_text: str) -> click.Command:
    """The command `cv` or `compare`."""

    def command(
        sources: tuple[str, ...],
        labels: dict[str, Any],
        out: Path | None,
        known: tuple[str, ...],
        as_json: bool,
        **options: Any,
    ) -> None:
        from sgpnn_cli.experiment.processes import ONE_THREAD

        if "numpy" not in sys.modules:  # the process is ours, and libraries read these when they are loaded
            os.environ.update(ONE_THREAD)
        from sgpnn_cli.comparing import compare
        from sgpnn_cli.training.bounds import BoundMissed, parse_bounds

        options |= {"out": out or True, "known": _whole_numbers(known), "significance": name == "compare"}
        missed = None
        try:
            with closing(Reporter()) as reporter:
                run = compare(sources, observer=reporter, **options, **labels)
        except BoundMissed as error:
            run, missed = error.result, error
        _show(run, as_json, parse_bounds(options["fail_under"], options["fail_over"]))
        if not run.succeeded:  # this weighs more than a missed bound, which it may have caused
            if missed:
                click.echo(str(missed), err=True)
            raise click.exceptions.Exit(1)
        if missed:
            raise missed

    decorated: Any = command
    for add_option in reversed(_OPTIONS):
        decorated = add_option(decorated)
    return click.command(name, cls=GroupedCommand, help=help_text)(decorated)


def _whole_numbers(uses: tuple[str, ...]) -> list[int] | None:
    numbers = [number.strip() for use in uses for number in use.split(",")]
    if not all(number.isdecimal() for number in numbers):
        raise click.BadParameter(
            f"give whole numbers, such as 3 or 0,1,3, not '{','.join(uses)}'.", param_hint="--known"
        )
    return list(map(int, numbers)) or None


def _show(run: "Comparison", as_json: bool, bounds: "list[Bound]") -> None:
    from sgpnn_cli.training.bounds import verdicts

    if as_json:
        facts = {key: run.record[key] for key in ("name", "complete", "quick", "metrics")}
        results = {"summary": run.means(), "bounds": verdicts(bounds, run.means()), "failures": run.failure_lines()}
        echo_json({**facts, "folder": str(run.folder), **results})
    else:
        click.echo(run.text, nl=False)
    for line in run.failure_lines():
        click.echo(line, err=True)
    if len(run.failures):
        click.echo("failures.csv lists them all. The same command tries them again.", err=True)
    click.echo(f"Results are in {run.folder}.", err=True)
