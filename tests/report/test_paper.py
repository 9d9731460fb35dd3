from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from report.made_runs import BENCHMARKS, dataset, figure, make_run, table4, table5

from sgpnn_cli.errors import InputError
from sgpnn_cli.experiment.spec import load_spec
from sgpnn_cli.files import shipped
from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.document import NOT_RUN, ReportTable
from sgpnn_cli.report.figures.canvas import image
from sgpnn_cli.report.figures.methods import critical_difference
from sgpnn_cli.report.formats.markdown import render
from sgpnn_cli.report.paper import figures
from sgpnn_cli.report.paper import table2 as paper2
from sgpnn_cli.report.paper import table3 as paper3
from sgpnn_cli.report.paper import table4 as paper4
from sgpnn_cli.report.paper import table5 as paper5
from sgpnn_cli.report.paper.curves import learning_curves
from sgpnn_cli.report.paper.printed import printed
from sgpnn_cli.report.paper.toy import toy
from sgpnn_cli.report.targets import targets_of


def first_table(document):
    table = next(block for block in document.blocks if isinstance(block, ReportTable))
    return {row[0].text: [cell.text + cell.mark for cell in row[1:]] for row in table.rows}


def drawn(draw, *arguments):
    draw(*arguments, canvas := Figure())
    return canvas


def test_table2_has_every_row_measured_or_not():
    rows = first_table(paper2.document(table4(without=["sushi"])))
    assert len(rows) == 10
    assert rows["sushi"][:2] == ["4825", "not run"]
    assert rows["emotions"] == ["392", "150", "72", "4", "3", "3", "4, 2", "3, 1, 3"]


def test_table4_puts_each_figure_in_its_column():
    means = {"constant": 0.1, "pnn": 0.2, "sgpnn": 0.3, "sgpnn-plus": 0.4}
    document = paper4.document(table4(score=lambda d, g, m, s: 0.99 if "leaking" in d else means[m]))
    rows = first_table(document)
    assert len(rows) == 18 + 4 + 2
    assert rows["iris-wine-stock / wine"] == ["30", "0.901", "0.856", "0.100", "0.200", "0.300", "0.400", "0.990†"]
    assert rows["sushi / ranking-3"][1:3] == ["", "0.92"]
    assert set(document.data.loc[document.data["tau"] == 0.99, "leaks"]) == {1}
    assert "emotions / relation" in render(document)


def test_table3_counts_the_songs_that_fit_each_rule():
    document, songs = paper3.document(), pd.read_csv(shipped("data/emotions.csv.xz")).astype(bool)
    amazed, angry = songs["amazed-surprised"], songs["angry-aggressive"]
    assert first_table(document)["2"][:7] == ["1", "1–3", "1–3", "∼", "1–3", "1", str((amazed & angry).sum())]
    assert document.data.loc[[0, 3], "songs"].tolist() == [amazed.sum(), (~amazed).sum()]
    assert (document.data[["positive", "neither", "negative"]].sum(axis=1) == document.data["songs"]).all()


def test_table4_leads_with_the_comparable_rows():
    document = paper4.document(table4(score=lambda d, g, m, s: 0.1 if d.startswith("restaurants") else 0.8))
    paper, tau, _ = document.blocks[0].texts
    assert paper == "Over the 14 comparable rows, the paper's figures average 0.818 for pnn, 0.859 for sgpnn."
    assert tau.endswith("averages 0.800 for constant, 0.800 for pnn, 0.800 for sgpnn, 0.800 for sgpnn-plus.")
    assert next(iter(first_table(document))) == "german / 2005"
    assert first_table(document)["Average, comparable rows"][1:4] == ["0.818", "0.859", "0.800"]


def test_table4_keeps_the_rows_with_few_test_rows_out_of_every_average():
    run = table4(score=lambda d, g, m, s: 0.9 if g in ("ranking-2", "ranking-3", "food", "service") else s / 10)
    document = paper4.document(run)
    *_, average, as_printed = document.parts()["table4-tau"].rows
    assert {(cell.text, cell.detail) for cell in average[4:8]} == {("0.200", "± 0.158")}
    assert [cell.text for cell in as_printed[2:4]] == ["0.82", "0.865"]
    assert set(document.data.loc[document.data["dataset"].str.startswith("Average"), "tau"]) == {0.2}
    assert "no strict order can pass 0.83" in render(document)


