"""The methods that specs and `--model` can name. A new method is one file and one line here."""

from dataclasses import dataclass, field
from functools import reduce
from importlib import import_module
from importlib.util import find_spec
from operator import or_
from typing import Any

from sgpnn_cli.errors import InputError, missing_extra, suggest


@dataclass(frozen=True)
class Method:
    """Where a `Ranker` and its `State` live under `sgpnn_cli.models`, its parameters under `--quick`, and its extra.

    A model file is opened by the state alone, whose module does not import scikit-learn. Where the method has a
    `core`, a class that is all of it but scikit-learn's conventions, the commands fit that.
    """

    path: str
    state: str
    quick: dict[str, Any] = field(default_factory=dict)
    needs_skordinal: bool = False
    core: str | None = None


_NETWORK = "sgpnn.state.StairNetwork"
_TREES = "baselines.states.RankingTrees"
_PAIRS = "baselines.states.PairClassifiers"
_ORDINAL = "ordinal.states.OrdinalLabels"

METHODS = {
    "pnn": Method("sgpnn.estimator.PNN", _NETWORK, {"epochs": 10}),
    "sgpnn": Method("sgpnn.estimator.SGPNN", _NETWORK, {"epochs": 10}),
    "sgpnn-plus": Method("plus.estimator.SGPNNPlus", "plus.state.Blend", {"fast": True}, core="plus.core.PlusCore"),
    "constant": Method("baselines.constant.Constant", "baselines.states.Consensus"),
    "best-label": Method("baselines.constant.BestLabel", "baselines.states.OneOrder"),
    "clustering": Method("baselines.clustering.Clustering", "baselines.states.Prototypes", {"steps": 50}),
    "iblr": Method("baselines.iblr.IBLR", "baselines.states.Neighbourhoods"),
    "ib-pl": Method("baselines.ib_pl.IBPL", "baselines.local_worths.LocalWorths"),
    "tree": Method("baselines.trees.RankingTree", _TREES),
    "lrf": Method("baselines.trees.LabelRankingForest", _TREES, {"trees": 10}),
    "boostlr": Method("baselines.boostlr.BoostLR", "baselines.states.WeightedBorda", {"rounds": 5}),
    "mlp-lr": Method("baselines.mlp.MLPLR", "baselines.states.Perceptron", {"epochs": 10}),
    "rpc": Method("baselines.pairwise.RPC", _PAIRS),
    "pairwise-forest": Method("baselines.pairwise.PairwiseForest", _PAIRS, {"trees": 5}),
    "extra-trees": Method("baselines.trees.ExtraTrees", _TREES, {"trees": 10}),
    "score-forest": Method("baselines.trees.ScoreForest", "baselines.states.Trees", {"trees": 10}),
    "plackett-luce": Method("baselines.plackett_luce.PlackettLuce", "baselines.log_worths.LogWorths"),
    "nclor-ft": Method("ordinal.nclor.NCLORFixedRanker", _ORDINAL, {"epochs": 20}),
    "nclor-at": Method("ordinal.nclor.NCLORAdaptiveRanker", _ORDINAL, {"epochs": 20}),
    "asaor": Method("ordinal.asaor.ASAOR", _ORDINAL),
    "mcosvm": Method("ordinal.svm.MCOSVM", _ORDINAL),
    "orboost": Method("ordinal.orboost.ORBoost", _ORDINAL, {"rounds": 20}, needs_skordinal=True),
    "onn": Method("ordinal.onn.ONN", _ORDINAL, {"epochs": 20}),
    "svor": Method("ordinal.svm.SVOR", _ORDINAL, needs_skordinal=True),
    "gpor": Method("ordinal.gpor.GPOR", _ORDINAL),
}

# What else a method's state may be. Each has a `kind`, by which a model file tells it from the usual state.
OTHER_STATES = {
    "sgpnn-plus": (".stored.format1.voting.VotingBlend", ".stored.format3.choices.LineBlend", "choice.state.Choices")
}


def located(path: str) -> Any:
    """What a path under `sgpnn_cli.models` names. One that starts with a dot starts a folder higher."""
    module, _, attribute = path.rpartition(".")
    return getattr(import_module(f".{module}", "sgpnn_cli.models"), attribute)


def _method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method '{name}'. {suggest(name, METHODS)}")
    return METHODS[name]


def method_class(name: str) -> Any:
    """The `Ranker` class of a method."""
    if _method(name).needs_skordinal and find_spec("skordinal") is None:
        raise missing_extra(f"The method '{name}'", "ordinal", "'skordinal>=0.2,<0.3'")
    return located(METHODS[name].path)


def core_class(name: str) -> Any:
    """The class of a method that is quickest to import."""
    core = _method(name).core
    return located(core) if core else method_class(name)


def state_class(name: str) -> Any:
    """The `State` class of a method, or the union of them with the usual one last."""
    others = [located(path) for path in OTHER_STATES.get(name, ())]
    return reduce(or_, [*others, located(_method(name).state)])


def method_name(estimator: object) -> str | None:
    """The name under which an estimator's own class is registered."""
    path = f"{type(estimator).__module__}.{type(estimator).__name__}".removeprefix("sgpnn_cli.models.")
    return next((name for name, method in METHODS.items() if path in (method.path, method.core)), None)
