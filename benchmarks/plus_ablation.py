"""What each candidate of sgpnn-plus earns: the change in test tau without it. Usage: plus_ablation.py [SET]...

A member's seed follows from its name and its fold, so the variants share their other members and are closely paired.
The sets with scores and label features need their files under SGPNN_DATA.
"""

import sys
import warnings
from dataclasses import replace
from unittest.mock import patch

import pandas as pd
import real_splits
from plus_data import DEVELOPMENT, GENERATED, splits
from threadpoolctl import threadpool_limits

from sgpnn_cli import SGPNNPlus, metrics
from sgpnn_cli.models.plus import ensemble, fitting
from sgpnn_cli.models.plus.candidates import CANDIDATES, FULL

SCORED = ["aslib-SAT11-HAND", "aslib-QBF-2016", "deoxyf", "aryl-scope-ligand"]
TEST_ROWS = 300


def folds(name):
    """The target, the arguments of `fit`, and the test data."""
    if name not in SCORED:
        yield from (("ranks", {"X": X, "y": Y}, *test) for X, Y, *test in splits(name, TEST_ROWS))
        return
    for data, test in real_splits.splits(name, seed=0, folds=3):
        training = {"X": data.X, "y": data.scores, "groups": data.groups, "label_features": data.label_features}
        yield "scores", training, test.X, test.Y


def taus(target, training, X, Y):
    """Of the whole blend, and without each candidate that it tried and that reads the features."""
    trained = {}

    def train_once(problem, work, n_jobs):
        keys = [(design, assignment.seed, len(assignment.rows)) for design, assignment in work]
        for key, (design, assignment) in zip(keys, work, strict=True):
            if key not in trained:
                trained[key] = design.train(problem, assignment)
        return [trained[key] for key in keys]

    def tau(left_out):
        plan = replace(FULL, candidates={name: each for name, each in CANDIDATES.items() if name != left_out})
        with patch.object(fitting, "FULL", plan), patch.object(ensemble, "train_all", train_once):
            return metrics.tau(Y, SGPNNPlus(target=target, random_state=0).fit(**training, history=False).predict(X))

    whole = tau(None)
    designs = {design for design, _, _ in trained}
    tried = [name for name, each in CANDIDATES.items() if each.design in designs and not FULL.blind([name])]
    return {"all": whole} | {name: tau(name) for name in tried}


def main():
    names = sys.argv[1:] or DEVELOPMENT + GENERATED + SCORED
    table = pd.DataFrame({name: pd.DataFrame(taus(*fold) for fold in folds(name)).mean() for name in names})
    change = (table - table.loc["all"]).drop("all")
    summary = {"sets": change.count(axis=1), "mean": change.mean(axis=1), "largest loss": change.min(axis=1)}
    summary = pd.DataFrame(summary | {"on": change.idxmin(axis=1)}).sort_values("mean").rename_axis("without")
    print(f"Mean tau with all candidates: {table.loc['all'].mean():.4f}\n\n{summary.to_markdown(floatfmt='+.4f')}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # of labels and categories that a training fold lacks
    with threadpool_limits(1):
        main()
