"""The runner itself. Usage: runner.py overhead | workers [EPOCHS] | kills

overhead: the cost per job on 5,000 trivial jobs, beside scikit-learn's `cross_validate`.
workers:  one worker against two on a run of over a minute, beside what the machine gains on two separate runs.
kills:    SIGKILL at 20 random moments, resumed each time, against an undisturbed run.
"""

import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import SGPNN, measure

CROSS_VALIDATE = """
import sys
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import RepeatedKFold, cross_validate
from sgpnn_cli.datasets.catalogue import load
iris, folds = load("iris"), RepeatedKFold(n_splits=10, n_repeats=int(sys.argv[1]), random_state=0)
cross_validate(DummyRegressor(), iris.X.to_numpy(), iris.ranks, cv=folds, n_jobs=int(sys.argv[2]))
"""
SEARCH = """
datasets: [stock, vehicle, iris-wine]
methods:
  - name: sgpnn
    params: {epochs: %d}
    search: {boundary: [1, 10, 20], learning_rate: [7e-4, 5e-3, 5e-2]}
evaluation: {repeats: 6}
"""


def overhead(folder):
    for jobs in (1, 2):
        ours, theirs = {}, {}
        for repeats in (1, 501):  # the difference leaves start-up out
            spec = f"datasets: [iris]\nmethods: [constant]\nevaluation: {{folds: 10, repeats: {repeats}}}"
            (folder / "s.yaml").write_text(spec)
            outs = (f"{jobs}-{repeats}-{turn}" for turn in range(3))
            ours[repeats] = min(
                measure([*SGPNN, "cv", "s.yaml", "-j", jobs, "--out", out], folder).seconds for out in outs
            )
            theirs[repeats] = min(
                measure([sys.executable, "-c", CROSS_VALIDATE, repeats, jobs], folder).seconds for _ in range(3)
            )
        for name, seconds in (("sgpnn cv", ours), ("cross_validate", theirs)):
            print(
                f"{jobs} workers, {name}: {(seconds[501] - seconds[1]) / 5:.3f} ms a job, {seconds[501]:.1f} s in all"
            )


def workers(folder, epochs=1500):
    (folder / "s.yaml").write_text(SEARCH % int(epochs))
    one, two, again = (measure([*SGPNN, "cv", "s.yaml", "-j", jobs, "--out", jobs], folder) for jobs in (1, 2, 2))
    same = (folder / "1/scores.csv").read_bytes() == (folder / "2/scores.csv").read_bytes()
    print(f"one worker {one.seconds:.1f} s, two {two.seconds:.1f} s: {one.seconds / two.seconds:.2f} x")
    start = time.perf_counter()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda out: measure([*SGPNN, "cv", "s.yaml", "-j", 1, "--out", out], folder), "ab"))
    print(f"two separate runs side by side: {2 * one.seconds / (time.perf_counter() - start):.2f} x")
    print(f"identical scores: {same}; rerun with every job stored: {again.seconds:.1f} s")


def stored(folder):
    return sum(len(json.loads(file.read_bytes())["jobs"]) for file in folder.glob("jobs/[!.]*.json"))


def kills(folder):
    (folder / "s.yaml").write_text(SEARCH % 600)
    command, rng = [*SGPNN, "cv", "s.yaml", "-j", "2", "--out"], random.Random(0)
    measure([*command, "calm"], folder)
    total = stored(folder / "calm")
    for kill, jobs in enumerate(sorted([*rng.sample(range(1, total), 19), total])):  # the last hits the tables
        process = subprocess.Popen([*command, "killed"], cwd=folder, start_new_session=True, stdout=subprocess.DEVNULL)
        while stored(folder / "killed") < jobs:
            time.sleep(0.02)
        time.sleep(rng.uniform(0, 0.05))
        (os.killpg if kill % 2 else os.kill)(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
    measure([*command, "killed"], folder)
    same = (folder / "calm/scores.csv").read_bytes() == (folder / "killed/scores.csv").read_bytes()
    print(f"{total} jobs, 20 kills, identical scores: {same}")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        {"overhead": overhead, "workers": workers, "kills": kills}[sys.argv[1]](Path(temporary), *sys.argv[2:])
