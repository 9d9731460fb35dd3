"""What each design of sgpnn-plus earns: the change in test tau without it. Usage: plus_ablation.py [SET]...

The variants of one fold share their trained members, which makes them quick and pairs them closely. The sets with
scores, label features and line features need their files under SGPNN_DATA.
"""

import sys
import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import real_splits
from plus_data import DEVELOPMENT, GENERATED, splits
from threadpoolctl import threadpool_limits

from sgpnn_cli import metrics
from sgpnn_cli.models.plus.core import PlusCore
from sgpnn_cli.models.plus.fitting import fit_blend
from sgpnn_cli.models.plus.plans import ENTRIES, FULL
from sgpnn_cli.models.plus.workers import train_all

DESCRIBED = ["aslib-SAT11-HAND", "aslib-QBF-2016", "deoxyf", "aryl-scope-ligand", "game"]
TEST_ROWS = 300


class Variants(PlusCore):
    """Leaves out the design `without`, and trains only the members that no earlier fit has trained."""

    def __init__(self, target):
        super().__init__(target=target)
        self.without, self.members = None, {}

    def _fit(self, data):
        plan = replace(FULL, entries={name: entry for name, entry in ENTRIES.items() if name != self.without})
        return fit_blend(data, plan, False, self._members, np.random.default_rng(0))

    def _members(self, problem, jobs):
        copies, members = Counter(), []
        for job in jobs:
            copies[kind := (job.design, job.rows.tobytes(), job.length)] += 1
            if (key := (*kind, copies[kind])) not in self.members:
                self.members[key] = train_all(1, np.random.default_rng(len(self.members)), problem, [job])
            members += self.members[key]
        return members


def folds(name):
    """The target, the arguments of `fit`, and the test data."""
    if name not in DESCRIBED:
        yield from (("ranks", {"X": X, "y": Y}, *test) for X, Y, *test in splits(name, TEST_ROWS))
        return
    for data, test in real_splits.splits(name, seed=0, folds=3):
        target, y = ("ranks", data.Y) if data.scores is None else ("scores", data.scores)
        about = {
            "groups": data.groups,
            "label_features": data.label_features,
            "line_features": data.line_features or None,
        }
        yield target, {"X": data.X, "y": y, **about}, test.X, test.Y


def taus(target, training, X, Y):
    """Of the whole blend, and without each design that it tried."""
    model = Variants(target)
    found = {"all": metrics.tau(Y, model.fit(**training).predict(X))}
    tried = {design for design, *_ in model.members}
    for model.without in (name for name, entry in ENTRIES.items() if entry.design in tried):
        found[model.without] = metrics.tau(Y, model.fit(**training).predict(X))
    return found


def main():
    names = sys.argv[1:] or DEVELOPMENT + GENERATED + DESCRIBED
    table = pd.DataFrame({name: pd.DataFrame(taus(*fold) for fold in folds(name)).mean() for name in names})
    change = (table - table.loc["all"]).drop("all")
    summary = {"sets": change.count(axis=1), "mean": change.mean(axis=1), "largest loss": change.min(axis=1)}
    summary = pd.DataFrame(summary | {"on": change.idxmin(axis=1)}).sort_values("mean").rename_axis("without")
    print(f"Mean tau with all designs: {table.loc['all'].mean():.4f}\n\n{summary.to_markdown(floatfmt='+.4f')}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # of labels and categories that a training fold lacks
    with threadpool_limits(1):
        main()
