"""scikit-learn's conventions, for every public class."""

import numpy as np
import pytest
from generated import rankings
from sklearn import config_context
from sklearn.model_selection import GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import sgpnn_cli
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.registry import METHODS, method_class

FEW = {"epochs": 20, "trees": 2, "rounds": 2, "steps": 5, "hidden": 3, "members": 2, "fast": True}
EXCEPTIONS = {
    "check_estimators_empty_data_messages": "Rankings without features, such as ballots, are valid data.",
}
INEXACT_WEIGHTS = dict.fromkeys(
    ["check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data"],
    "The feature scale, random draws and inner folds go by rows, so a weight of 3 is not exactly three copies.",
)
CLASSIFIER_EXCEPTIONS = {"check_classifiers_classes": "Text has no order, so it is refused as an ordinal target."}


def quick(name):
    if name in METHODS and METHODS[name].needs_skordinal:
        pytest.importorskip("skordinal")
    estimator = (method_class(name) if name in METHODS else getattr(sgpnn_cli, name))()
    return estimator.set_params(**{key: value for key, value in FEW.items() if key in estimator.get_params()})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*METHODS, "NCLORFixed", "NCLORAdaptive"])
def test_check_estimator(name):
    estimator = quick(name)
    expected = EXCEPTIONS | ({} if isinstance(estimator, Ranker) else CLASSIFIER_EXCEPTIONS)
    expected |= {} if name in ("constant", "best-label") else INEXACT_WEIGHTS
    if not getattr(estimator, "uses_weights", True):
        expected["check_sample_weights_not_overwritten"] = "The method cannot use unequal weights, and says so."
    if name == "NCLORFixed":
        expected["check_classifiers_train"] = "It predicts the rounded potential, not the likeliest level."
    results = check_estimator(estimator, expected_failed_checks=expected, on_fail=None)
    assert {own["check_name"]: str(own["exception"])[:300] for own in results if own["status"] == "failed"} == {}


@pytest.mark.parametrize("name", METHODS)
def test_every_method_is_public_and_takes_a_random_state(name):
    estimator = quick(name)
    assert getattr(sgpnn_cli, type(estimator).__name__) is type(estimator)
    if "random_state" in estimator.get_params():
        X, y = rankings(30)
        twins = [estimator.set_params(random_state=np.random.RandomState(1)).fit(X, y=y).predict(X) for _ in range(2)]
        np.testing.assert_array_equal(*twins)


def test_metadata_is_routed():
    X, y = rankings()
    plain = cross_val_score(make_pipeline(StandardScaler(), sgpnn_cli.RPC()), X, y)
    with config_context(enable_metadata_routing=True):
        assert cross_val_score(make_pipeline(StandardScaler(), sgpnn_cli.RPC()), X, y).tolist() == plain.tolist()
        constant = sgpnn_cli.Constant().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        y[:] = [1, 2, 3, 4]
        y[::4] = [4, 3, 2, 1]
        params = {"groups": np.arange(60) // 4, "sample_weight": np.tile([9, 1, 1, 1], 15)}
        assert cross_validate(constant, X, y, cv=GroupKFold(3), params=params)["test_score"].tolist() == [0.5] * 3
