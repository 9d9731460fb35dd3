"""What each member and gate of sgpnn-plus earns: the change in tau without it, on the same splits.

python benchmarks/plus_ablation.py [PART...]

It needs `aslib/` and `reactions/` under SGPNN_DATA. A member is trained once for each split, and serves every variant.
The standard error is that of the mean of the splits' differences, each weighted so that datasets count equally.
"""

import sys
import warnings
from dataclasses import replace
from itertools import islice
from unittest.mock import patch

import numpy as np
import pandas as pd
from real_data import family, predict
from real_splits import splits
from threadpoolctl import threadpool_limits

from sgpnn_cli import metrics
from sgpnn_cli.models.plus import ensemble, fitting, mixture, score_fitting, verdict, weighing
from sgpnn_cli.models.plus.candidates import CANDIDATES, FULL

# The cases of each column, their number of folds, and about how many test rows are enough for a case.
COLUMNS = {
    "KEBI": (family("semi-synthetic"), 10, 500),
    "biological": (family("biological"), 5, 900),
    "ASlib": (family("aslib"), 5, 300),
    "plates": ([case for name in family("reactions") for case in (name, f"{name}:3")], 5, 300),
    "few rows": (["wide:rows100", *(f"{name}:rows30" for name in ("glass", "stock", "vehicle", "vowel"))], 5, 500),
}


def without_member(name):
    others = {other: candidate for other, candidate in CANDIDATES.items() if other != name}
    return patch.object(fitting, "FULL", replace(FULL, candidates=others))


def borda_order(edges):
    return np.argsort(-edges.sum(axis=2), axis=1, kind="stable")


# The members that ignore the features stay, since the test against luck needs them.
PARTS = {name: without_member(name) for name in CANDIDATES if not FULL.blind([name])} | {
    "prior weights": patch.object(weighing, "_PRIOR_GROUPS", 0),
    "test against luck": patch.object(verdict.Scoreboard, "credit", return_value=1.0),
    "moving single labels": patch.object(mixture, "best_order", borda_order),
    "moving a label to the front": patch.object(score_fitting, "_TAU_PER_UNIT", 0),
}


def changes(data, test, seed, parts):
    """The change in the test rows' tau without each part."""
    trained = {}

    def train_once(problem, work, n_jobs):
        for design, assignment in work:
            if assignment.seed not in trained:  # each member has a seed of its own for each fold
                trained[assignment.seed] = design.train(problem, assignment)
        return [trained[assignment.seed] for _, assignment in work]

    def tau():
        return metrics.tau(test.ranks, predict("plus", data, test, seed, ties=False)[0])

    found = {}
    with patch.object(ensemble, "train_all", train_once):
        whole = tau()
        for part in parts:
            with PARTS[part]:
                found[part] = tau() - whole
    return found


def column(cases, folds, test_rows, parts):
    """For each part, the mean change and its standard error, in thousandths."""
    terms = []
    for case in cases:
        first_test = next(splits(case, 0, folds))[1]
        taken = enumerate(islice(splits(case, 0, folds), 1 + test_rows // len(first_test)))
        found = pd.DataFrame([changes(data, test, seed, parts) for seed, (data, test) in taken])
        terms.append(1000 * found / len(found) / len(cases))
    terms = pd.concat(terms)
    errors = terms.sem() * len(terms)
    return {part: f"{terms[part].sum():+.1f} ± {errors[part]:.1f}" if terms[part].any() else "" for part in parts}


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # of labels and categories that a training fold lacks
    with threadpool_limits(1):
        table = {name: column(*plan, sys.argv[1:] or list(PARTS)) for name, plan in COLUMNS.items()}
    print(pd.DataFrame(table).rename_axis("without").to_markdown())
