import numpy as np
import pytest
from report.made_runs import BENCHMARKS, conjoint, dataset, make_run, table4, table5
from scipy import stats

from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.comparison import comparable
from sgpnn_cli.report.figures.methods import total_seconds
from sgpnn_cli.report.run import run_document, run_markdown
from sgpnn_cli.report.targets import targets_of


def compared(run):
    return Analysis(run).across


def paired_test(run):
    [tests] = Analysis(run).within.values()
    return tests["a", "constant"]


def test_tied_methods_share_a_rank_and_low_errors_win():
    errors = {"constant": 0.9, "a": 0.2, "b": 0.2}
    data = [dataset("era", ordinal=["ranking"])]
    (found,) = compared(make_run(data, list(errors), metrics=["mae"], score=lambda d, g, m, s: errors[m]))
    assert found.standings["mean_rank"].to_dict() == {"a": 1.5, "b": 1.5, "constant": 3}


def test_a_source_counts_once_and_leaking_splits_not_at_all():
    run = table4(score=lambda d, g, m, s: 9 if "leaking" in d else {"iris-wine": 0.3}.get(d, 0.6))
    by_tau, by_accuracy = compared(run)
    assert by_tau.scores["constant"].tolist() == pytest.approx([0.6, 0.6, 0.6, 0.6, 0.5, 0.5, 0.6])
    assert [target.name for target in by_accuracy.targets] == ["emotions / relation"]
    assert "left out of ranks and tests" in run_markdown(run, compare=True)


def test_a_conjoint_subgroup_stands_in_only_where_a_method_lacks_the_source():
    run = table5(score=lambda d, g, m, s: {"iris": 0.1, "wine": 0.2, "stock": 0.3}.get(g, 0.9))
    (found,) = compared(run)
    assert found.scores["sgpnn"].tolist() == pytest.approx([0.1, 0.2, 0.3])
    assert found.scores["constant"].tolist() == pytest.approx([0.9] * 3)
    assert total_seconds(run, found)[["constant", "sgpnn"]].tolist() == pytest.approx([0.03, 0.03 * 2**13])
    assert "its score on that part of iris-wine-stock counts" in run_markdown(run, compare=True)


def test_a_conjoint_subgroup_with_other_splits_does_not_stand_in():
    other = {"test_size": 0.5, "repeats": 5}
    data = [dataset("iris", methods={"constant": 5}), conjoint("iris-wine", evaluation=other)]
    assert not any(target.borrowed for target in comparable(targets_of(make_run(data, ["constant", "sgpnn"]))))


def test_a_method_that_lacks_a_dataset_gives_two_rankings_and_each_says_what_it_lacks():
    run = make_run(BENCHMARKS[:7], ["constant", "a", "b"], fails=lambda d, m, s: (d, m) == ("wine", "b"))
    assert [found.scores.shape for found in compared(run)] == [(7, 2), (6, 3)]
    text = run_markdown(run, compare=True)
    assert "this leaves out b." in text
    assert "this leaves out wine." in text


def test_methods_are_compared_on_the_splits_that_they_share():
    data = [dataset("iris", methods={"constant": 5, "slow": 2})]
    run = make_run(data, ["constant", "slow"], score=lambda d, g, m, s: s / 10 + (m == "slow") / 100)
    assert compared(run)[0].scores.iloc[0].tolist() == pytest.approx([0.05, 0.06])
    text = run_markdown(run, compare=True)
    assert "2 of 5 on iris" in text
    assert "‡ On fewer splits than planned" in text
    assert "0.060 ± 0.071‡" in text
    assert "**0.200**" not in text


def test_a_slow_method_does_not_shrink_the_evidence_on_the_others():
    means = {"constant": 0.1, "a": 0.2, "b": 0.3, "c": 0.4, "slow": 0.5}
    data = [dataset("iris", methods=dict.fromkeys(means, 5) | {"slow": 1})]
    run = make_run(data, list(means), score=lambda d, g, m, s: means[m] * (1 + s / 10))
    assert [found.scores.iloc[0, 0] for found in compared(run)] == pytest.approx([0.12, 0.1])
    assert "-0.100 (no test) |" in run_markdown(run, compare=True)


def test_missing_rates_are_ranked_apart_and_families_get_a_mean():
    data = ["iris", dataset("cold", family="biological"), dataset("iris@60%", missing=0.6)]
    run = make_run(data, ["constant", "a"], score=lambda d, g, m, s: len(d) / 10 + (d == "cold") / 10)
    _, missing = compared(run)
    ranks = run_document(run).parts()["ranks"]
    assert (ranks.columns[-1].label, [row[-1].text for row in ranks.rows]) == ("biological (1)", ["0.500", "0.500"])
    assert [target.dataset for target in missing.targets] == ["iris@60%"]
    text = run_markdown(run, compare=True)
    assert "60% of training labels missing" in text
    assert "biological (1)" in text


def test_the_printed_tests_across_datasets_match_scipy():
    run = make_run(BENCHMARKS[:8], ["constant", "a", "b"])
    means = run.scores.pivot_table(index="dataset", columns="method", values="tau")
    text = run_markdown(run, compare=True)
    assert f"χ²(2) = {stats.friedmanchisquare(*means.to_numpy().T).statistic:.2f}" in text
    assert f"**{3 * stats.wilcoxon(means['a'], means['b']).pvalue:.3f}**" in text


@pytest.mark.parametrize(
    ("evaluation", "ratio"),
    [
        ({"test_size": 0.2, "repeats": 5}, 1 / 4),
        ({"folds": 10, "repeats": 2}, 1 / 9),
        ({"folds": "loo", "repeats": 1}, 1 / 3),
    ],
)
def test_the_paired_test_uses_the_ratio_of_test_to_training_rows(evaluation, ratio):
    run = make_run(["iris"], ["constant", "a"], evaluation=evaluation)
    gains = np.diff(run.scores["tau"].to_numpy().reshape(2, -1), axis=0)[0]
    t = gains.mean() / np.sqrt((1 / len(gains) + ratio) * gains.var(ddof=1))
    test = paired_test(run)
    assert test.difference == pytest.approx(gains.mean())
    assert test.p == pytest.approx(2 * stats.t.sf(t, len(gains) - 1))


def test_repeats_of_given_folds_add_no_evidence():
    def p(repeats):
        evaluation = {"folds": 4, "repeats": repeats, "given": True}
        run = make_run(
            ["iris"], ["constant", "a"], score=lambda d, g, m, s: (m == "a") * (s % 4), evaluation=evaluation
        )
        return paired_test(run).p

    assert p(5) == pytest.approx(p(1))


def test_too_few_datasets_and_repeats_give_words_and_no_p_value():
    run = make_run(BENCHMARKS[:5], ["constant", "a", "b"], evaluation={"test_size": 0.2, "repeats": 2})
    text = run_markdown(run, compare=True)
    assert "Too few datasets" in text
    assert "Too few repeats" in text
    assert "No test tells b from the other methods" in text
    assert "p-value" not in text
    assert "Friedman" not in text


def test_no_pair_is_tested_if_friedman_finds_nothing():
    text = run_markdown(make_run(BENCHMARKS, ["constant", "a", "b"], score=lambda *_: 0.5), compare=True)
    assert "no pair is tested" in text
    assert "Wilcoxon" not in text


def test_ranks_on_a_single_subgroup_are_shown_only_on_request():
    document = run_document(make_run(BENCHMARKS[:1], ["constant", "a", "b"]))
    assert all(block is not document.parts()["ranks"] for block in document.printed())
