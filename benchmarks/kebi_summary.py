"""The tables of docs/benchmarks.md, from runs of the kebi and missing specs. Usage: kebi_summary.py [FOLDER-OF-RUNS]"""

import sys
from pathlib import Path

import pandas as pd
from plus_data import BIOLOGICAL

from sgpnn_cli.experiment.results import load_run

RUNS = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "results/reference"
OURS = "sgpnn-plus"


def by_split(run):
    return run.scores.pivot(index=["dataset", "repeat", "fold"], columns="method", values="tau")


def gains(splits):
    """Datasets × methods: our mean gain on the splits that both have."""
    return splits.rsub(splits[OURS], axis=0).groupby("dataset").mean().drop(columns=OURS)


def paired(differences):
    """Per method: the mean over datasets with its standard error, and the datasets on which we lead."""
    return pd.Series(
        {
            name: f"{gain.mean():+.3f} ± {gain.sem():.3f} ({(gain > 0).sum()}/{gain.count()})"
            for name, gain in differences.items()
        }
    )


def show(table, digits=".3f"):
    print(table.astype(object).fillna("").to_markdown(floatfmt=digits), end="\n\n")


def kebi():
    run = load_run(RUNS / "kebi")
    splits = by_split(run)
    taus, gain = splits.groupby("dataset").mean(), gains(splits)
    seconds = run.timings.assign(all=lambda table: table["fit_seconds"] + table["predict_seconds"])
    seconds = seconds.groupby(["dataset", "method"])["all"].median().unstack().drop(BIOLOGICAL)
    means = {"16 sets": taus.drop(BIOLOGICAL).mean(), "5 sets": taus.loc[BIOLOGICAL].mean(), "seconds": seconds.sum()}
    show(
        pd.DataFrame(means | {"our gain": paired(gain)}).sort_values("16 sets", ascending=False),
        ("", ".3f", ".3f", ".1f"),
    )
    show(taus[["constant", "extra-trees", "pairwise-forest", f"{OURS}-fast", OURS]])


def missing():
    splits, columns = by_split(load_run(RUNS / "missing")), {}
    for rate in ("30%", "60%"):
        part = splits[splits.index.get_level_values("dataset").str.endswith(rate)]
        columns[rate] = part.dropna(axis=1).groupby("dataset").mean().mean()
        columns[f"our gain, {rate}"] = paired(gains(part))
    show(pd.DataFrame(columns).sort_values("30%", ascending=False))


if __name__ == "__main__":
    kebi()
    missing()
