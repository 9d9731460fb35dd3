"""What `--time` gains on football, what it loses on data without drift, and what it costs.

It needs matches/international-results.csv and choice/ under SGPNN_DATA. Run with OMP_NUM_THREADS=1:
python benchmarks/recency.py
"""

import os
import time
import warnings
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from choices import STUDIES
from scipy.special import expit

from sgpnn_cli import load_dataset, read, train
from sgpnn_cli.rankings.metrics import evaluate

DATA = Path(os.environ["SGPNN_DATA"])
GAMES = {"shown": "home_team,away_team", "scores": "home_score,away_score", "features": "neutral"}
METHODS = ("sgpnn-plus", "plackett-luce")
STEADY = ("iris", "wine", "glass", "vehicle", "housing", "cpu", "stock", "vowel", "cold", "diau")


def timed(data, method):
    """The model, and the CPU seconds of the quickest of three fits."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        model = train(data, method)
        seconds.append(time.process_time() - start)
    return model, min(seconds)


def cross_entropy(games, home_chances):
    """A draw is half a win."""
    won = (np.sign(games["home_score"] - games["away_score"]).to_numpy() + 1) / 2
    return -np.mean(won * np.log(home_chances) + (1 - won) * np.log1p(-home_chances))


def elo(past, step, home_advantage):
    """A function from games to the home side's chances, with the ratings after the `past` games."""
    ratings = dict.fromkeys([*past["home_team"], *past["away_team"]], 0.0)
    for game in past.itertuples():
        lead = ratings[game.home_team] - ratings[game.away_team] + home_advantage * (not game.neutral)
        change = step * ((np.sign(game.home_score - game.away_score) + 1) / 2 - 1 / (1 + np.exp(-lead)))
        ratings[game.home_team] += change
        ratings[game.away_team] -= change
    return lambda games: expit(
        games["home_team"].map(ratings) - games["away_team"].map(ratings) + home_advantage * ~games["neutral"]
    ).to_numpy()


def before_and_in(games, year):
    """The games before a year, and that year's games between teams that they have."""
    past, coming = games[games["date"] < str(year)], games[games["date"].str.startswith(str(year))]
    teams = {*past["home_team"], *past["away_team"]}
    return past, coming[coming["home_team"].isin(teams) & coming["away_team"].isin(teams)]


def football():
    games = pd.read_csv(DATA / "matches/international-results.csv").query("date >= '1990'")
    records = []
    for year in (2023, 2024, 2025):
        past, coming = before_and_in(games, year)
        earlier, last_year = before_and_in(games, year - 1)
        settings = product((0.1, 0.15, 0.2, 0.3, 0.4), (0.3, 0.45, 0.6))
        best = min(settings, key=lambda each: cross_entropy(last_year, elo(earlier, *each)(last_year)))
        records.append({"method": "Elo, tuned", "time": "", "loss": cross_entropy(coming, elo(past, *best)(coming))})
        for method, column in product(METHODS, (None, "date")):
            model, seconds = timed(read(past, **GAMES, time=column), method)
            table = model.predict(coming.drop(columns=["home_score", "away_score"]), long=True)
            is_home = table["label"].to_numpy() == coming["home_team"].to_numpy()[table["row"] - 1]
            loss = cross_entropy(coming, table["chance"].to_numpy()[is_home])
            found = {"loss": loss, "seconds": seconds, "half-life": model.half_life}
            records.append({"method": method, "time": column or "", **found})
    print(pd.DataFrame(records).groupby(["method", "time"]).mean().round(4))


def without_drift(name, data, metric):
    """A random time for each id, in the training rows of four folds. Both models are scored on the same rows."""
    owners = np.arange(len(data)) if data.groups is None else pd.factorize(data.groups)[0]
    folds = np.random.default_rng(0).permutation(owners.max() + 1)[owners] % 4
    for fold, method in product(range(4), METHODS):
        plain, test = data.take(np.flatnonzero(folds != fold)), data.take(np.flatnonzero(folds == fold))
        times = np.random.default_rng(fold).random(len(data))[owners][folds != fold]
        (model, seconds), (other, more) = timed(plain, method), timed(replace(plain, times=times), method)
        before, after = (score(each, test, metric) for each in (model, other))
        loss = before - after if metric == "tau" else after - before
        yield {"data": name, "method": method, "loss": loss, "time": more / seconds, "fades": other.forgets}


def score(model, test, metric):
    found = model.parts[0].predict(test.X, {"costs", "first"}, offer=test.offer)
    return evaluate(test.line_ranks, found.ranks, None, None, [metric], found.first, test.offer)[metric]


def steady_data():
    records = [record for name in STEADY for record in without_drift(name, load_dataset(name), "tau")]
    for name, options in STUDIES.items():
        records += without_drift(name, read(DATA / f"choice/{name}.csv", **options), "log_loss")
    by_data = pd.DataFrame(records).groupby(["method", "data"], sort=False).mean()
    print(by_data.unstack("method").round(4).to_string())
    print(by_data.groupby("method").agg(["mean", "max"]).round(4))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    football()
    steady_data()
