import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from report.made_runs import figure, make_run, save, table4, table5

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
    save(figure(3, quick=True), Path("results/figure3"))
    sgpnn("report", "--figure", 1)
    sgpnn("report", "--figure", 3, "--out", "f.pdf")
    sgpnn("report", "--figure", 3, "--out", "f.svg")
    assert Path("figure1.png").read_bytes().startswith(b"\x89PNG")
    assert Path("f.pdf").read_bytes().startswith(b"%PDF")
    assert "Quick run" in Path("f.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "exactly one of"),
        ("mine --table 4", "exactly one of"),
        ("--table 3", "'3' is not one of"),
        ("--figure 1 --format csv", "--format csv is for tables"),
        ("--figure 1 --out f.jpg", "must end in .png"),
        ("mine --out f.pdf", "Only a figure"),
        ("mine --out results", "is a directory"),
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
