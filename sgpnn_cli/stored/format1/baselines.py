"""The attributes that format 1 stored for the paper's network, the baselines and the ordinal methods, as states."""

from dataclasses import fields
from typing import Any

import numpy as np

from sgpnn_cli.models.baselines import states as baselines
from sgpnn_cli.models.baselines.neighbours import NeighbourIndex
from sgpnn_cli.models.contract import State
from sgpnn_cli.models.ordinal import states as ordinal
from sgpnn_cli.models.ordinal.networks import Networks
from sgpnn_cli.models.sgpnn.state import StairNetwork
from sgpnn_cli.models.trees import Forest
from sgpnn_cli.stored.trees import joined_splits

# The parts that have kept their fields, by the class name that format 1 gave them.
_PARTS: dict[str, Any] = {
    "NeighbourIndex": NeighbourIndex,
    "Networks": Networks,
    "KernelExpansion": ordinal.KernelExpansion,
    "MeanPotential": ordinal.MeanPotential,
    "MeanProbability": ordinal.MeanProbability,
    "Posterior": ordinal.LevelPosterior,
    "Stumps": ordinal.Stumps,
    "Thresholded": ordinal.Thresholded,
    "TreePerThreshold": ordinal.TreePerThreshold,
}


def migrate(method: str, old: dict[str, Any]) -> State:
    """The state that predicts as the estimator with the attributes `old` did."""
    labels = int(sum(old["widths_"]))
    match method:
        case "pnn" | "sgpnn":
            return _network(old)
        case "constant":
            return baselines.Consensus(old["costs_"], None)
        case "clustering":
            return baselines.Prototypes(labels, False, old["centres_"], old["sharpness_"], old["expected_"], None)
        case "mlp-lr":
            return baselines.Perceptron(old["inner_"], old["outer_"])
        case "iblr":
            return _neighbourhoods(old, labels)
        case "tree" | "lrf" | "extra-trees":
            return baselines.RankingTrees(labels, False, _part(old["forest_"]), None)
        case "rpc" | "pairwise-forest":
            return _pair_classifiers(old, labels)
    return ordinal.OrdinalLabels(old["places_"], _part(old["models_"]), old.get("decision", "median"))


def _part(value: Any) -> Any:
    if isinstance(value, list):
        return [_part(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value["class"].endswith(".Forest"):
        splits = joined_splits(*(value[name] for name in ("feature", "threshold", "child", "starts")))
        return Forest(**vars(splits), value=value["value"])
    kind = _PARTS[value["class"].rpartition(".")[2]]
    return kind(*(_part(value[field.name]) for field in fields(kind)))


def _network(old: dict[str, Any]) -> StairNetwork:
    encoder = old["encoder_"]
    return StairNetwork(
        weights=old["weights_"],
        biases=old["biases_"],
        low=old["low_"],
        high=old["high_"],
        flag_widths=[1] * len(encoder["gaps_"]) + [len(known) for known in encoder["categories_"]],
        sizes=list(old["sizes_"]),
        edges=old["edges_"],
        depth=int(old["depth"]),
        activation=old["activation"],
        boundary=old["boundary_"],
        sharpness=100.0,
        ties=False,
    )


def _neighbourhoods(old: dict[str, Any], labels: int) -> baselines.Neighbourhoods:
    rows = len(old["ranks_"])
    return baselines.Neighbourhoods(
        labels=labels,
        ties=False,
        index=_part(old["index_"]),
        factors=old["factors_"],
        neighbours=old["neighbours_"],
        distance_weights=old["weights"],
        ranks=old["ranks_"],
        borda=old["borda_"],
        row_weights=np.ones(rows),
        places=np.arange(rows),
        prior=None,
    )


def _pair_classifiers(old: dict[str, Any], labels: int) -> baselines.PairClassifiers:
    """Format 1 asked whether the first label comes later, so each pair is turned round."""
    models: list[baselines.Logistic | baselines.SignForest] = [*map(baselines.Logistic, old.get("weights_", []))]
    models += map(baselines.SignForest, _part(old.get("forests_", [])))
    order = baselines.PairQuestion(old["pairs_"][:, ::-1].copy(), models, None)
    return baselines.PairClassifiers(labels, False, order, None, old["settled_"])
