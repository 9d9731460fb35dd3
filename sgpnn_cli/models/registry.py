"""The methods that specs and `--model` can name. A new method is one file and one line here."""

from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from sgpnn_cli.errors import InputError, missing_extra, suggest


@dataclass(frozen=True)
class Method:
    """Where a `Ranker` lives under `sgpnn_cli.models`, its parameters under `--quick`, and the extra it needs.

    `state` says where its `State` lives, if that can be imported without scikit-learn.
    """

    path: str
    quick: dict[str, Any] = field(default_factory=dict)
    needs_skordinal: bool = False
    state: str | None = None


METHODS = {
    "pnn": Method("sgpnn.estimator.PNN", {"epochs": 10}),
    "sgpnn": Method("sgpnn.estimator.SGPNN", {"epochs": 10}),
    "sgpnn-plus": Method("plus.estimator.SGPNNPlus", {"fast": True}),
    "constant": Method("baselines.constant.Constant"),
    "clustering": Method("baselines.clustering.Clustering", {"steps": 50}),
    "iblr": Method("baselines.iblr.IBLR"),
    "tree": Method("baselines.trees.RankingTree"),
    "lrf": Method("baselines.trees.LabelRankingForest", {"trees": 10}),
    "mlp-lr": Method("baselines.mlp.MLPLR", {"epochs": 10}),
    "rpc": Method("baselines.pairwise.RPC"),
    "pairwise-forest": Method("baselines.pairwise.PairwiseForest", {"trees": 5}),
    "extra-trees": Method("baselines.trees.ExtraTrees", {"trees": 10}),
    "plackett-luce": Method("baselines.plackett_luce.PlackettLuce", state="baselines.log_worths.LogWorths"),
    "nclor-ft": Method("ordinal.nclor.NCLORFixedRanker", {"epochs": 20}),
    "nclor-at": Method("ordinal.nclor.NCLORAdaptiveRanker", {"epochs": 20}),
    "asaor": Method("ordinal.asaor.ASAOR"),
    "mcosvm": Method("ordinal.svm.MCOSVM"),
    "orboost": Method("ordinal.orboost.ORBoost", {"rounds": 20}, needs_skordinal=True),
    "onn": Method("ordinal.onn.ONN", {"epochs": 20}),
    "svor": Method("ordinal.svm.SVOR", needs_skordinal=True),
    "gpor": Method("ordinal.gpor.GPOR"),
}


def located(path: str) -> Any:
    """What a path under `sgpnn_cli.models` names."""
    module, _, attribute = path.rpartition(".")
    return getattr(import_module(f"sgpnn_cli.models.{module}"), attribute)


def _method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method '{name}'. {suggest(name, METHODS)}")
    return METHODS[name]


def method_class(name: str) -> Any:
    """The `Ranker` class of a method."""
    if _method(name).needs_skordinal and find_spec("skordinal") is None:
        raise missing_extra(f"The method '{name}'", "ordinal", "'skordinal>=0.2,<0.3'")
    return located(METHODS[name].path)


def state_class(name: str) -> Any:
    """The `State` class of a method."""
    method = _method(name)
    return located(method.state) if method.state else located(method.path).state


def method_name(estimator: object) -> str | None:
    """The name under which an estimator's own class is registered."""
    path = f"{type(estimator).__module__}.{type(estimator).__name__}"
    return next((name for name, method in METHODS.items() if path == f"sgpnn_cli.models.{method.path}"), None)