def test_table4_marks_the_papers_protocol_and_takes_it_from_the_papers_split():
    def score(name, group, method, split):
        return {"sgpnn-paper": 0.7, "constant-paper": 0.5}.get(method, 0.1) + 0.14 * ("leaking" in name)

    assert paper4.document(table4()).parts()["paper-protocol"].rows[0][2:] == [NOT_RUN] * 2
    run = table4(more=["sgpnn-paper", "constant-paper"], metrics=["tau", "paper_rho"], score=score)
    table = paper4.document(run).parts()["paper-protocol"]
    rows = {row[0].text: [cell.text + cell.mark for cell in row[1:]] for row in table.rows}
    assert rows["sushi / ranking-3"] == ["0.92", "0.700†", "0.500†"]
    assert rows["iris-wine / wine"] == ["0.804", "0.840†", "0.640†"]
    assert rows["Average, comparable rows"] == ["0.859", "0.790†", "0.590†"]  # 9 of the 14 rows are products


def test_table4_shows_the_printed_hyperparameters_or_says_that_the_run_lacks_them():
    assert paper4.document(table4()).parts()["printed-settings"].rows[0][2] == NOT_RUN
    means = {"constant": 0.1, "pnn": 0.2, "sgpnn": 0.3, "pnn-printed": 0.4, "sgpnn-printed": 0.5}
    run = table4(more=["pnn-printed", "sgpnn-printed"], score=lambda d, g, m, s: means.get(m, 0))
    rows = {row[0].text: row[1:] for row in paper4.document(run).parts()["printed-settings"].rows}
    assert [cell.text for cell in rows["german / 2009"]] == ["0.762", "0.400", "0.200", "0.821", "0.500", "0.300"]


def test_the_spec_has_the_hyperparameters_that_table4_prints():
    spec = load_spec(shipped("experiments/table4.yaml"))
    for entry in printed("table4")["datasets"]:
        rates = [float(group["rate"]) for group in entry["subgroups"].values()]
        sizes = {"boundary": int(entry["scale"].partition(":")[2]), "hidden": int(entry["hidden"]), "epochs": 5000}
        for name in entry["ours"]:
            params = {method.name: method.params for method in spec.methods_for(name)}
            assert params["pnn-printed"] == sizes | {"learning_rate": rates[0]}
            assert params["sgpnn-printed"] == sizes | {"learning_rate": rates if len(set(rates)) > 1 else rates[0]}
            on_papers_split = {method.name: method.params for method in spec.methods_for(entry.get("leaking", name))}
            assert on_papers_split["sgpnn-paper"] == params["sgpnn-printed"] | {"coding": "paper"}


def test_table4_says_what_its_average_leaves_out():
    document = paper4.document(table4(without=["sushi"], fails=lambda d, m, s: (d, m, s) == ("german", "pnn", 0)))
    rows = first_table(document)
    assert rows["sushi / ranking-1"][1:4] == ["0.741", "0.851", "not run"]
    assert rows["Average, comparable rows"][4].endswith("‡")
    assert "also leaves out sushi / ranking-1, for" in render(document)


def test_four_of_table5s_printed_averages_are_wrong():
    expected = {"clustering": 0.7593, "iblr": 0.9473, "mlp-lr": 0.867, "lrf": 0.908}
    assert paper5.wrong_averages() == pytest.approx(expected, abs=1e-4)


def test_table5_takes_sgpnn_from_the_conjoint_set_and_averages_no_gap():
    subgroups = {"iris": 0.1, "wine": 0.2, "stock": 0.6}
    run = table5(score=lambda d, g, m, s: subgroups.get(g, 0.5), fails=lambda d, m, s: (d, m) == ("wine", "lrf"))
    run.scores["rho"] += 0.05
    rows = first_table(paper5.document(run))
    assert rows["sgpnn"][0::3] == ["0.921", "0.865", "0.956", "0.914"]
    assert rows["sgpnn"][1::3] == ["0.100", "0.200", "0.600", "0.300"]
    assert rows["sgpnn"][2::3] == ["0.150", "0.250", "0.650", "0.350"]
    assert rows["lrf"][3:] == ["0.882", "failed", "failed", "0.895", "0.500", "0.550", "0.730§", "", ""]
    assert rows["constant"][1] == "0.500"


