"""Whether `explain` keeps its promises on generated data, and how long it takes beside `train`.

python benchmarks/explain.py coverage [DATASETS]   the share of 95% intervals that hold the true worth
python benchmarks/explain.py ratings [DATASETS]    the same on five-point ratings, and for random label features
python benchmarks/explain.py segments [DATASETS]   how often noise gets a segment, and a planted split is found
python benchmarks/explain.py importance [DATASETS] how often noise beats the constant, and a planted feature leads
python benchmarks/explain.py players [DATASETS]    the coverage for 3,000 players, and the home advantage
python benchmarks/explain.py wide                  CPU time on many features and labels, and on 265 teams
python benchmarks/explain.py speed                 whole commands on sushi, and on ten times its rows
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import SGPNN, measure

from sgpnn_cli import explain, load_dataset, read, train
from sgpnn_cli.explanation.covariance import Sandwich
from sgpnn_cli.explanation.label_features import label_coefficients
from sgpnn_cli.explanation.ratings import fit_with_ratings
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.segments import SegmentTree
from sgpnn_cli.explanation.terms import LineTerms
from sgpnn_cli.explanation.worths import estimates
from sgpnn_cli.rankings.forms import canonical

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulated import dataset, draw, simulate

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


def worths_of(data):
    sample = Sample.of(data)
    return estimates(Sandwich(fit_with_ratings(sample, LineTerms.of(sample)))).worths


def segments_of(data, seed):
    sample = Sample.of(data)
    return SegmentTree(sample, LineTerms.of(sample)).segments(np.random.default_rng(seed))


def covered(table, truth):
    return ((table["low"] <= truth) & (truth <= table["high"])).mean()


def coverage(datasets=400):
    for name, design in DESIGNS.items():
        simulated = (simulate(seed, **design) for seed in range(datasets))
        print(f"{name:35} {np.mean([covered(worths_of(data), truth) for data, truth in simulated]):.1%}")


def ratings(datasets=200):
    rng, truth = np.random.default_rng(0), np.linspace(1, -1, 6)
    for rows, leniency in ((100, 0), (1000, 0), (1000, 0.7)):
        held, held_as_ranks = [], []
        for _ in range(datasets):
            liking = truth + rng.gumbel(size=(rows, 6)) + leniency * rng.normal(size=(rows, 1))
            stars = np.digitize(liking, [-0.7, 0.1, 0.9, 1.9]) + 1.0
            held.append(covered(worths_of(dataset(canonical(-stars), line_scores=stars)), truth))
            held_as_ranks.append(covered(worths_of(dataset(canonical(-stars))), truth))
        print(f"ratings, {rows} rows, raters' levels vary by {leniency}: {np.mean(held):.1%}")
        print(f"  the same, given as ranks: {np.mean(held_as_ranks):.1%}")
    for labels in (8, 24):
        held = []
        for _ in range(datasets):
            ranks = draw(np.tile(rng.normal(size=labels), (300, 1)), rng)
            data = dataset(ranks, label_features=pd.DataFrame(rng.integers(1, 7, (labels, 3))).add_prefix("die"))
            held.append(covered(pd.concat(label_coefficients(data, worths_of(data)["worth"].to_numpy())), 0))
        print(f"random features of {labels} labels: {np.mean(held):.1%}")


def splits(datasets=200):
    print(f"{'':35} a segment in noise   the planted feature first")
    for name, design in DESIGNS.items():
        noise = [segments_of(simulate(seed, **design)[0], seed) for seed in range(datasets)]
        planted = [segments_of(simulate(seed, shift=1, **design)[0], seed) for seed in range(datasets // 10)]
        found = np.mean([table["rule"].iloc[0].startswith("age") for table in planted])
        print(f"{name:35} {np.mean([len(table) > 1 for table in noise]):18.1%} {found:27.0%}")


def importance(datasets=40):
    noise, planted = (
        [explain(simulate(seed, shift=shift)[0], seed) for seed in range(count)]
        for shift, count in ((0, datasets), (1, datasets // 2))
    )
    print(f"noise beats the constant   {np.mean([found.held_out.better for found in noise]):.1%}")
    print(f"the planted feature leads  {np.mean([found.importance.index[0] == 'age' for found in planted]):.1%}")


def screen(rows, features, labels):
    """Generated scores that depend on five of the features."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features))
    scores = rng.normal(size=labels) + X[:, :5] @ rng.normal(size=(5, labels)) / 2 + rng.normal(size=(rows, labels))
    table = pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(scores.round(2)).add_prefix("label"))
    return read(table, scores="label*")


def matches(teams=265, count=5000):
    """Generated goals, with a home advantage."""
    rng = np.random.default_rng(0)
    strength, home = rng.normal(size=teams) / 3, rng.integers(teams, size=count)
    away = (home + rng.integers(1, teams, count)) % teams
    lead = strength[home] - strength[away] + 0.15
    table = pd.DataFrame({"home": home, "away": away}).map("team {}".format)
    table = table.assign(scored=rng.poisson(np.exp(lead)), conceded=rng.poisson(np.exp(-lead)), home_at=1, away_at=0)
    return read(table, shown="home,away", scores="scored,conceded", line_features="home_at,away_at")


def wide():
    def seconds(work, data):
        start = time.process_time()
        repr(work(data))
        return time.process_time() - start

    seconds(train, screen(60, 10, 50))  # loads the compiled kernels
    sets = {"400 × 400 × 120": screen(400, 400, 120), "561 × 808 × 266": screen(561, 808, 266), "265 teams": matches()}
    for name, data in sets.items():
        print(f"{name:18} train {seconds(train, data):5.1f} s   explain {seconds(explain, data):5.1f} s")


def players(datasets=10):
    for games_each, leagues in [(4, 1), (10, 1), (40, 1), (40, 30)]:
        held, advantages = [], []
        for rng in map(np.random.default_rng, range(datasets)):
            league, size = np.arange(3000) % leagues, (2, 1500 * games_each)
            truth = rng.normal(size=3000) + rng.normal(size=leagues)[league]
            home, away = rng.integers(3000, size=size)
            away = np.where(rng.random(size[1]) < 0.98, away - league[away] + league[home], away)
            won = truth[home] - truth[away] + 0.4 + rng.logistic(size=size[1]) > 0
            games = pd.DataFrame({"home": home, "away": away, "result": np.where(won, "H", "A")})[home != away]
            found = explain(read(games, shown="home,away", best="result", pick_codes="H,A"))
            worths = found.worths.dropna(subset="worth")
            truth = truth[worths.index.astype(int)]
            held.append(np.mean((worths["low"] <= truth - truth.mean()) & (truth - truth.mean() <= worths["high"])))
            advantages.append(-found.coefficients["coefficient"].item() / 0.4)
        print(f"{games_each} games each, {leagues} leagues: {np.mean(held):.1%}; advantage × {np.mean(advantages):.2f}")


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
    PARTS = {
        "coverage": coverage,
        "ratings": ratings,
        "segments": splits,
        "importance": importance,
        "players": players,
        "wide": wide,
        "speed": speed,
    }
    PARTS[sys.argv[1]](*map(int, sys.argv[2:]))
