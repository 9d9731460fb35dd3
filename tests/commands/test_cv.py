import errno
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock
from generated import write_csv
from specs import linear, write_spec

from sgpnn_cli.experiment.results import load_run

OUT = Path("results/s")
PNN = {"name": "pnn", "params": {"epochs": 5}, "search": {"boundary": [1, 10], "learning_rate": [1e-7, 0.05]}}


@pytest.fixture
def cv(sgpnn, tmp_path):
    def run(*options, status=0, **spec):
        return sgpnn("cv", write_spec(tmp_path, **spec), "--jobs", 1, *options, status=status)

    return run


def scores(folder=OUT):
    return (folder / "scores.csv").read_bytes()


def test_a_search_chooses_one_parameter_after_the_other(cv):
    result = cv(methods=[PNN])
    run = load_run(OUT)
    assert ",".join(run.scores) == "dataset,subgroup,method,repeat,fold,n_train,n_test,n_scored,tau,rho"
    assert run.scores[["method", "n_train", "n_test"]].drop_duplicates().to_numpy().tolist() == [
        ["constant", 120, 30],
        ["pnn", 120, 30],
    ]
    assert set(run.search.query("parameter == 'learning_rate' and chosen")["value"]) == {"0.05"}
    assert "34 jobs computed" in result.stderr  # per repeat: 3 distinct settings × 5 folds, the refit, the constant
    assert result.stdout == (OUT / "summary.md").read_text()
    assert run.record["complete"]


def test_test_rows_do_not_touch_the_search(cv, tmp_path):
    from generated import dataset

    from sgpnn_cli.training.splits import Split

    entry, evaluation = {"name": "d", "file": write_csv(tmp_path / "d.csv").name, "ranks": "L*"}, {"repeats": 1}
    cv(datasets=[entry], methods=[PNN], evaluation=evaluation)
    before, table = load_run(OUT), pd.read_csv("d.csv")
    test = Split(0, 0, test_size=0.2).rows(dataset())[1]
    table.iloc[test, :3] *= -1000
    table.to_csv("d.csv", index=False)
    cv(datasets=[entry], methods=[PNN], evaluation=evaluation)
    pd.testing.assert_frame_equal(load_run(OUT).search, before.search)
    assert not load_run(OUT).scores.equals(before.scores)


def test_a_rerun_computes_only_what_is_missing(cv):
    cv(datasets=["iris", "wine"], methods=[linear()])
    first = scores()
    assert "0 jobs computed" in cv(datasets=["wine", "iris"], methods=[linear(), "constant"]).stderr
    assert scores() == first
    assert "4 jobs computed, 8 reused" in cv(datasets=["iris", "wine"], methods=[linear(), "iblr"]).stderr
    assert "4 jobs computed, 4 reused" in cv(datasets=["iris", "wine"], methods=[linear(alpha=1e3)]).stderr
    next((OUT / "jobs").glob("*.json")).write_text("")
    cv(datasets=["iris", "wine"], methods=[linear()])
    assert scores() == first


def test_only_keeps_other_datasets_unless_their_data_changed(cv, tmp_path):
    datasets = ["iris", {"name": "d", "file": write_csv(tmp_path / "d.csv").name, "ranks": "L*"}]
    cv("--only", "d", datasets=datasets)
    assert not load_run(OUT).record["complete"]
    assert "moved" not in cv("--only", "iris", datasets=datasets).stderr
    assert set(load_run(OUT).scores["dataset"]) == {"iris", "d"}
    both = scores()
    write_csv(tmp_path / "d.csv", seed=1)
    assert f"moved to {OUT / 'previous-1'}" in cv("--only", "iris", datasets=datasets).stderr
    assert set(load_run(OUT).scores["dataset"]) == {"iris"}
    assert scores(OUT / "previous-1") == both
    assert "Did you mean 'iris'" in cv("--only", "irs", datasets=datasets, status=2).stderr


def test_another_seed_moves_the_tables_aside(cv):
    cv()
    first = scores()
    assert "previous-1" in cv("--seed", 1).stderr
    assert scores(OUT / "previous-1") == first != scores()


def test_quick_runs_are_marked_and_kept_apart(cv):
    assert "Quick run" in cv("--quick", methods=["pnn"]).stdout
    assert set(load_run(Path("results/s-quick")).scores["repeat"]) == {0}
    assert not OUT.exists()


def test_conjoint_sources_are_split_like_the_sources_alone(cv, tmp_path):
    own = {"name": "d", "file": write_csv(tmp_path / "d.csv").name, "ranks": "L*"}
    methods = [{"name": name, "params": {"epochs": 5}} for name in ("pnn", "sgpnn")]
    cv(datasets=["iris", own, {"name": "mixed", "conjoint": ["iris", "d"]}], methods=methods)
    table = load_run(OUT).scores
    alone, within = (
        table.query(f"method == 'pnn' and {where}")["tau"].tolist()
        for where in ("dataset == 'iris'", "subgroup == 'iris'")
    )
    assert alone == within
    assert table.query("dataset == 'mixed' and method == 'sgpnn'")["n_scored"].tolist() == [12, 12, 30, 30]


