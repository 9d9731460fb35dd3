"""Many games and players, and one long row: CPU time and peak memory, beside evalica and a bare solver.

All data is generated, and evalica comes from PyPI. Run with OMP_NUM_THREADS=1: python benchmarks/matches.py
"""

import resource
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import evalica
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from sgpnn_cli import read, train

GAMES = {"shown": "home,away", "best": "result", "pick_codes": "H,A"}
TASKS = {"long_key": "task", "scores": "chosen", "line_features": "price,size"}


def games(count, players, seed=0):
    """The two index arrays, whether the home side won, and the players' true strengths."""
    rng = np.random.default_rng(seed)
    strength, home = rng.normal(size=players), rng.integers(players, size=count)
    away = (home + rng.integers(1, players, count)) % players
    return home, away, rng.random(count) < expit(strength[home] - strength[away] + 0.3), strength


def as_table(home, away, won):
    names = np.array([f"p{number}" for number in range(max(home.max(), away.max()) + 1)], object)
    return pd.DataFrame({"home": names[home], "away": names[away], "result": np.where(won, "H", "A")})


def tasks(sizes):
    rng = np.random.default_rng(0)
    lines = pd.DataFrame({"task": np.repeat(range(len(sizes)), sizes)})
    lines[["price", "size"]] = rng.normal(size=(len(lines), 2)).round(2)
    utilities = lines["size"] - lines["price"] + rng.gumbel(size=len(lines))
    return lines.assign(chosen=1 * (utilities == utilities.groupby(lines["task"]).transform("max")))


def bare_lbfgs(home, away, won, players):
    winners, losers = np.where(won, [home, away], [away, home])

    def loss(strength):
        margins = strength[winners] - strength[losers]
        upsets = expit(-margins)
        gradient = np.bincount(losers, upsets, players) - np.bincount(winners, upsets, players) + strength
        return np.logaddexp(0, -margins).sum() + strength @ strength / 2, gradient

    return minimize(loss, np.zeros(players), jac=True, method="L-BFGS-B").x


def fastest(work, times=5):
    seconds = []
    for _ in range(times):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def read_and_train(path, small, options, times):
    """CPU seconds after a first small fit has loaded the code, and the process's peak memory in GB."""
    warnings.simplefilter("ignore")  # that `task` is no feature
    train(read(small, **options))
    seconds = fastest(lambda: train(read(path, **options)), times)
    status = Path("/proc/self/status")  # where there is none, the peak may be that of the parent process
    if status.exists():
        return seconds, int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e6
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def in_new_process(table, options, times):
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        table.to_csv(path := Path(folder, "data.csv"), index=False)
        return pool.submit(read_and_train, path, table.head(2000), options, times).result()


if __name__ == "__main__":
    table = as_table(*games(80_000, 1000)[:3])
    winners = [evalica.Winner.X if result == "H" else evalica.Winner.Y for result in table["result"]]
    data = read(table, **GAMES)
    theirs = fastest(lambda: evalica.bradley_terry(table["home"], table["away"], winners))
    ours = fastest(lambda: train(data, "plackett-luce"))
    print(
        f"80,000 games of 1,000 players: plackett-luce {ours:.3f} s, evalica {theirs:.3f} s: {ours / theirs:.2f} times"
    )

    home, away, won, _ = games(1_000_000, 50_000)
    theirs = fastest(lambda: bare_lbfgs(home, away, won, 50_000), 3)
    ours, memory = in_new_process(as_table(home, away, won), GAMES, 2)
    print(f"1,000,000 games of 50,000 players: reading and the default {ours:.1f} s and {memory:.2f} GB, ", end="")
    print(f"bare L-BFGS {theirs:.2f} s: {ours / theirs:.1f} times")

    plain, long = (in_new_process(tasks(sizes), TASKS, 5) for sizes in ([4] * 20_000, [4] * 20_000 + [900]))
    print(f"One key of 900 lines among 20,000 of four: {long[0] / plain[0]:.2f} times {plain[0]:.2f} s, ", end="")
    print(f"and {long[1] / plain[1]:.2f} times {plain[1]:.2f} GB")
