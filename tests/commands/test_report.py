import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from report.made_runs import BENCHMARKS, figure, make_run, save, table4, table5

from sgpnn_cli.report import locate


@pytest.fixture
def reference(tmp_path, monkeypatch):
    """A folder that stands for the shipped reference runs."""
    shipped = tmp_path / "shipped"
    (shipped / "experiments").mkdir(parents=True)
    (shipped / "experiments/table5.yaml").touch()
    monkeypatch.setattr(locate, "shipped", lambda relative: shipped / relative)
    return shipped / "results/reference"


@pytest.fixture
def mine(tmp_path):
    return save(make_run(["iris"], ["constant"], name="mine"), tmp_path / "results/mine")


def test_the_users_run_comes_before_the_reference(sgpnn, reference):
    save(table4(score=lambda *_: 0.111), reference / "table4")
    save(table4(score=lambda *_: 0.333, quick=True), Path("results/table4-quick"))
    result = sgpnn("report", "--table", 4)
    assert "0.111" in result.stdout
    assert "reference run" in result.stderr
    assert "--results results/table4-quick" in result.stderr
    assert "0.111" in sgpnn("report", "table4").stdout
    save(table4(score=lambda *_: 0.222), Path("results/table4"))
    result = sgpnn("report", "--table", 4)
    assert "0.222" in result.stdout
    assert result.stderr == "Using the run in results/table4.\n"
    assert "Quick run" in sgpnn("report", "--table", 2, "--results", "results/table4-quick").stdout


def test_with_results_the_reference_is_never_used(sgpnn, reference):
    save(table5(), reference / "table5")
    Path("empty").mkdir()
    for choice in (["--table", 5], ["table5"]):
        result = sgpnn("report", *choice, "--results", "empty", "--format", "csv", status=2)
        assert "holds no finished run" in result.stderr
        assert result.stdout == ""


def test_every_format_says_that_it_shows_the_reference_run(sgpnn, reference):
    folder = save(make_run(["iris"], ["constant", "a"], metrics=["tau"]), reference / "small")
    for arguments in (["--format", "md"], ["--format", "latex"], ["--format", "html"], ["--part", "ranks"]):
        assert "Reference run" in sgpnn("report", "small", *arguments).stdout
    for name in ("small", folder):
        assert set(pd.read_csv(io.StringIO(sgpnn("report", name, "--format", "csv").stdout))["run"]) == {"reference"}
    sgpnn("report", "small", "--out", "f.svg")
    assert "Reference run" in Path("f.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("results", ["elsewhere", "elsewhere/table5"])
def test_results_is_a_folder_of_runs_or_one_run(sgpnn, results):
    save(table5(score=lambda *_: 0.25), Path("elsewhere/table5"))
    table = pd.read_csv(io.StringIO(sgpnn("report", "--table", 5, "--results", results, "--format", "csv").stdout))
    row = table.set_index(["dataset", "method"]).loc["stock", "sgpnn"]
    assert row[["printed", "tau", "run"]].tolist() == [0.956, 0.25, "complete"]


@pytest.mark.parametrize(
    ("out", "start"), [("a.md", "# Results"), ("a.csv", "dataset,"), ("a.tex", "\\document"), ("b/a.HTML", "<!doctype")]
)
def test_the_format_follows_the_ending_of_out(sgpnn, mine, out, start):
    assert sgpnn("report", mine, "--out", out).stdout == ""
    assert Path(out).read_text(encoding="utf-8").startswith(start)


def test_figures_are_written_in_each_format_and_marked(sgpnn):
    save(figure(9, quick=True), Path("results/figure9"))
    sgpnn("report", "--figure", 1)
    sgpnn("report", "--figure", 9, "--out", "f.pdf")
    sgpnn("report", "--figure", 9, "--out", "f.svg")
    assert Path("figure1.png").read_bytes().startswith(b"\x89PNG")
    assert Path("f.pdf").read_bytes().startswith(b"%PDF")
    assert "Quick run" in Path("f.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "exactly one of"),
        ("mine --table 4", "exactly one of"),
        ("--table 6", "'6' is not one of"),
        ("--figure 1 --format csv", "--format csv is for tables"),
        ("--figure 1 --out f.jpg", "must end in .png"),
        ("mine --out f.pdf", "Only a figure"),
        ("mine --out results", "is a directory"),
        ("mine --part score", "Choose from: scores-tau"),
        ("mine --part scores-tau --out f.svg", "Its formats are: md, csv"),
        ("mine --format pdf", "needs --out or --export"),
        ("mine --format pdf --out a.html", "does not go with"),
        ("mine --export a --out b.md", "neither --out nor --part"),
        ("mine --against nobody", "no method 'nobody'"),
        ("--table 4 --against pnn", "goes with RUN-DIR"),
        ("mien", "Did you mean 'mine'?"),
        ("results", "There is no run 'results'"),
        ("results/none", "has no run.json"),
        ("other --results results/mine", "Give one of them"),
        ("--table 5", "Run: sgpnn compare table5"),
        ("--table 4 --results nowhere", "is not a folder"),
        ("--table 4 --results results/mine", "cannot fill Table 4"),
        ("mine --out results/mine/scores.csv", "is an input"),
        ("mine --out results/mine/summary.md", "a part of the run"),
    ],
)
def test_bad_usage_gets_one_message_and_changes_no_file(sgpnn, reference, mine, arguments, message):
    before = {path: path.read_bytes() for path in mine.iterdir()}
    assert message in sgpnn("report", *arguments.split(), status=2).stderr
    assert {path: path.read_bytes() for path in mine.iterdir()} == before


