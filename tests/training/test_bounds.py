import pytest

from sgpnn_cli.errors import InputError
from sgpnn_cli.training.bounds import BoundMissed, enforce, parse_bounds, require_matches

SUMMARY = [
    {"dataset": "iris", "subgroup": "ranking", "method": "rpc", "tau": 0.8, "regret": float("nan")},
    {"dataset": "iris", "subgroup": "ranking", "method": "constant", "tau": 0.1},
    {"dataset": "iris", "subgroup": "grade", "method": "rpc", "mae": 0.5},
]


@pytest.mark.parametrize("least", ["tau=0.8", ["tau = 0.8", "constant:tau=0"], {"rpc:tau": 0.8}, None])
def test_bounds_that_hold(least):
    assert enforce(parse_bounds(least, "mae=0.5"), SUMMARY) is None


def test_each_miss_gets_a_line(in_shell):
    with pytest.raises(BoundMissed) as missed:
        enforce(parse_bounds("tau=0.9", "constant:tau=0"), SUMMARY, result="the run")
    assert missed.value.result == "the run"
    assert str(missed.value).splitlines() == [
        "Missed --fail-under tau=0.9: rpc has tau 0.8 on iris (ranking).",
        "Missed --fail-over constant:tau=0: constant has tau 0.1 on iris (ranking).",
    ]


def test_a_bound_without_a_mean_is_an_error():
    with pytest.raises(InputError, match="matches nothing"):
        enforce(parse_bounds(None, "regret=1"), SUMMARY)


@pytest.mark.parametrize(
    ("bound", "message"),
    [("tua=1", "Did you mean 'tau'"), ("rcp:tau=1", "Did you mean 'rpc'"), ("0.8", "takes"), ("tau=nan", "takes")],
)
def test_mistakes_show_before_the_work(bound, message):
    with pytest.raises(InputError, match=message):
        require_matches(parse_bounds(bound, None), ["rpc"], ["tau"])
