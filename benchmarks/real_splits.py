"""The training and test data of `real_data.py`.

A case is a dataset's name, with an optional change to its training rows: `deoxyf:3` keeps three cells of each row,
`wine:rows10` keeps ten rows, and `tuning:unseen` hides every third label and scores only those.
"""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from sgpnn_cli import load_dataset, read


def generated(rows, columns, useful):
    """Noisy rankings of five labels that are linear in the first few columns."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    utilities = X[:, :useful] @ rng.normal(size=(useful, 5)) + rng.normal(size=(rows, 5))
    ranks = pd.DataFrame(utilities, columns=list("abcde")).rank(axis=1, ascending=False)
    return read(pd.DataFrame(X).add_prefix("x").join(ranks), ranks=list("abcde"))


@cache
def load(name):
    folder = Path(os.environ.get("SGPNN_DATA", "."))
    if name == "tuning":
        return read(folder / "tuning/problems.csv", ranks="setting*", label_features=folder / "tuning/settings.csv")
    if name == "game":
        return read(
            folder / "surveys/game.csv", long_key="chid", long_label="platform", ranks="ch", line_features="own"
        )
    if name == "amidation":
        conditions, substrate = "base_name,solvent_name,activator_name", "nucleophile_smiles"
        path = folder / "reactions/amidation.csv"
        return read(path, long_key=substrate, long_label=conditions, scores="yield", smiles=substrate)
    if name == "suzuki":
        conditions, substrate = "ligand_smiles,base_smiles,solvent_smiles", "electrophile_smiles,nucleophile_smiles"
        path = folder / "reactions/suzuki.csv"
        return read(path, long_key=substrate, long_label=conditions, scores="yield", smiles=substrate)
    if name == "merck-cn":
        columns = {"long_key": "electrophile,nucleophile", "long_label": "catalyst,base", "scores": "relative_count"}
        return read(folder / "reactions/merck-cn.csv", features="electrophile,nucleophile", **columns)
    if name in ("wide", "linear"):
        return generated(500, 2000 if name == "wide" else 5, 5)
    return load_dataset(name).subgroup(0)


def hiding(data, hidden):
    ranks = data.Y.mask(hidden).rank(axis=1, method="dense").to_numpy()
    scores = None if data.scores is None else data.offer.from_table(data.scores.mask(hidden).to_numpy())
    return replace(data, line_ranks=data.offer.from_table(ranks), line_scores=scores)


def splits(case, seed, folds, first_only=False):
    """Pairs of training and test data. Given folds are taken modulo `folds`, and an id stays on one side."""
    name, _, change = case.partition(":")
    data, rng = load(name), np.random.default_rng(seed)
    ids = np.arange(len(data)) if data.groups is None else pd.factorize(data.groups)[0]
    fold = (rng.permutation(ids.max() + 1)[ids] if data.folds is None else data.folds) % folds
    for index in range(1 if first_only else folds):
        train, test = data.take(np.flatnonzero(fold != index)), data.take(np.flatnonzero(fold == index))
        if change == "unseen":
            third = np.arange(data.ranks.shape[1]) % 3 == 0
            train, test = hiding(train, np.tile(third, (len(train), 1))), hiding(test, np.tile(~third, (len(test), 1)))
        elif change.startswith("rows"):
            train = train.take(rng.permutation(len(train))[: int(change.removeprefix("rows"))])
        elif change:
            train = hiding(train, rng.random(train.ranks.shape).argsort(axis=1) >= int(change))
        yield train, test