@pytest.mark.parametrize("victim", ["data.csv", "labels.csv", "prepared/data.csv", "specs/mine.yaml", "far/joined.csv"])
def test_no_input_of_the_run_is_overwritten(sgpnn, victim, tmp_path):
    run = make_run(["iris"], ["constant"], inputs=[str(tmp_path / "far/joined.csv")])
    datasets = [{"file": "../data.csv", "label_features": ["../labels.csv"]}, {"file": "../prepared"}]
    run.record.update(command="sgpnn compare specs/mine.yaml", spec={"datasets": datasets})
    for name in (victim, "specs/mine.yaml", "prepared/dataset.json"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("precious")
    save(run, Path("results/mine"))
    assert "is an input" in sgpnn("report", "mine", "--out", victim, status=2).stderr
    assert Path(victim).read_text() == "precious"
    for _ in range(2):
        sgpnn("report", "mine", "--out", "results/mine/report.md")


def test_export_overwrites_no_input_and_then_writes_nothing(sgpnn):
    run = make_run(["iris"], ["constant", "a"])
    run.record["spec"] = {"datasets": [{"file": "time.csv"}]}
    save(run, Path("results/mine"))
    Path("time.csv").write_text("precious")
    assert "is an input" in sgpnn("report", "mine", "--export", ".", status=2).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["results", "time.csv"]


def test_each_part_comes_as_a_file_of_its_own(sgpnn):
    save(make_run(BENCHMARKS[:8], ["constant", "a", "b"], metrics=["tau"]), Path("results/mine"))
    sgpnn("report", "mine", "--export", "paper")
    names = {path.name for path in Path("paper").iterdir()}
    assert {f"critical-difference.{kind}" for kind in ("pdf", "svg", "png")} < names
    assert {"p-values.csv", "ranks.tex", "ranks.csv", "scores-tau.tex", "score-against-time.pdf"} < names
    fragment = sgpnn("report", "mine", "--part", "ranks", "--format", "latex").stdout
    assert fragment == Path("paper/ranks.tex").read_text(encoding="utf-8")
    assert r"\caption{Mean ranks" in fragment and r"\label{tab:ranks}" in fragment and "document" not in fragment
    sgpnn("report", "mine", "--out", "first.pdf")
    assert Path("first.pdf").read_bytes() == Path("paper/critical-difference.pdf").read_bytes()
    tests = pd.read_csv(io.StringIO(sgpnn("report", "mine", "--part", "p-values", "--against", "a").stdout))
    assert len(tests) == 3 * 9
    assert set(tests.loc[tests["p_against"].notna(), "method"]) == {"a"}


@pytest.mark.parametrize("cut", [3, 40])
def test_a_cut_off_scores_file_is_marked_incomplete(sgpnn, mine, cut):
    (mine / "scores.csv").write_bytes((mine / "scores.csv").read_bytes()[:-cut])
    assert "Incomplete run: scores.csv lacks 1 planned row" in sgpnn("report", mine).stdout


@pytest.mark.parametrize("key", ["datasets", "methods", "quick", "command", "name"])
def test_a_damaged_record_is_refused(sgpnn, mine, key):
    record = json.loads((mine / "run.json").read_text())
    del record[key]
    (mine / "run.json").write_text(json.dumps(record))
    assert "are damaged" in sgpnn("report", mine, status=2).stderr


def test_text_in_place_of_a_score_is_refused(sgpnn, mine):
    pd.read_csv(mine / "scores.csv").assign(tau="high").to_csv(mine / "scores.csv", index=False)
    assert "are damaged" in sgpnn("report", mine, status=2).stderr


def test_help_imports_nothing_heavy():
    code = "import sys, sgpnn_cli.commands.report; print({'numpy', 'yaml', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
