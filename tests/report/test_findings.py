"""The opening of a report, the tests of one method against the rest, and the newer metrics and conditions."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from report.made_runs import BENCHMARKS, conjoint, dataset, make_run
from scipy import stats

from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.document import Findings, Picture
from sgpnn_cli.report.formats import html
from sgpnn_cli.report.run import run_document, run_markdown, summary_table

FIVE = ["constant", "a", "b", "c", "d"]


def opening(run, **options):
    return " ".join(run_document(run, **options).blocks[0].texts)


@pytest.mark.parametrize(
    ("count", "picture"), [(1, "scores-by-split"), (8, "scores-by-split"), (9, "critical-difference")]
)
def test_a_page_opens_with_the_answer_and_its_picture(count, picture):
    """Ten pairs of methods need nine sources before any test can succeed."""
    document = run_document(make_run(BENCHMARKS[:count], FIVE))
    assert [type(block) for block in document.blocks[:2]] == [Findings, Picture]
    assert document.blocks[1].name == picture
    assert ("critical-difference" in document.parts()) == (picture == "critical-difference")
    assert "d ranks first by tau" in document.blocks[0].texts[0]
    page = html.render(document)
    assert page.index("ranks first") < page.index("<img") < page.index("<table")


def test_the_tested_method_is_not_picked_for_its_scores():
    run = make_run(BENCHMARKS[:8], ["constant", "mine", "sgpnn-plus", "winner"])
    assert Analysis(run).subject == "sgpnn-plus"
    run.record["spec"] = {"methods": [{"name": "mine", "estimator": "my.Ranker"}]}
    assert "mine is significantly better than constant." in opening(run)
    assert "mine is significantly worse than winner, sgpnn-plus." in opening(run)
    assert "winner is significantly better than sgpnn-plus, mine, constant." in opening(run, against="winner")


def test_lower_is_better_turns_the_verdict_round():
    run = make_run(BENCHMARKS[:8], ["constant", "a"], metrics=["my_loss"], lower_is_better=["my_loss"])
    assert "constant ranks first by my_loss" in opening(run)
    assert "a is significantly worse than constant" in opening(run)
    assert "regret@3 (lower is better)" in run_markdown(make_run(["iris"], FIVE, metrics=["regret@3"]), compare=True)


def test_p_values_across_datasets_match_scipy_under_both_corrections():
    run = make_run(BENCHMARKS[:9], FIVE)
    means = run.scores.pivot_table(index="dataset", columns="method", values="tau")
    tests = Analysis(run).p_values().query("test == 'wilcoxon'").set_index(["method", "other"])
    p = stats.wilcoxon(means["d"], means["constant"]).pvalue
    assert tests.loc[("d", "constant"), ["p", "p_against", "p_all_pairs"]].tolist() == pytest.approx([p, 4 * p, 10 * p])
    assert tests.loc[("d", "constant"), "difference"] == pytest.approx((means["d"] - means["constant"]).mean())


def test_a_small_significant_difference_keeps_its_sign_and_a_digit():
    run = make_run(["iris"], ["constant", "a"], score=lambda d, g, m, s: 0.9 - (m == "a") * (0.0003 + s * 1e-6))
    assert "**-0.0003** (<0.001)" in run_markdown(run, compare=True)


def test_the_five_yeast_sets_are_one_source_also_in_a_run_that_stored_five():
    names = ["cold", "diau", "dtt", "heat", "spo", "iris"]
    assert "over 2 independent sources" in opening(make_run(names, FIVE))
    assert "over 6 independent sources" in opening(make_run([dataset(name, family="file") for name in names], FIVE))


def test_a_method_without_probabilities_has_no_brier_and_no_rank_by_it():
    run = make_run(["iris"], ["constant", "a", "b"], metrics=["brier", "tau"])
    run.scores.loc[run.scores["method"] == "a", "brier"] = np.nan
    text = run_markdown(run, compare=True)
    assert "n/a" in text and "this leaves out a." in text and "nan" not in text


def test_gap_closed_is_pooled_over_the_rows_of_all_folds():
    run = make_run(["iris"], ["constant"], metrics=["gap_closed"], score=lambda d, g, m, s: (0.0, 10 * (s + 1)))
    regret, yardstick, rows = np.array([1.0, 2, 0, 4, 1]), np.array([0.0, 8, 3, 5, 9]), run.scores["n_scored"]
    run = replace(run, scores=run.scores.assign(regret=regret, regret_best_label=yardstick))
    assert summary_table(run)["gap_closed"][0] == pytest.approx(1 - rows @ regret / (rows @ yardstick))


def test_methods_whose_shared_splits_have_no_gap_are_not_ranked_by_gap_closed():
    run = make_run([dataset("iris", methods={"constant": 5, "slow": 1})], ["constant", "slow"], metrics=["gap_closed"])
    gaps = (run.scores["repeat"] > 0) * 1.0
    text = run_markdown(replace(run, scores=run.scores.assign(regret=gaps / 2, regret_best_label=gaps)), compare=True)
    assert "There are no ranks" in text


def test_a_verdict_within_datasets_counts_the_tests_against_real_rivals():
    def score(name, group, method, split):
        return {"constant": 0, "a": 0.2 if name == "iris" else 0.5, "b": 0.5}[method] + (method == "a") * (
            split - 2
        ) / 99

    text = opening(make_run(["iris", "wine"], ["constant", "a", "b"], score=score))
    assert "it is significantly better in 1 of its 2 tests, and significantly worse in 0" in text


def test_leave_one_out_pools_by_weight():
    loo = {"folds": "loo", "repeats": 1}
    run = make_run(["iris"], ["constant"], score=lambda d, g, m, s: (float(s == 0), 1), evaluation=loo)
    assert summary_table(replace(run, scores=run.scores.assign(weight=[5, 1, 1, 1])))["tau"][0] == 5 / 8


def test_missing_rates_give_a_plot_and_fold_the_long_tables_away():
    rates = {"": 0, "@30%": 0.3, "@60%": 0.6}
    data = [dataset(name + end, missing=rate) for name in BENCHMARKS[:8] for end, rate in rates.items()]
    run = make_run(data, FIVE, metrics=["tau"], score=lambda d, g, m, s: 0.9 - rates[d[-4:] * ("@" in d)] * (m == "a"))
    document = run_document(run)
    assert document.blocks[1].name == "missing-rate"
    document.blocks[1].draw(figure := Figure())
    assert figure.axes[0].lines[0].get_xydata() == pytest.approx(np.array([[0, 0.9], [0.3, 0.6], [0.6, 0.3]]))
    assert len(run_markdown(run, compare=True).splitlines()) < 40
    assert len(document.parts()["scores-tau"].rows) == 24


def test_training_sizes_give_a_learning_curve_in_the_order_of_their_rows():
    sizes = {"iris@train=50%": (0.5, 60), "iris@train=20": (20, 20), "iris@train=100%": (1.0, 120)}
    data = [dataset(name, base="iris", train_size=size) for name, (size, _) in sizes.items()]
    run = make_run(data, ["constant", "a"], score=lambda d, g, m, s: sizes[d][1] / 200)
    run.scores["n_train"] = [sizes[name][1] for name in run.scores["dataset"]]
    run_document(run).parts()["learning-curve"].draw(figure := Figure())
    assert figure.axes[0].lines[0].get_xydata() == pytest.approx(np.array([[20, 0.1], [60, 0.3], [120, 0.6]]))
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["20", "50%", "100%"]


def test_known_answers_give_a_curve_that_starts_without_history():
    levels = {"camera@known=3": 3, "camera@known=0": 0, "camera@known=8": 8}
    data = [dataset(name, base="camera", known=known) for name, known in levels.items()]
    run = make_run(data, ["constant", "a"], score=lambda d, g, m, s: 0.1 + levels[d] / 10)
    run_document(run).parts()["history"].draw(figure := Figure())
    assert figure.axes[0].lines[0].get_xydata() == pytest.approx(np.array([[0, 0.1], [3, 0.4], [8, 0.9]]))
    assert "with 8 known answers per test id" in opening(run)


@pytest.mark.parametrize("count", [2, 5, 13])
def test_no_diagram_is_drawn_where_no_test_ran(count):
    data = [dataset(f"set-{i}", source=BENCHMARKS[i % 5]) for i in range(count)]
    parts = run_document(make_run(data, FIVE)).parts()
    assert "scores-by-split" in parts
    assert not any(name.startswith("critical-difference") for name in parts)


@pytest.mark.parametrize("compare", [False, True])
def test_picks_are_told_in_plain_words(compare):
    name, about = dataset("camera")
    about["subgroups"][0]["pick_one"] = True
    rates = {"constant": 0.25, "a": 0.47}
    run = make_run([(name, about)], list(rates), metrics=["top1"], score=lambda d, g, m, s: rates[m])
    text = opening(run, compare=compare)
    assert "a picks the chosen one in 47% of the test rows" in text and "does so in 25%" in text


def test_joint_training_is_judged_by_kind_of_data():
    scarce = dataset("few", ["ample", "rare"], scarce={"subgroup": "rare", "rows": 20})
    gains = {"ample": 0.0, "rare": 0.1, "iris": -0.1, "wine": -0.1}

    def score(name, group, method, split):
        return 0.5 + (gains[group] + (split - 2) / 1000) * (method == "joint")

    related, few, unrelated = (
        run_document(make_run([scarce, conjoint("iris-wine")], ["joint", "separate"], score=score)).blocks[0].texts
    )
    assert "+0.000" in related and "No difference is significant" in related
    assert "+0.100" in few and "significantly better on few / rare" in few
    assert "-0.100" in unrelated and "significantly worse on iris-wine / iris, iris-wine / wine" in unrelated
