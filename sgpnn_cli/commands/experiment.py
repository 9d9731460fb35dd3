"""What `cv` and `compare` share: their options, and the run."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from sgpnn_cli.commands.label_options import label_options
from sgpnn_cli.commands.progress import Reporter

_OPTIONS = [
    click.argument("sources", metavar="SPEC|NAME|FILE...", nargs=-1, required=True, type=click.Path(readable=False)),
    click.option(
        "--only", multiple=True, metavar="DATASET", help="Run only this dataset. Rows of the others are kept."
    ),
    click.option(
        "--jobs",
        "-j",
        type=click.IntRange(-1, 1024),
        default=0,
        metavar="N",
        help="Worker processes. Default: every core.",
    ),
    click.option("--seed", type=click.IntRange(0), metavar="N", help="Replace the spec's seed."),
    click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Default: results/<spec name>."),
    click.option("--quick", is_flag=True, help="A smoke run: few epochs, one repeat, into <spec name>-quick."),
    click.option("--fail-fast", is_flag=True, help="Stop at the first failure."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."),
    click.option(
        "--model",
        "--method",
        "methods",
        multiple=True,
        metavar="METHOD",
        help="Without SPEC: a method, or my_module.MyRanker.",
    ),
    click.option("--folds", metavar="N|loo", help="Without SPEC: folds, or loo for leave-one-out. Default: 5."),
    click.option("--repeats", type=int, metavar="N", help="Without SPEC: repeats of the folds. Default: 2."),
    click.option(
        "--metric", "metrics", multiple=True, metavar="NAME", help="Without SPEC: a metric, or my_module.my_metric."
    ),
]


def experiment_command(name: str, help_text: str) -> click.Command:
    """The command `cv` or `compare`."""

    def command(sources: tuple[str, ...], labels: dict[str, Any], out: Path | None, **options: Any) -> None:
        from sgpnn_cli.experiment.processes import ONE_THREAD, started_early

        if "numpy" not in sys.modules:  # the process is ours, and libraries read these when they are loaded
            os.environ.update(ONE_THREAD)
        with started_early(1 if options["scheduler"] else options["jobs"]), closing(Reporter()) as reporter:
            from sgpnn_cli.comparing import compare

            run = compare(
                sources, out=out or True, significance=name == "compare", observer=reporter, **options, **labels
            )
        click.echo(run.text, nl=False)
        for line in run.failure_lines():
            click.echo(line, err=True)
        if len(run.failures):
            click.echo("failures.csv lists them all. The same command tries them again.", err=True)
        click.echo(f"Results are in {run.folder}.", err=True)
        if not run.succeeded:
            raise click.exceptions.Exit(1)

    decorated = label_options(command)
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return click.command(name, help=help_text)(decorated)