def test_table5_opens_with_the_order_of_the_papers_methods():
    means = {"extra-trees": 0.9, "lrf": 0.8, "sgpnn": 0.7, "pnn": 0.6, "iblr": 0.5, "clustering": 0.4, "mlp-lr": 0.3}
    _, order, best = paper5.document(table5(score=lambda d, g, m, s: means.get(m, 0))).blocks[0].texts
    assert order.endswith(": lrf 0.800, sgpnn 0.700, pnn 0.600, iblr 0.500, clustering 0.400, mlp-lr 0.300.")
    assert best.endswith(": extra-trees 0.900, lrf 0.800, sgpnn 0.700.")


def test_table5_keeps_the_papers_rows_that_a_run_lacks():
    others = dict.fromkeys(["wine", "stock", "iris-wine-stock"], "--only left it out")
    rows = first_table(paper5.document(make_run(["iris"], ["constant", "pnn", "sgpnn"], absent=others)))
    assert rows["iblr (DT)"][:2] == ["0.966", "not run"]


@pytest.mark.parametrize("table", [2, 4, 5])
@pytest.mark.parametrize("other", ["quickstart", "kebi", "joint"])
def test_a_table_refuses_another_specs_run(sgpnn, table, other):
    result = sgpnn("report", "--table", table, "--results", shipped(f"results/reference/{other}"), status=2)
    assert f"The run '{other}' cannot fill Table {table}: its spec lacks" in result.stderr


@pytest.mark.parametrize("number", [2, 3, 4, 9])
def test_a_figure_refuses_another_specs_run(number):
    with pytest.raises(InputError, match=f"cannot fill Figure {number}"):
        drawn(getattr(figures, f"figure{number}"), table5())


@pytest.mark.parametrize("number", [2, 3, 4, 9])
def test_a_figure_of_failed_fits_is_still_drawn(number):
    assert drawn(getattr(figures, f"figure{number}"), figure(number, fails=lambda *_: True)).axes


def test_a_fit_that_stopped_at_rho_1_stays_in_the_mean():
    run = make_run(["iris"], ["constant", "a", "b"])
    points = [
        ("a", 0, 0, 0.0),
        ("a", 0, 7, 1.0),
        ("a", 1, 0, 0.0),
        ("a", 1, 10, 0.5),
        ("b", 0, 0, 0.0),
        ("b", 0, 3, 1.0),
    ]
    curves = pd.DataFrame(points, columns=["method", "repeat", "epoch", "rho"])
    run = replace(run, curves=curves.assign(dataset="iris", subgroup="ranking", fold=0))
    means = {method: learning_curves(run, targets_of(run)[0], method).mean(axis=1).to_dict() for method in "ab"}
    assert means == {"a": {0: 0, 7: pytest.approx(0.675), 10: 0.75}, "b": {0: 0, 3: 1, 10: 1}}


def test_figure1_has_a_step_at_each_rank():
    for axes, edges in zip(drawn(figures.figure1).axes, (3, 5), strict=True):
        assert set(axes.lines[0].get_ydata().round()) == set(range(edges + 1))


def test_figure2_has_a_row_for_each_missing_rate():
    panels = drawn(figures.figure2, figure(2)).axes
    assert [axes.get_title() for axes in panels[::3]] == [
        "iris, complete training data",
        "iris, 60% of training labels missing",
    ]
    assert [len(axes.lines) for axes in panels] == [5] * 6


def test_figure3_shows_the_quoted_points():
    points = [
        line.get_xydata().tolist()
        for line in drawn(figures.figure3, figure(3, fails=lambda *_: True)).axes[1].lines[2:]
    ]
    assert points == [[[200, 0.3579]], [[1600, 0.7876]], [[30, 0.4975]], [[700, 0.8147]]]


