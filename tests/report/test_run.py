import subprocess
import sys

import numpy as np
import pytest
import yaml
from report.made_runs import dataset, make_run, save, table4

from sgpnn_cli.datasets.catalogue import CATALOGUE
from sgpnn_cli.experiment.results import load_run
from sgpnn_cli.files import shipped
from sgpnn_cli.report.formats import csv, html, latex
from sgpnn_cli.report.output import content
from sgpnn_cli.report.run import run_document, run_markdown, summary_table

METHODS = ["constant", "a"]
ORDINAL = dataset("era", ordinal=["ranking"])


def test_the_summary_matches_a_plain_groupby():
    run = table4()
    summary = summary_table(run).set_index(["dataset", "subgroup", "method"])
    grouped = run.scores.groupby(["dataset", "subgroup", "method"], sort=False)
    for metric in ("tau", "accuracy"):
        assert summary[metric].to_dict() == pytest.approx(grouped[metric].mean().to_dict(), abs=1e-6, nan_ok=True)
        assert summary[f"{metric}_spread"].to_dict() == pytest.approx(
            grouped[metric].std().to_dict(), abs=1e-6, nan_ok=True
        )
    assert summary["leaks"].tolist() == ["leaking" in name for name, *_ in summary.index]


def test_a_split_with_nothing_to_score_is_neither_a_zero_nor_a_failure():
    run = make_run(["sushi"], METHODS, score=lambda d, g, m, s: (0.8, 5) if s < 2 and m == "a" else None)
    row = summary_table(run).iloc[1]
    assert row[["tau", "splits", "splits_scored", "rows_scored"]].tolist() == [0.8, 5, 2, 2]
    text = run_markdown(run, compare=False)
    assert "No test row had anything to score" in text
    assert "failed" not in text


def test_leave_one_out_pools_rows_and_gives_a_standard_error():
    values = [1.0, 0.0, 1.0, -1.0]
    options = {"evaluation": {"folds": "loo", "repeats": 3}}
    even = summary_table(make_run(["iris"], METHODS, score=lambda d, g, m, s: (values[s % 4], 1), **options)).iloc[0]
    assert even[["tau", "spread", "rows_scored"]].tolist() == [0.25, "se", 4]
    assert even["tau_spread"] == pytest.approx(np.std(values, ddof=1) / 2, abs=1e-6)
    uneven = make_run(["iris"], METHODS, score=lambda d, g, m, s: (values[s % 4], [3, 1, 0, 1][s % 4]), **options)
    assert summary_table(uneven)["tau"][0] == pytest.approx(0.4)


def test_failures_are_named_and_their_cells_marked():
    run = make_run(["iris", "wine"], METHODS, fails=lambda d, m, s: m == "a" and (d == "wine" or s == 0))
    text = run_markdown(run, compare=False)
    assert "Incomplete run: 6 failed splits" in text
    assert "a failed on iris (1 split), wine (5 splits): ValueError" in text
    assert [("‡" in line, "failed" in line) for line in text.splitlines() if "| a " in line] == [
        (True, False),
        (False, True),
    ]


def test_chosen_values_are_counted_and_survive_the_disk(tmp_path):
    run = make_run(["iris"], METHODS)
    text = run_markdown(run, compare=False)
    assert "10 (3), 2n (2)" in text
    assert run_markdown(load_run(save(run, tmp_path / "run")), compare=False) == text


def test_time_is_summed_over_the_models_of_a_split():
    text = run_markdown(make_run([dataset("german", ["2005", "2009"])], METHODS), compare=True)
    assert "| german  |    0.020 | 0.040 |" in text.partition("## Time")[2]


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (make_run([], METHODS, absent={"sushi": "No file."}), "sushi has no results: No file."),
        (make_run(["iris"], METHODS, fails=lambda *_: True), "10 failed splits"),
        (make_run(["iris"], ["constant"]), "iris"),
        (make_run(["iris"], METHODS, score=lambda *_: None), "anything to score"),
        (make_run([ORDINAL], METHODS, metrics=["tau", "mae"]), "mae"),
        (make_run([ORDINAL, "iris"], METHODS), "None of the spec's metrics applies to era"),
    ],
    ids=["empty", "all failed", "one method", "nothing scored", "ordinal", "no metric"],
)
def test_unusual_runs_in_every_format(run, expected, tmp_path):
    for form in (run, load_run(save(run, tmp_path / "run"))):
        for compare in (False, True):
            text = run_markdown(form, compare)
            assert expected in text
            assert "nan" not in text
    document = run_document(form)
    assert all(kind.render(document).count("\n") > 1 for kind in (csv, html, latex))


def test_a_run_is_printed_without_the_slow_imports():
    code = "import sys, sgpnn_cli.report.run; print({'matplotlib', 'scipy.stats', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def texts_of(table):
    return {row[0].text: [cell.text for cell in row[1:]] for row in table.rows}


def test_the_score_table_ends_with_means_and_ranks_over_sources():
    values = {"iris": (0.2, 0.4), "cold": (0.5, 0.1), "diau": (0.3, 0.1), "heat": (0.1, 0.1), "wine": (0.1, 0.7)}
    run = make_run(list(values), METHODS, score=lambda d, g, m, s: values[d][METHODS.index(m)])
    rows = texts_of(run_document(run).parts()["scores-rho"])
    assert rows["Mean"] == ["", "0.200", "0.400"]
    assert rows["Mean rank"] == ["", "1.67", "1.33"]


@pytest.mark.parametrize("methods", [METHODS, [*METHODS, *"bcdefg"]], ids=["across", "down"])
def test_published_figures_stand_beside_catalogue_sets_alone(methods):
    run = make_run(["wine", "cold", dataset("iris", family="file")], methods)
    table = run_document(run).parts()["scores-tau"]
    shown = [row[-1].text for row in table.rows] if methods == METHODS else texts_of(table)["Published"]
    assert shown == ["0.956", "", "", "", ""]
    assert table.data.dropna(subset="published")["dataset"].unique().tolist() == ["wine"]
    assert "Gkrinias" in table.notes[-1]


def test_each_published_figure_names_a_catalogue_set():
    entries = yaml.safe_load(shipped("data/published.yaml").read_bytes())
    assert {name.partition(" / ")[0] for entry in entries for name in entry["figures"]} <= set(CATALOGUE)


def test_fixed_parameters_and_cautions_go_wherever_the_scores_go():
    run = make_run([dataset("plr-iris", family="ties")], METHODS)
    run.record["spec"] = {"methods": [{"name": "a", "params": {"fast": True}}]}
    document = run_document(run)
    forms = [("md", None), ("csv", None), ("latex", "ranks"), ("csv", "scores-tau"), ("svg", "scores-by-split")]
    texts = [content(document, *form).decode() for form in forms] + [run_markdown(run, compare=False)]
    assert all("fast=true" in text and "nearly classification" in text for text in texts)


def test_rows_whose_labels_all_tie_count_in_regret():
    loo = {"folds": "loo", "repeats": 1}
    run = make_run(["iris"], ["constant"], metrics=["regret"], evaluation=loo)
    run.scores[["n_scored", "regret", "weight_with_ties"]] = [[1, 0.6, 1], [0, 0, 1], [0, 0, 1], [1, 0.2, 1]]
    assert summary_table(run)["regret"][0] == pytest.approx(0.2)
