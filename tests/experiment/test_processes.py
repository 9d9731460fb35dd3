"""Runs in real processes: workers, signals, kills and a Dask cluster on loopback."""

import json
import os
import signal
from contextlib import ExitStack

import psutil
import pytest
from specs import alive, linear, start, wait_for, write_spec

from sgpnn_cli.experiment.results import load_run

SEARCHED = [
    linear(search={"alpha": [0.1, 10, 1e3]}, seconds=0.03, log="fits"),
    {"name": "sgpnn", "params": {"epochs": 5}, "search": {"boundary": [1, 10]}},
]


def finish(process, status=0):
    _, errors = process.communicate(timeout=200)
    assert process.returncode == status, errors
    assert "Traceback" not in errors
    return errors


def stored(folder):
    return sum(len(json.loads(file.read_bytes())["jobs"]) for file in folder.glob("jobs/[!.]*.json"))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    finish(start("cv", write_spec(folder, ["iris-wine"], SEARCHED), "--jobs", 1, "--out", "out", cwd=folder))
    return (folder / "out/scores.csv").read_bytes()


def test_a_killed_run_leaves_no_worker_and_resumes_to_the_same_scores(tmp_path, undisturbed):
    command = ("cv", write_spec(tmp_path, ["iris-wine"], SEARCHED), "--jobs", 2, "--out", "out")
    process = start(*command, cwd=tmp_path)
    wait_for(lambda: stored(tmp_path / "out") >= 8)  # in the middle of the searches
    workers = psutil.Process(process.pid).children()
    process.kill()
    process.communicate()
    wait_for(lambda: not alive(workers), 20)
    assert " 0 reused" not in finish(start(*command, cwd=tmp_path))
    assert (tmp_path / "out/scores.csv").read_bytes() == undisturbed


@pytest.mark.parametrize(("jobs", "number"), [(1, signal.SIGINT), (2, signal.SIGINT), (2, signal.SIGTERM)])
def test_one_signal_stops_the_run(tmp_path, jobs, number):
    spec = write_spec(tmp_path, methods=[linear(seconds=1000, fault="swallow", log="fits")])
    process = start("cv", spec, "--jobs", jobs, cwd=tmp_path)
    wait_for((tmp_path / "fits").exists)
    workers = psutil.Process(process.pid).children()
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # a terminal signals the whole group
    assert "same command again to resume" in finish(process, 130)
    wait_for(lambda: not alive(workers), 20)
    assert stored(tmp_path / "results/s") == 0  # least of all the fit that swallowed the interrupt


def test_a_job_that_kills_its_worker_fails_alone(tmp_path):
    spec = write_spec(tmp_path, methods=[linear("bad", fault="crash"), linear()], evaluation={"repeats": 1})
    assert "its worker died" in finish(start("cv", spec, "--jobs", 2, cwd=tmp_path), 1)
    assert load_run(tmp_path / "results/s").scores["method"].tolist() == ["constant", "linear"]


def test_a_change_in_code_that_an_estimator_imports_is_noticed(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sklearn.linear_model import Ridge\nfrom settings import SIGN\n"
        "class Mine(Ridge):\n    def predict(self, X):\n        return SIGN * super().predict(X)\n"
    )
    spec, taus = write_spec(tmp_path, methods=[{"name": "mine", "estimator": "mine.Mine"}]), []
    for sign in ("1", "-1.0"):
        (tmp_path / "settings.py").write_text(f"SIGN = {sign}")
        errors = finish(start("cv", spec, "--jobs", 1, cwd=tmp_path))
        taus.append(load_run(tmp_path / "results/s").scores["tau"].iloc[-1])
    assert "2 jobs computed, 2 reused" in errors
    assert taus[0] == -taus[1] > 0.5


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, each in a folder of its own. Yields the address and the processes."""
    pytest.importorskip("distributed")

    def dask(name, *arguments):
        (tmp_path / name).mkdir()
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        process = start(*arguments, *local, cwd=tmp_path / name, module="dask")
        stack.callback(process.communicate)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        found = tmp_path / "scheduler.json"
        scheduler = dask("scheduler", "scheduler", "--port", 0, "--scheduler-file", found)
        wait_for(lambda: found.exists() and found.read_text().rstrip().endswith("}"))
        address = json.loads(found.read_text())["address"]
        workers = [dask(name, "worker", address, "--nthreads", 1, "--no-nanny") for name in ("one", "two")]
        yield address, scheduler, workers


def test_dask_gives_the_same_scores_when_a_worker_is_killed(tmp_path, cluster, undisturbed):
    address, _, workers = cluster
    process = start("cv", write_spec(tmp_path, ["iris-wine"], SEARCHED), "--scheduler", address, cwd=tmp_path)
    wait_for(lambda: list(tmp_path.glob("*/fits")) or process.poll() is not None)
    workers[0 if (tmp_path / "one/fits").exists() else 1].kill()
    finish(process)
    assert (tmp_path / "results/s/scores.csv").read_bytes() == undisturbed
    assert not (tmp_path / "fits").exists()  # no fit ran in the command's own process


def test_a_lost_scheduler_is_one_message(tmp_path, cluster):
    address, scheduler, _ = cluster
    spec = write_spec(tmp_path, methods=[linear(seconds=1000, log="fits")])
    process = start("cv", spec, "--scheduler", address, cwd=tmp_path)
    wait_for(lambda: list(tmp_path.glob("*/fits")) or process.poll() is not None)
    scheduler.kill()
    assert "is gone. Run the same command to resume" in finish(process, 2)
