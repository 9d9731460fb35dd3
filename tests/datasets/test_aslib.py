import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scenarios import DESCRIPTION, FEATURES, FOLDS, RUNS, write_scenario

from sgpnn_cli.datasets.opening import read
from sgpnn_cli.errors import InputError


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_costs_are_par10_averaged_over_repetitions(tmp_path, line_end):
    data = read(write_scenario(tmp_path / "tiny", runs=RUNS.replace("\n", line_end).rstrip()))
    assert (data.name, data.subgroups[0].labels, data.subgroups[0].costs) == ("tiny", ("quick", "slow"), True)
    assert (data.groups.tolist(), data.folds.tolist()) == (["01", "a, b", "1"], [1, 0, 1])
    assert_array_equal(data.raw_scores, [[-3, -1000], [-1000, -50], [np.nan, -7]])
    assert_array_equal(data.ranks, [[1, 2], [2, 1], [np.nan, 1]])
    assert_array_equal(data.X["size"], [15, np.nan, np.nan])
    assert data.X["kind"].cat.codes.tolist() == [0, 1, -1]


@pytest.mark.parametrize(("maximize", "scores"), [("true", [[3, 100], [2, 50]]), ("no", [[-3, -100], [-100, -50]])])
def test_a_quality_has_no_penalty_but_a_failure_without_one_is_worst(tmp_path, maximize, scores):
    description = f"performance_measures: runtime\nmaximize: {maximize}\nperformance_type: solution_quality"
    data = read(write_scenario(tmp_path, description, folds=None))
    assert data.raw_scores[:2].tolist() == scores
    assert (data.subgroups[0].costs, data.folds) == (maximize == "no", None)


def test_the_longest_run_stands_for_an_unknown_cutoff(tmp_path):
    assert read(write_scenario(tmp_path, DESCRIPTION.replace("100", "'?'"))).raw_scores[0, 1] == -500


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": None}, "has no feature_values.arff"),
        ({"description": "a: [b"}, "not valid YAML"),
        ({"description": ""}, "should hold keys"),
        ({"runs": RUNS.replace("1,slow,7", "1,?,7")}, "line 14, column .algorithm.: the cell is empty"),
        ({"runs": RUNS.replace(",50,", ",fast,")}, "line 12, column .runtime.: .fast. is not a number"),
        ({"runs": RUNS.replace("2,ok", "2,ok,3")}, "line 8"),
        ({"runs": RUNS.replace("algorithm ", "solver ")}, "lacks the attributes algorithm"),
        ({"runs": RUNS.replace("quick", "slow")}, "one algorithm"),
        ({"features": FEATURES.replace("01,", "02,").replace("a, b", "c")}, "describes none"),
        ({"folds": FOLDS.replace("\n1,1,2", "")}, "no fold for 1"),
    ],
)
def test_a_damaged_scenario_gets_one_message(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(write_scenario(tmp_path, **change))


def test_an_unknown_value_may_be_a_bare_question_mark(tmp_path):
    description = DESCRIPTION.replace("100", "?") + "\nfeatures_cutoff_memory: ?\nsteps: [?, a]\nother:\n  - ?"
    assert read(write_scenario(tmp_path, description)).raw_scores[0, 1] == -500