def test_figure3_gives_a_verdict_for_the_same_settings_and_one_for_the_tuned():
    def score(name, group, method, split):
        return 0.5 + 0.1 * (method == ("sigmoid" if name == "stock" or split == 0 else "stairstep"))

    settings = [dataset(name, source="stock") for name in ("slow", "quick")]
    run = make_run(["stock", *settings], ["constant", "stairstep", "sigmoid"], score=score)
    same, tuned = (axes.get_title().split("\n") for axes in drawn(figures.figure3, run).axes[:2])
    assert same == [
        "The same settings, as in the paper",
        "the stairstep leads in 8 of 10 fits at epoch 30, and 8 at 1,000",
    ]
    assert tuned == ["Each with its own search", "the stairstep leads in 0 of 5 fits at epoch 30, and 0 at 1,000"]


def test_no_legend_covers_a_curve():
    figures.figure2(figure(2), canvas := Figure(layout="constrained"))
    canvas.draw_without_rendering()
    legends = [axes.get_legend().get_window_extent() for axes in canvas.axes]
    assert not any(axes.bbox.count_overlaps(legends) for axes in canvas.axes)


def test_one_stuck_fit_is_drawn_and_moves_no_line():
    run = figure(2, score=lambda d, g, m, s: 0.0 if s == 0 else 0.9)
    axes = drawn(figures.figure2, run).axes[0]
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(0.9, abs=0.01)
    assert sorted(round(line[-1, 1], 1) for line in axes.collections[0].get_segments()) == [0, 0.9, 0.9, 0.9, 0.9]
    assert axes.get_legend().texts[0].get_text() == "stairstep: 0.893 (0.00 to 0.89)"  # the test rho is 0.9


def test_figure3_has_the_papers_four_panels():
    panels = drawn(figures.figure3, figure(3)).axes[2:]
    assert [axes.get_title().split("\n")[0] for axes in panels] == [
        "(a) sigmoid, epoch 200",
        "(b) sigmoid, epoch 1,600",
        "(c) stairstep, epoch 30",
        "(d) stairstep, epoch 700",
    ]
    assert [len(axes.patches) for axes in panels] == [100] * 4


def test_the_toy_figure_fits_what_the_run_has_and_says_what_it_lacks():
    run = make_run(
        [dataset("toy", ordinal=["ranking"])], ["constant", "nclor-ft"], metrics=["mae"], score=lambda *_: 0.2
    )
    axes = drawn(toy, replace(run, search=run.search[:0])).axes
    assert axes[0].get_title() == "Regression network\nnot measured"
    assert axes[1].get_title() == "NCLOR-FT\ntest MAE 0.200 ± 0.000"
    projection, level = axes[4].collections[0].get_offsets().T
    assert np.corrcoef(projection, level)[0, 1] > 0.8
    assert len(axes[4].lines) == 4


def test_figure4_averages_only_datasets_that_have_every_depth():
    run = figure(
        4, score=lambda d, g, m, s: 0.9 if d == "iris" else 0.5, fails=lambda d, m, s: (d, m) == ("iris", "layers-4")
    )
    canvas = drawn(figures.figure4, run)
    assert canvas.axes[0].lines[0].get_ydata().tolist() == [0.5] * 4
    assert "The mean leaves out iris." in " ".join(canvas.texts[-1].get_text().split())


def test_figure9_names_an_absent_dataset():
    run = make_run([dataset("iris-wine", ["iris", "wine"])], ["joint", "separate"], absent={"german": "No file."})
    assert [axes.get_title() for axes in drawn(figures.figure9, run).axes] == ["iris-wine / iris", "iris-wine / wine"]
    assert figures.document("9", run).warnings == ["Incomplete run: no results for german."]


def test_the_critical_difference_diagram_joins_only_methods_that_do_not_differ():
    def score(name, group, method, split):
        return {"constant": 0.1, "a": 0.5, "b": 0.5 + (-1) ** BENCHMARKS.index(name) / 10}[method]

    (comparison,) = Analysis(make_run(BENCHMARKS, ["constant", "a", "b"], score=score)).across
    (bar,) = drawn(critical_difference, comparison).axes[0].lines[3:]
    assert bar.get_xdata() == pytest.approx([1.5, 1.5], abs=0.05)


def test_an_image_is_the_same_each_time():
    draw = partial(figures.figure9, figure(9))
    assert image(draw, "svg") == image(draw, "svg")
