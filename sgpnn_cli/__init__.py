"""Label ranking: predict how each row orders a set of labels. docs/python.md shows the way through these names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # for editors and type checkers, to which `as` says that a name is public
    from sgpnn_cli import metrics as metrics
    from sgpnn_cli.comparing import compare as compare
    from sgpnn_cli.datasets.opening import load_dataset as load_dataset
    from sgpnn_cli.datasets.opening import read as read
    from sgpnn_cli.errors import InputError as InputError
    from sgpnn_cli.explaining import explain as explain
    from sgpnn_cli.models.baselines.boostlr import BoostLR as BoostLR
    from sgpnn_cli.models.baselines.clustering import Clustering as Clustering
    from sgpnn_cli.models.baselines.constant import BestLabel as BestLabel
    from sgpnn_cli.models.baselines.constant import Constant as Constant
    from sgpnn_cli.models.baselines.ib_pl import IBPL as IBPL
    from sgpnn_cli.models.baselines.iblr import IBLR as IBLR
    from sgpnn_cli.models.baselines.mlp import MLPLR as MLPLR
    from sgpnn_cli.models.baselines.pairwise import RPC as RPC
    from sgpnn_cli.models.baselines.pairwise import PairwiseForest as PairwiseForest
    from sgpnn_cli.models.baselines.plackett_luce import PlackettLuce as PlackettLuce
    from sgpnn_cli.models.baselines.trees import ExtraTrees as ExtraTrees
    from sgpnn_cli.models.baselines.trees import LabelRankingForest as LabelRankingForest
    from sgpnn_cli.models.baselines.trees import RankingTree as RankingTree
    from sgpnn_cli.models.baselines.trees import ScoreForest as ScoreForest
    from sgpnn_cli.models.ordinal.asaor import ASAOR as ASAOR
    from sgpnn_cli.models.ordinal.gpor import GPOR as GPOR
    from sgpnn_cli.models.ordinal.nclor import NCLORAdaptive as NCLORAdaptive
    from sgpnn_cli.models.ordinal.nclor import NCLORAdaptiveRanker as NCLORAdaptiveRanker
    from sgpnn_cli.models.ordinal.nclor import NCLORFixed as NCLORFixed
    from sgpnn_cli.models.ordinal.nclor import NCLORFixedRanker as NCLORFixedRanker
    from sgpnn_cli.models.ordinal.onn import ONN as ONN
    from sgpnn_cli.models.ordinal.orboost import ORBoost as ORBoost
    from sgpnn_cli.models.ordinal.svm import MCOSVM as MCOSVM
    from sgpnn_cli.models.ordinal.svm import SVOR as SVOR
    from sgpnn_cli.models.plus.estimator import SGPNNPlus as SGPNNPlus
    from sgpnn_cli.models.sgpnn.estimator import PNN as PNN
    from sgpnn_cli.models.sgpnn.estimator import SGPNN as SGPNN
    from sgpnn_cli.reading.dataset import Dataset as Dataset
    from sgpnn_cli.training.bounds import BoundMissed as BoundMissed
    from sgpnn_cli.training.held_out_scores import HeldOut as HeldOut
    from sgpnn_cli.training.train import train as train
    from sgpnn_cli.training.trained import TrainedModel as TrainedModel
    from sgpnn_cli.training.trained import load_model as load_model

__version__ = "0.4.0"

# Each name is imported on first use, so that the command line starts without pandas, numba and scikit-learn.
_HOMES = {
    "read": "datasets.opening",
    "load_dataset": "datasets.opening",
    "Dataset": "reading.dataset",
    "train": "training.train",
    "load_model": "training.trained",
    "TrainedModel": "training.trained",
    "compare": "comparing",
    "explain": "explaining",
    "HeldOut": "training.held_out_scores",
    "InputError": "errors",
    "BoundMissed": "training.bounds",
    "SGPNNPlus": "models.plus.estimator",
    "PNN": "models.sgpnn.estimator",
    "SGPNN": "models.sgpnn.estimator",
    "Constant": "models.baselines.constant",
    "BestLabel": "models.baselines.constant",
    "Clustering": "models.baselines.clustering",
    "IBLR": "models.baselines.iblr",
    "IBPL": "models.baselines.ib_pl",
    "RankingTree": "models.baselines.trees",
    "LabelRankingForest": "models.baselines.trees",
    "BoostLR": "models.baselines.boostlr",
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
