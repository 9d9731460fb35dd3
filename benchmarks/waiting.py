"""How long people wait for whole commands, on first use and on awkward shapes. Usage: waiting.py [ROUNDS]

The unit is the time of `python -c "import pandas, sklearn.ensemble"`. Each round runs the unit before every command,
and the best time of each counts. The data is generated.
"""

import shutil
import sys
import time
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import SGPNN, measure
from plus_data import survey
from sklearn.ensemble import RandomForestRegressor
from tabulate import tabulate

from sgpnn_cli import read, train

UNIT = [sys.executable, "-c", "import pandas, sklearn.ensemble"]
EXAMPLE = "train drinks.csv --ranks tea,coffee,juice,water --id customer --out drinks.model"
COMMANDS = {
    "`train`, the 200-row example, empty compile cache": EXAMPLE,
    "`train`, the same, warm": EXAMPLE,
    "`predict`, the same": "predict drinks.model drinks.csv --out out.csv",
    "`train`, 200 rows of five numbers, warm": "train small.csv --ranks L* --out small.model",
    "`train --no-check --top-k`, 600 rows, the top 5 of 800 labels": (
        "train top.csv --ordering top --top-k --no-check --out top.model"
    ),
    "`predict --confidence`, 50 rows of that": "predict top.model top-50.csv --confidence --out out.csv",
    "`train --no-check`, 40,000 rows with a 4,000-level category": (
        "train levels.csv --ranks L* --no-check --out levels.model"
    ),
}
LONG_KEYS = 200_000


def generate(folder):
    rng = np.random.default_rng(0)
    shutil.copy(Path(__file__).parents[1] / "data/examples/drinks.csv", folder)
    survey(200, 5, 4).to_csv(folder / "small.csv", index=False)

    X = rng.normal(size=(600, 8))
    utilities = X @ rng.normal(0, 0.3, (8, 800)) + rng.gumbel(size=(600, 800))
    utilities[np.arange(800) % 600, np.arange(800)] += 20  # so that every label is in the file
    lists = [">".join(f"item{label}" for label in row) for row in np.argsort(-utilities)[:, :5]]
    top = pd.DataFrame(X).add_prefix("x").assign(top=lists)
    top.to_csv(folder / "top.csv", index=False)
    top[:50].to_csv(folder / "top-50.csv", index=False)

    table, shop = survey(40_000, 6, 5), rng.integers(4000, size=40_000)
    ranks = table.filter(like="L")
    table[ranks.columns] = (ranks + rng.normal(size=(4000, 5))[shop]).rank(axis=1).astype(int)
    table.assign(shop=[f"shop {number}" for number in shop]).to_csv(folder / "levels.csv", index=False)

    table = survey(LONG_KEYS, 10, 8).rename_axis("key").reset_index()
    lines = table.melt(list(table.filter(regex="key|x")), var_name="label", value_name="rank").sort_values("key")
    for name, count in {"long-train": 2400, "long": len(lines)}.items():
        lines[:count].to_csv(folder / f"{name}.csv", index=False)


def long_form(folder):
    """The memory that a long file adds to `predict`."""
    training = "train long-train.csv --long-key key --long-label label --ranks rank --no-check --out long.model"
    measure([*SGPNN, *training.split()], folder)
    small, large = (
        measure([*SGPNN, "predict", "long.model", name, "--out", "out.csv"], folder).megabytes
        for name in ("long-train.csv", "long.csv")
    )
    size = (folder / "long.csv").stat().st_size / 2**20
    return (
        f"Long-form `predict` on a file of {size:.0f} MB peaks at {large:.0f} MB, against {small:.0f} MB on 300 keys: "
        f"it adds {(large - small) / size:.1f} times the file."
    )


def one_row(features=384):
    """The time of `predict` for one row, beside that of a scikit-learn forest."""
    table = survey(300, features, 6)
    X, Y = table.filter(like="x"), table.filter(like="L")
    model = train(read(table, ranks="L*"))
    forest = RandomForestRegressor(100, max_features="sqrt").fit(X.to_numpy(), Y)
    array, record, frame = X.to_numpy()[:1], X.iloc[0].to_dict(), X[:1]

    def best(call):
        return min(timeit.repeat(call, timer=time.process_time, number=5, repeat=10)) / 5

    unit = best(lambda: forest.predict(array))
    return (
        f"One row of {features} features takes {best(lambda: model.predict(record)) / unit:.2f} as a dict and "
        f"{best(lambda: model.predict(frame)) / unit:.2f} as a DataFrame, in the time of a 100-tree forest."
    )


def main(folder, rounds=3):
    generate(folder)
    units, costs = [], {name: [] for name in COMMANDS}
    for turn in range(rounds):
        for name, command in COMMANDS.items():
            units.append(measure(UNIT, folder))
            costs[name].append(measure([*SGPNN, *command.split()], folder, NUMBA_CACHE_DIR=f"{folder}/cache-{turn}"))

    def best(runs):
        return np.min([(run.seconds, run.cpu_seconds) for run in runs], axis=0)

    table = [(name, best(runs)[0], *best(runs) / best(units), runs[0].megabytes) for name, runs in costs.items()]
    headers = ["whole command", "seconds", "units", "units of CPU time", "peak, MB"]
    print(tabulate(table, headers, "github", floatfmt=("", ".2f", ".2f", ".2f", ".0f")))
    print(f"\nThe unit is {best(units)[0]:.2f} s.", long_form(folder), one_row())


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary), *map(int, sys.argv[1:]))
