"""Whether `explain` keeps its promises on generated data, and how long it takes beside `train`.

python benchmarks/explain.py coverage [DATASETS]   the share of 95% intervals that hold the true worth
python benchmarks/explain.py segments [DATASETS]   how often noise gets a segment, and a planted split is found
python benchmarks/explain.py importance [DATASETS] how often noise beats the constant, and a planted feature leads
python benchmarks/explain.py speed                 whole commands on sushi, and on ten times its rows
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import SGPNN, measure

from sgpnn_cli import explain, load_dataset
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.segments import segments
from sgpnn_cli.explanation.worths import overall

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulated import simulate

DESIGNS = {
    "complete, 40 rows": {"ids": 40},
    "complete, 300 rows": {},
    "3 of 12 labels, 100 rows": {"ids": 100, "labels": 12, "shown": 3},
    "pairs among 30 labels, 600 rows": {"ids": 600, "labels": 30, "shown": 2},
    "top 2 of 8": {"labels": 8, "top": 2},
    "best and worst of 5 among 8": {"labels": 8, "shown": 5, "best_worst": True},
    "20 ids × 10 equal rows": {"ids": 20, "repeats": 10},
    "60 ids × 5 equal rows, 3 of 6": {"ids": 60, "repeats": 5, "labels": 6, "shown": 3},
    "60 ids × 5 independent rows": {"ids": 60, "repeats": 5, "alike": False},
    "survey weights": {"weights": "survey"},
    "whole weights": {"weights": "whole"},
}


def coverage(datasets=400):
    for name, design in DESIGNS.items():
        held = []
        for seed in range(datasets):
            data, truth = simulate(seed, **design)
            worths = overall(Sample.of(data)).worths.loc[truth.index]
            held.append(((worths["low"] <= truth) & (truth <= worths["high"])).mean())
        print(f"{name:35} {np.mean(held):.1%}")


def splits(datasets=200):
    print(f"{'':35} a segment in noise   the planted feature first")
    for name, design in DESIGNS.items():
        noise, planted = (
            [
                segments(Sample.of(simulate(seed, shift=shift, **design)[0]), np.random.default_rng(seed))
                for seed in range(count)
            ]
            for shift, count in ((0, datasets), (1, datasets // 10))
        )
        found = np.mean([table["rule"].iloc[0].startswith("age") for table in planted])
        print(f"{name:35} {np.mean([len(table) > 1 for table in noise]):18.1%} {found:27.0%}")


def importance(datasets=40):
    noise, planted = (
        [explain(simulate(seed, shift=shift)[0], seed) for seed in range(count)]
        for shift, count in ((0, datasets), (1, datasets // 2))
    )
    print(f"noise beats the constant   {np.mean([found.held_out.better for found in noise]):.1%}")
    print(f"the planted feature leads  {np.mean([found.importance.index[0] == 'age' for found in planted]):.1%}")


def speed():
    data = Sample.of(load_dataset("sushi")).data
    table = data.X.reset_index(drop=True).join(data.Y.reset_index(drop=True).add_prefix("rank "))
    larger = table.sample(10 * len(table), replace=True, random_state=0)
    larger["seconds"] += np.random.default_rng(0).random(len(larger))  # so that no row is a copy of another
    options = ["--ranks", "rank *", "--categorical", "*_prefecture,*_region"]
    with TemporaryDirectory() as folder:
        table.to_csv(f"{folder}/1.csv", index=False)
        larger.to_csv(f"{folder}/10.csv", index=False)
        commands = {
            "train, 5,000 rows": ["train", "1.csv", "--out", "model"],
            "explain, 5,000 rows": ["explain", "1.csv", "--out", "page.html"],
            "explain, 50,000 rows": ["explain", "10.csv", "--out", "page.html"],
        }
        for name, command in commands.items():
            print(f"{name:22} {min(measure([*SGPNN, *command, *options], folder).seconds for _ in range(2)):6.1f} s")


if __name__ == "__main__":
    {"coverage": coverage, "segments": splits, "importance": importance, "speed": speed}[sys.argv[1]](
        *map(int, sys.argv[2:])
    )
