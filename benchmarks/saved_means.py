"""The form in which benchmarks keep their results: a line for each dataset and method, with a column per measure."""

from pathlib import Path

from sgpnn_cli.report.run import summary_table
from sgpnn_cli.report.targets import seconds_per_split

SAVED = Path(__file__).parent / "saved"


def means_of(run):
    """A run's mean scores, and the CPU seconds of one split."""
    means = summary_table(run)[["dataset", "method", *run.record["metrics"]]]
    seconds = seconds_per_split(run)
    return means.assign(seconds=[seconds[key] for key in zip(means["dataset"], means["method"], strict=True)])
