"""sgpnn-plus beside its peers on real data: the same splits, one thread, and the CPU time of fitting and predicting.

python benchmarks/real_data.py WORK... [--seeds N] [--sets CASE...] [--methods NAME...] [--brief]

For comparisons on the splits of the shipped specs, see `rivals.py`. This script adds calibration, and cases that no
spec can describe.

A method is `plus`, `fast`, a peer of `real_peers.py` or any method of sgpnn. The words `peers` and `baselines` stand
for the work's peers and for sgpnn's baselines. `unseen`, `game` and `few` need `tuning/`, `surveys/game.csv` and
`reactions/amidation.csv` under SGPNN_DATA, and the peers of `ties` need scikit-lr 0.3, on Python 3.13.

"first-pick error" is the calibration error of `predict_first` over all labels, in ten bins, on rows whose best label is
known; labels that tie for first share the outcome. "top-pick error" is the same for each row's likeliest label alone.
"""

import argparse
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from real_peers import PEERS
from real_splits import splits
from threadpoolctl import threadpool_limits

from sgpnn_cli import InputError, SGPNNPlus, metrics, train
from sgpnn_cli.datasets.catalogue import CATALOGUE

OURS = ("plus", "fast")
BASELINES = ("constant", "iblr", "lrf", "extra-trees", "rpc", "plackett-luce", "clustering", "tree")
CELL_FORESTS = ("trees-on-cells", "trees-on-cell-ranks", "forest-on-cells")


def family(name):
    return [key for key, entry in CATALOGUE.items() if entry.family == name and key != "plr-blocks"]


@dataclass(frozen=True)
class Work:
    cases: list[str]
    peers: tuple[str, ...]
    shown: tuple[str, ...] = ("tau",)
    folds: int = 5
    first_only: bool = False
    ties: bool = False


SMALL = ["wide:rows100", "linear:rows10", "wine:rows10", "iris:rows10", "vehicle:rows10", "vowel:rows10", "wine"]
WORKS = {
    "aslib": Work(family("aslib"), ("forest-per-label", "trees-on-rows"), ("tau", "gap closed")),
    "plates": Work(family("reactions"), CELL_FORESTS, ("tau", "regret")),
    "unseen": Work(["tuning:unseen"], ("trees-on-cells",)),
    "game": Work(["game"], ("trees-on-cells", "plackett-luce")),
    "kebi": Work(family("semi-synthetic"), ("lightgbm", "catboost"), folds=10, first_only=True),
    "biological": Work(family("biological"), ("trees-on-rows",)),
    "small": Work([*SMALL, "restaurants-5", "restaurants-10", "restaurants-20"], BASELINES),
    "few": Work(["amidation", "restaurants-5", "restaurants-10", "restaurants-20"], ("constant", "best-label")),
    "ties": Work(family("ties"), tuple(name for name in PEERS if name.startswith("sklr")), ("tau_x",), ties=True),
    "no-ties": Work(["iris", "wine", "glass", "housing", "bodyfat", "vehicle", "vowel", "stock"], ("plus-ties",)),
}


def predict(method, data, test, seed, ties):
    """Costs for the test rows, and a function that gives their chances of being first, if the method has them."""
    if method in PEERS:
        return PEERS[method](data.wide(), test.wide().X, seed), None
    tied = {"ties": True} if ties or method == "plus-ties" else {}
    if method not in (*OURS, "plus-ties"):
        return train(data, method, seed=seed, **tied).predict(test)[data.Y.columns].to_numpy(float), None
    target, y = ({}, data.Y) if data.scores is None else ({"target": "scores"}, data.scores)
    model = SGPNNPlus(fast=method == "fast", random_state=seed, **target, **tied)
    # As in `cv`, nothing is learnt for a history that will not come.
    model.fit(data.X, y, groups=data.groups, label_features=data.label_features, offer=data.offer, history=False)
    offer = None if test.lines is None else test.offer
    return np.asarray(model.predict(test.X, offer)), partial(model.predict_first, test.X, offer)


def measure(work, case, method, seed):
    """The scores of the test rows of all folds together, and the chances of being first beside their outcomes."""
    seconds, parts, firsts = 0.0, [], []
    for data, test in splits(case, seed, work.folds, work.first_only):
        start = time.process_time()
        costs, first = predict(method, data, test, seed, work.ties)
        seconds += time.process_time() - start
        scores = (-test.Y if test.scores is None else test.scores).to_numpy()
        single = np.tile(-(-data.Y if data.scores is None else data.scores).mean().fillna(-1e300), (len(test), 1))
        parts.append((test.ranks, scores, costs, single))
        if first and (whole := ~np.isnan(test.ranks).any(axis=1)).any():
            best = test.ranks[whole] == 1
            firsts.append((np.asarray(first())[whole], best / best.sum(axis=1, keepdims=True)))
    ranks, scores, costs, single = map(np.vstack, zip(*parts, strict=True))
    regret = metrics.regret(scores, costs)
    found = {"tau": metrics.tau(ranks, costs), "tau_x": metrics.tau_x(ranks, costs), "regret": regret}
    found["gap closed"] = 1 - regret / (metrics.regret(scores, single) or np.nan)
    return found | {"CPU seconds": seconds}, firsts


def calibration(chances, outcomes):
    return np.abs(np.bincount((chances * 10).astype(int).clip(max=9), chances - outcomes)).sum() / len(chances)


def first_errors(firsts):
    every = [np.concatenate([pair[side].ravel() for pair in firsts]) for side in (0, 1)]
    top = [
        np.concatenate([pair[side][np.arange(len(pair[0])), pair[0].argmax(1)] for pair in firsts]) for side in (0, 1)
    ]
    return {"first-pick error": calibration(*every), "top-pick error": calibration(*top)}


def run(work, methods, seeds):
    """A line per method and case, and the calibration of each method over all cases."""
    lines, errors = [], {}
    for method in methods:
        if method not in PEERS or method.startswith(("sklr", "light", "cat")):  # compile and import first
            for case in ("housing", "stock:rows300", work.cases[0]) if method not in PEERS else ["iris"]:
                data, test = next(splits(case, 0, 5))
                with suppress(InputError):
                    predict(method, data, test, 0, work.ties)
        pooled = []
        for case in work.cases:
            try:
                found, firsts = zip(*(measure(work, case, method, seed) for seed in range(seeds)), strict=True)
            except InputError as error:
                print(f"{method} is left out for {case}: {error}")
                continue
            lines.append({"method": method, "case": case, **pd.DataFrame(found).mean()})
            pooled += [pair for pairs in firsts for pair in pairs]
        errors[method] = first_errors(pooled) if pooled else {}
    return pd.DataFrame(lines), pd.DataFrame.from_dict(errors, orient="index")


def show(work, lines, errors, brief):
    def by_case(column):
        return lines.pivot(index="case", columns="method", values=column).loc[
            lines["case"].unique(), lines["method"].unique()
        ]

    summary = pd.DataFrame({"CPU seconds": by_case("CPU seconds").sum()})
    for column in work.shown:
        table = by_case(column)
        others = table.drop(columns=list(OURS), errors="ignore")
        if not brief:
            print(table.rename_axis(column).to_markdown(floatfmt=".3f"), end="\n\n")
        if column != "regret":
            summary[column] = table.mean(skipna=False)
        if column == "regret" and others.size:  # plates differ in their units
            summary["regret / the best other's"] = np.exp(np.log(table.div(others.min(axis=1), axis=0)).mean())
        elif column.startswith("tau") and others.size:
            lead = table.sub(others.max(axis=1), axis=0)
            summary["lead over the best other"], summary["worst"] = lead.mean(), lead.min()
    summary = summary.join(errors)
    print(summary.astype(object).where(summary.notna(), None).to_markdown(floatfmt=".3f"), end="\n\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("works", nargs="+", choices=WORKS)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--sets", nargs="+", help="cases in place of the work's own")
    parser.add_argument("--methods", nargs="+", default=[*OURS, "peers"])
    parser.add_argument("--brief", action="store_true", help="leave out the tables by dataset")
    asked = parser.parse_args()
    for name in asked.works:
        work = replace(WORKS[name], cases=asked.sets or WORKS[name].cases)
        words = {"peers": work.peers, "baselines": BASELINES}
        methods = dict.fromkeys(method for word in asked.methods for method in words.get(word, [word]))
        print(f"## {name}: {len(work.cases)} sets, {asked.seeds} seeds; CPU seconds are per seed\n")
        show(work, *run(work, methods, asked.seeds), asked.brief)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # of labels and categories that a training fold lacks
    with threadpool_limits(1):
        main()
