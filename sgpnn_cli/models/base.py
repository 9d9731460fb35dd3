"""A method as a scikit-learn estimator."""

from typing import ClassVar

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from sgpnn_cli.models.core import Core


class Ranker(Core, BaseEstimator):
    """A scikit-learn estimator from raw features to rankings. `Core` says what a subclass writes."""

    # With metadata routing, these arrive without a request.
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["groups", "label_features", "line_features", "offer", "times"], True
    )
    __metadata_request__predict: ClassVar = {"offer": True}
    __metadata_request__score: ClassVar = {"offer": True}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False  # a vector is taken, but the prediction always has columns
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags
