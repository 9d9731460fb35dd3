"""What a scarce subgroup gains from the others: tau of sgpnn-plus (fast) alone and with `share`.

python benchmarks/plus_sharing.py [SEEDS]

All training rows answer the other subgroups, and a few answer the last. It needs `surveys/` under SGPNN_DATA.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from plus_data import load
from threadpoolctl import threadpool_limits

from sgpnn_cli import SGPNNPlus, load_dataset, metrics, read
from sgpnn_cli.rankings.forms import canonical

MOST_ROWS = 3000


def survey(name, shown, traits, best, worst, features):
    """The features, and each trait's rankings of the three varieties that a person was shown."""
    table = pd.read_csv(Path(os.environ.get("SGPNN_DATA", "."), "surveys", f"{name}.csv"))
    varieties, rankings = sorted(set(table.filter(like=shown).to_numpy().ravel())), []
    for trait in traits:
        answers = table.filter(like=shown).assign(best=table[trait + best], worst=table[trait + worst]).dropna()
        answers = answers[answers["best"] != answers["worst"]]
        ranks = read(answers, shown=f"{shown}*", best="best", worst="worst").Y.set_axis(answers.index)
        rankings.append(ranks.reindex(index=table.index, columns=varieties).to_numpy(float))
    return table[features], rankings


def halves(name, first_labels):
    X, Y = load(name)
    return pd.DataFrame(X), [canonical(part) for part in np.hsplit(Y, [first_labels])]


def cases():
    """The name, the features, each subgroup's rankings, and how many training rows answer the last."""
    traits, farm = ["germination", "grainquality", "yield", "overall"], ["district", "village", "planting_date"]
    features = [*farm, "age", "gender", "lon", "lat"]
    yield "breadwheat", *survey("breadwheat", "variety_", traits, "_best", "_worst", features), 40
    traits, features = ["colour", "stretchability", "taste", "overall"], ["country", "gender", "age", "consumption"]
    yield "cassava", *survey("cassava", "option_", traits, "_pos", "_neg", features), 40
    german = load_dataset("german")
    yield "german", german.X, np.hsplit(german.ranks, [german.sizes[0]]), 20
    yield "vowel", *halves("vowel", 6), 30
    yield "pendigits", *halves("pendigits", 5), 30


def taus(X, rankings, answering, seed):
    """On a third of the rows, of the last subgroup: alone, and shared."""
    rows = np.random.default_rng(seed).permutation(len(X))[:MOST_ROWS]
    test, training = np.split(rows, [len(rows) // 3])
    Y = [ranks[training] for ranks in rankings]
    Y[-1][np.flatnonzero(~np.isnan(Y[-1]).all(axis=1))[answering:]] = np.nan
    sizes, found = [ranks.shape[1] for ranks in rankings], []
    for share in (False, True):
        model = SGPNNPlus(subgroups=sizes, fast=True, share=share, random_state=seed)
        model.fit(X.iloc[training], np.hstack(Y), groups=training, history=False)
        found.append(metrics.tau(rankings[-1][test], model.predict(X.iloc[test])[:, -sizes[-1] :]))
    return found


def main():
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
    found = {name: np.mean([taus(*case, seed) for seed in seeds], axis=0) for name, *case in cases()}
    table = pd.DataFrame(found, index=["alone", "shared"]).T
    table["gain"] = table["shared"] - table["alone"]
    table.loc["mean"] = table.mean()
    print(table.to_markdown(floatfmt=".3f"))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # of labels and categories that the training rows lack
    with threadpool_limits(1):
        main()
