"""A user's own metric: a function of the true and the predicted ranks of one split."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.metrics import weighted_mean
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.own_code import cause_of


class OwnMetric:
    """`function(truth, predicted)` returns a number, or one for each row. It may take `scores` and `sample_weight`."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        try:
            parameters = signature(function).parameters
            signature(function).bind(None, None, **dict.fromkeys(parameters.keys() & {"scores", "sample_weight"}))
        except (TypeError, ValueError):
            raise InputError(f"The metric '{name}' must be a function of truth and predicted.") from None
        self.name, self.function = name, function
        self.takes = {key for key, parameter in parameters.items() if parameter.kind is not Parameter.VAR_KEYWORD}
        self.lower_is_better = bool(getattr(function, "lower_is_better", False))

    def __call__(self, test: Dataset, predicted: np.ndarray) -> float:
        """The metric of one subgroup, from the ranks that were predicted for its lines. The function gets tables."""
        truth, scores, weights = test.ranks, test.raw_scores, test.weights
        more = {key: value for key, value in (("scores", scores), ("sample_weight", weights)) if key in self.takes}
        try:
            value = np.asarray(self.function(truth.copy(), test.offer.table(predicted.astype(int), 0), **more), float)
        except Exception as error:
            raise InputError(f"The metric '{self.name}' failed: {cause_of(error)}") from None
        if value.shape == (len(truth),):
            return weighted_mean(value, weights)
        if value.ndim:
            raise InputError(f"The metric '{self.name}' must return one number, or one for each row.")
        if weights is not None and "sample_weight" not in self.takes:
            raise InputError(
                f"The data has weights, so the metric '{self.name}' must take sample_weight, or return a number for "
                "each row."
            )
        return float(value)
