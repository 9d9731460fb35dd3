"""Reading speed: the reader against `pandas.read_csv` on the same generated files, in CPU seconds.

python benchmarks/reading.py [--rows N] [--repeats N] [FILE-KIND ...]
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd

from sgpnn_cli.reading.options import LabelOptions
from sgpnn_cli.reading.read import read_dataset

LABELS = ["a", "b", "c", "d", "e"]
KINDS = ["ranks", "scores", "orderings", "survey", "semicolons", "ten-labels", "picks", "long"]


def write(kind: str, rows: int, path: Path) -> tuple[dict[str, object], dict[str, str]]:
    """Write a file of about `rows` lines. Return its label options, and what pandas must be told about it."""
    rng = np.random.default_rng(0)
    labels = [f"L{i}" for i in range(10)] if kind == "ten-labels" else LABELS
    table = pd.DataFrame(rng.normal(size=(rows, 4 if kind == "ten-labels" else 10)).round(4)).add_prefix("x")
    scores = rng.random((rows, len(labels))).round(3)
    order = np.argsort(-scores, axis=1)
    options: dict[str, object] = {"ranks": labels}
    if kind == "scores":
        table[labels], options = scores, {"scores": labels}
    elif kind == "orderings":
        table["order"], options = list(map(">".join, np.array(labels)[order].tolist())), {"ordering": "order"}
    elif kind == "picks":
        table[["home", "away"]] = np.array(labels)[order[:, :2]]
        table["winner"] = table["home"].where(rng.random(rows) < 0.5, table["away"])
        options = {"shown": "home,away", "best": "winner"}
    elif kind == "long":
        key = np.arange(rows) // len(labels)
        table = table.iloc[key].assign(key=key, label=np.resize(labels, rows), score=scores[:, 0])
        options = {"long_key": "key", "long_label": "label", "scores": "score", "ignore": "key"}
    else:
        table[labels] = np.argsort(order, axis=1) + 1
    if kind == "survey":
        table[labels] = table[labels].astype("Int64").mask(rng.random(order.shape) < 0.2)
        options["top_k"] = False
        table["x0"] = rng.choice(["North", "South", "East, far", "West"], rows)
        table["x1"] = rng.choice(["yes", "no"], rows)
        table["x2"] = rng.choice(pd.date_range("2024-01-01", periods=700).strftime("%Y-%m-%d"), rows)
        table["id"], options["id"] = [f"R{i:07}" for i in range(rows)], "id"
    written = {"sep": ";", "decimal": ","} if kind == "semicolons" else {}
    table.to_csv(path, index=False, **written)
    return options, written


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


@click.command()
@click.argument("kinds", nargs=-1, type=click.Choice(KINDS))
@click.option("--rows", default=1_000_000)
@click.option("--repeats", default=3, help="The fastest run counts.")
def main(kinds: tuple[str, ...], rows: int, repeats: int) -> None:
    click.echo("| file | MB | `read_csv` (s) | reader (s) | ratio |")
    click.echo("|---" * 5 + "|")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for kind in kinds or KINDS:
            options, written = write(kind, rows, path)
            readers = partial(pd.read_csv, path, **written), partial(read_dataset, path, LabelOptions(**options))
            theirs, ours = np.min([list(map(cpu_seconds, readers)) for _ in range(repeats)], axis=0)
            megabytes = path.stat().st_size / 1e6
            click.echo(f"| {kind} | {megabytes:.0f} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
