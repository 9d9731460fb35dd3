"""Label ranking: predict how each row orders a set of labels. docs/python.md shows the way through these names."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that the command line starts without pandas, numba and scikit-learn.
_HOMES = {
    "read": "datasets.opening",
    "load_dataset": "datasets.opening",
    "Dataset": "datasets.dataset",
    "train": "experiment.training",
    "load_model": "experiment.trained",
    "TrainedModel": "experiment.trained",
    "compare": "comparing",
    "explain": "explaining",
    "InputError": "errors",
    "SGPNNPlus": "models.plus.estimator",
    "PNN": "models.sgpnn.estimator",
    "SGPNN": "models.sgpnn.estimator",
    "Constant": "models.baselines.constant",
    "BestLabel": "models.baselines.constant",
    "Clustering": "models.baselines.clustering",
    "IBLR": "models.baselines.iblr",
    "RankingTree": "models.baselines.trees",
    "LabelRankingForest": "models.baselines.trees",
    "ExtraTrees": "models.baselines.trees",
    "ScoreForest": "models.baselines.trees",
    "MLPLR": "models.baselines.mlp",
    "RPC": "models.baselines.pairwise",
    "PairwiseForest": "models.baselines.pairwise",
    "PlackettLuce": "models.baselines.plackett_luce",
    "NCLORFixed": "models.ordinal.nclor",
    "NCLORAdaptive": "models.ordinal.nclor",
    "NCLORFixedRanker": "models.ordinal.nclor",
    "NCLORAdaptiveRanker": "models.ordinal.nclor",
    "ASAOR": "models.ordinal.asaor",
    "MCOSVM": "models.ordinal.svm",
    "SVOR": "models.ordinal.svm",
    "ORBoost": "models.ordinal.orboost",
    "ONN": "models.ordinal.onn",
    "GPOR": "models.ordinal.gpor",
}
__all__ = [*_HOMES, "metrics"]


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("sgpnn_cli.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"sgpnn_cli.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