@pytest.mark.parametrize(("fault", "cause"), [("raise", "RuntimeError: it broke"), ("nan", "diverged")])
def test_a_failure_is_recorded_and_tried_again(cv, fault, cause):
    methods = [linear("bad", fault=fault), linear()]
    assert cause in cv(methods=methods, status=1).stderr
    run = load_run(OUT)
    assert set(run.scores["method"]) == {"constant", "linear"}
    assert run.failures["cause"].str.contains(cause).tolist() == [True, True]
    assert "2 jobs computed, 4 reused" in cv(methods=methods, status=1).stderr


def test_only_keeps_the_cause_of_another_datasets_failure(cv):
    spec = {"datasets": ["iris", "wine"], "methods": [linear(fault="raise")], "status": 1}
    cv(**spec)
    cv("--only", "iris", **spec)
    assert load_run(OUT).failures["cause"].str.contains("it broke").tolist() == [True] * 4


def test_fail_fast_stops_at_the_first_failure(cv):
    cv("--fail-fast", methods=[linear(fault="raise", log="fits")], status=1)
    assert len(Path("fits").read_text().split()) == 1
    assert not load_run(OUT).record["complete"]


def test_a_second_run_in_the_same_folder_is_refused(cv):
    (OUT / "jobs").mkdir(parents=True)
    with FileLock(OUT / "jobs" / ".lock"):
        assert "Another run is writing" in cv(status=2).stderr


def test_a_full_disk_is_one_message_and_the_run_resumes(cv, monkeypatch):
    def full(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        assert "No space left on device" in cv(status=2).stderr
    assert not list(OUT.rglob("*.json"))
    cv()


def test_a_data_file_is_never_overwritten(cv, tmp_path):
    before = write_csv(tmp_path / "scores.csv").read_bytes()
    assert (
        "is an input"
        in cv("--out", ".", datasets=[{"name": "d", "file": "scores.csv", "ranks": "L*"}], status=2).stderr
    )
    assert (tmp_path / "scores.csv").read_bytes() == before


def test_names_stay_text(cv, tmp_path):
    cv(name="../up", datasets=[{"name": "=1+1", "source": "iris"}, {"name": "NA", "source": "wine"}])
    [folder] = (tmp_path / "results").iterdir()
    assert b"\n'=1+1," in scores(folder)
    assert set(load_run(folder).scores["dataset"]) == {"=1+1", "NA"}


def test_a_file_needs_no_spec_and_the_saved_one_repeats_the_run(sgpnn, tmp_path):
    write_csv(tmp_path / "d.csv", rows=12)
    sgpnn("compare", "d.csv", "--scores", "L*", "--model", "iblr", "--folds", "loo", "-j", 1)
    run = load_run(Path("results/d"))
    assert (set(run.scores["n_test"]), len(run.scores)) == ({1}, 24)
    assert run.scores["regret"].notna().all()
    shutil.rmtree("results/d/jobs")
    first = scores(Path("results/d"))
    command = json.loads(Path("results/d/run.json").read_text())["command"].split()
    assert "moved" not in sgpnn(*command[1:], "-j", 1).stderr
    assert scores(Path("results/d")) == first


def test_missing_rates_become_datasets(cv):
    cv(methods=["iblr"], missing=[0, 0.9])
    means = load_run(OUT).scores.query("method == 'iblr'").groupby("dataset")["tau"].mean()
    assert means["iris@90%"] < means["iris"] - 0.1


def test_json_has_the_means_and_a_missed_bound_exits_with_3(cv):
    result = cv("--json", "--fail-under", "tau=0.999", "--fail-over", "constant:rho=0.9", methods=["iblr"], status=3)
    summary, means = json.loads(result.stdout)["summary"], load_run(OUT).scores.groupby("method")["tau"].mean()
    assert [list(entry) for entry in summary] == [["dataset", "subgroup", "method", "tau", "rho"]] * 2
    assert {entry["method"]: entry["tau"] for entry in summary} == pytest.approx(means.to_dict())
    verdicts = [(bound["bound"], bound["method"], bound["held"]) for bound in json.loads(result.stdout)["bounds"]]
    assert verdicts == [("--fail-under tau=0.999", "iblr", False), ("--fail-over constant:rho=0.9", "constant", True)]
    assert result.stderr.count("Missed") == 1 and "Missed --fail-under tau=0.999: iblr" in result.stderr
    cv("--fail-under", "iblr:tau=0.5", methods=["iblr"])


def test_a_bound_that_matches_nothing_is_refused_before_any_fit(cv):
    assert "Did you mean 'linear'" in cv("--fail-under", "liner:tau=0", methods=[linear(log="fits")], status=2).stderr
    assert not Path("fits").exists()


def test_a_failed_method_does_not_pass_its_bound(cv):
    assert "it broke" in cv("--fail-under", "tau=0", methods=[linear(fault="raise")], status=1).stderr


def test_a_file_that_cannot_be_replaced_leaves_the_folder_as_it_was(cv, monkeypatch):
    def files():
        return {path.name: path.is_file() and path.read_bytes() for path in OUT.iterdir()}

    def replace(path, target):
        if OUT / "summary.csv" in (path, target):  # as on Windows, where Excel has it open
            raise PermissionError(errno.EACCES, "Permission denied")
        return real_replace(path, target)

    cv()
    before, real_replace = files(), Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        assert "summary.csv cannot be replaced. If it is open in Excel" in cv("--seed", 1, status=2).stderr
    assert files() == before
    assert "0 jobs computed" in cv("--seed", 1).stderr


def test_the_plan_says_that_few_datasets_allow_no_test_across_them(sgpnn):
    options = ("--model", "constant", "--folds", 2, "--repeats", 1, "-j", 1)
    assert "needs 6 independent ones, and this run has 2" in sgpnn("compare", "iris", "wine", *options).stderr
    assert "independent" not in sgpnn("compare", "iris", *options).stderr


def test_set_reaches_each_method_that_has_the_parameter_and_the_saved_spec(sgpnn):
    methods = ("--model", "iblr", "--model", "mlp-lr", "--folds", 2, "--repeats", 1, "-j", 1)
    sgpnn("cv", "plr-iris", *methods, "--set", "ties=true", "--set", "epochs=5", "--out", "out")
    record = load_run(Path("out")).record
    params = {method["name"]: method["params"] for method in record["spec"]["methods"]}
    assert params == {"constant": {"ties": True}, "iblr": {"ties": True}, "mlp-lr": {"epochs": 5}}
    assert record["metrics"][0] == "tau_x"
    assert "0 jobs computed" in sgpnn("cv", "out/spec.yaml", "-j", 1, "--out", "out").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("iris --set tie=true", "none of the methods has a parameter 'tie'. Did you mean 'ties'"),
        ("iris --model lrf --set trees=0", "for lrf: trees=0 is not valid"),
        ("iris --model boostlr --set ties=true", "none of the methods has a parameter 'ties'"),
        ("iris --set ties", "KEY=VALUE"),
        ("quickstart --set ties=true", "A spec has its own"),
    ],
)
def test_a_mistake_in_set_is_refused_before_any_fit(sgpnn, arguments, message):
    assert message in sgpnn("compare", *arguments.split(), status=2).stderr
    assert not Path("results").exists()


@pytest.mark.parametrize(("metric", "of_constant"), [("tau", None), ("paper_rho", {"coding": "paper"})])
def test_the_constant_takes_the_papers_coding_only_where_paper_rho_judges(sgpnn, metric, of_constant):
    settings = ("--set", "coding=paper", "--set", "epochs=2", "--metric", metric)
    sgpnn("cv", "wine", "--model", "pnn", *settings, "--repeats", 1, "-j", 1, "--out", "out")
    constant, pnn = load_run(Path("out")).record["spec"]["methods"]
    assert (constant.get("params"), pnn["params"]["coding"]) == (of_constant, "paper")


def test_a_run_of_table4_ends_with_the_papers_rows_and_the_command_for_the_report(sgpnn):
    result = sgpnn("cv", "table4", "--quick", "--only", "iris-wine", "--only", "iris-wine-leaking", "-j", 1)
    [row] = [line.split() for line in result.stdout.splitlines() if line.startswith("| iris-wine / wine")]
    assert {"0.901", "0.804"} < set(row) and row[-2].endswith("†")
    assert "no estimate of accuracy, gives" in result.stdout
    command = result.stdout.splitlines()[-1].split()
    assert "By the paper's own protocol" in sgpnn(*command[1:]).stdout


def test_a_list_of_known_labels_makes_a_curve_that_the_saved_spec_repeats(sgpnn):
    sgpnn("cv", "glass", "--model", "constant", "--known", "0,2", "--known", 3, "-j", 1, "--out", "out")
    datasets = load_run(Path("out")).record["datasets"]
    assert {name: facts["known"] for name, facts in datasets.items()} == {f"glass@known={n}": n for n in (0, 2, 3)}
    assert "0 jobs computed" in sgpnn("cv", "out/spec.yaml", "-j", 1, "--out", "out").stderr


@pytest.mark.parametrize("name", ["survey.zsav", "survey.xlsb"])
def test_a_data_file_is_not_taken_for_a_spec(sgpnn, name):
    Path(name).write_text("datasets: [iris]\nmethods: [constant]")
    assert "spec" not in sgpnn("compare", name, status=2).stderr
