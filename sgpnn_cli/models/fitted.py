"""A fitted method with all that turns raw rows into its predictions. Nothing here imports scikit-learn."""

from collections.abc import Set
from dataclasses import dataclass, field

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, Output, State
from sgpnn_cli.models.encoding import Encoder
from sgpnn_cli.models.features import Features, Values, read_values
from sgpnn_cli.models.support import Support
from sgpnn_cli.rankings.forms import canonical, permutation, slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.tables.schema import Schema

_BATCH_CELLS = 1 << 22  # encoded features that are held at a time: a short cell can stand for thousands
_KEPT_OUTSIDE = 0.05  # outside the training data, the chances of being first keep their order and little else


@dataclass
class Prediction:
    """What was asked for some rows, with a column for each column of `y`. NaN where it does not apply."""

    ranks: np.ndarray | None = None  # among the labels on offer, and 0 for the others. An ordinal target has its level
    pairwise: np.ndarray | None = None  # rows × labels × labels
    confidence: np.ndarray | None = None  # rows × subgroups
    first: np.ndarray | None = None
    scores: np.ndarray | None = None
    interval: np.ndarray | None = None  # rows × labels × 2
    utilities: np.ndarray | None = None
    unseen: dict[str, int] = field(default_factory=dict)  # each feature's rows with a category that is new
    outside: dict[str, np.ndarray] = field(default_factory=dict)  # each feature's rows that leave the training data


@dataclass
class History:
    """Rows whose answers are known, in the form that `fit` takes, and whose they are.

    `ids` has a number for each of these rows, and `new_ids` one for each row to predict. Equal numbers mean one id.
    """

    X: Features
    ranks: np.ndarray
    scores: np.ndarray | None
    offer: Offer | None
    ids: np.ndarray
    new_ids: np.ndarray


@dataclass
class Fitted:
    """`sizes` are the subgroups' columns in `y`, and `levels` the values of each that is an ordinal target.

    `state` is None where the training rows held no preference. `unranked` lists the labels that none of them ranked.
    """

    schema: Schema
    encoder: Encoder
    support: Support | None
    sizes: tuple[int, ...]
    levels: list[np.ndarray | None]
    native_ordinal: bool
    ties: bool
    unranked: np.ndarray
    state: State | None

    @property
    def widths(self) -> tuple[int, ...]:
        """The subgroups' columns as the method sees them."""
        return tuple(
            size if levels is None or self.native_ordinal else len(levels)
            for size, levels in zip(self.sizes, self.levels, strict=True)
        )

    def inputs(self, X: Features) -> Inputs:
        """Raw rows as the state reads them."""
        return self.encoder.encode(read_values(self.schema, X))

    def predict(self, X: Features, wanted: Set[Output], judge: bool = False, reader: str = "the model") -> Prediction:
        """All of `wanted` in one pass; `costs` gives the ranks.

        Rows outside the training data get no confidence, and nearly even chances. `judge` finds them in any case.
        """
        values = read_values(self.schema, X, reader)
        step = max(1, _BATCH_CELLS // max(self.encoder.width, sum(self.widths)))
        result = self._batch(values[:step], wanted)
        if len(values) > step:
            wholes = {name: part for name, part in vars(result).items() if isinstance(part, np.ndarray)}
            wholes = {name: np.resize(part, (len(values), *part.shape[1:])) for name, part in wholes.items()}
            for start in range(step, len(values), step):
                batch = self._batch(values[start : start + step], wanted)
                for name, whole in wholes.items():
                    whole[start : start + step] = getattr(batch, name)
            vars(result).update(wholes)
        result.unseen = values.unseen
        if self.support and (judge or wanted & {"confidence", "first"}):
            dates = np.array([feature.kind == "date" for feature in self.schema.numeric], bool)
            cells = self.support.outside(values, self.encoder.scale, dates)
            features, rows = self.schema.numeric + self.schema.categorical, cells.any(axis=1)
            result.outside = {features[i].name: cells[:, i] for i in np.flatnonzero(cells.any(axis=0))}
            if result.confidence is not None:
                result.confidence[rows] = np.nan
            if result.first is not None:
                even = np.repeat(1 / np.array(self.sizes), self.sizes)
                result.first[rows] = even + _KEPT_OUTSIDE * (result.first[rows] - even)
        return result

    def _batch(self, values: Values, wanted: Set[Output]) -> Prediction:
        forecast = self.state.forecast(self.encoder.encode(values), wanted) if self.state else self._even(len(values))
        result = Prediction()
        if "costs" in wanted and forecast.costs is not None:
            result.ranks = self._ranks(forecast.costs)
        if "pairwise" in wanted and forecast.pairwise is not None:
            result.pairwise = np.full((len(values), sum(self.sizes), sum(self.sizes)), np.nan)
            for block, levels, at in zip(forecast.pairwise, self.levels, slices(self.sizes), strict=True):
                if levels is None:
                    result.pairwise[:, at, at] = block
        if "confidence" in wanted and forecast.confidence is not None:
            result.confidence = np.where([levels is None for levels in self.levels], forecast.confidence, np.nan)
            result.confidence = result.confidence.astype(np.float64)
        if "first" in wanted and forecast.first is not None:
            result.first = self._per_label(forecast.first)
        if "scores" in wanted and forecast.scores is not None:
            result.scores = self._per_label(forecast.scores)
        return result

    def _ranks(self, costs: np.ndarray) -> np.ndarray:
        if not np.isfinite(costs).all():
            raise FloatingPointError("The model diverged: its predictions hold NaN or infinity.")
        blocks = []
        for levels, at in zip(self.levels, slices(self.widths), strict=True):
            if levels is None:
                blocks.append(canonical(costs[:, at]).astype(int) if self.ties else permutation(costs[:, at]))
                continue
            place = np.rint(costs[:, at]) if self.native_ordinal else permutation(costs[:, at])[:, :1]
            blocks.append(levels[place.clip(1, len(levels)).astype(int) - 1])
        return np.hstack(blocks)

    def _per_label(self, values: np.ndarray) -> np.ndarray:
        blocks = [
            values[:, at] if levels is None else np.full((len(values), 1), np.nan)
            for levels, at in zip(self.levels, slices(self.widths), strict=True)
        ]
        return np.hstack(blocks, dtype=np.float64)

    def _even(self, rows: int) -> Forecast:
        """The forecast of a model that has learnt nothing."""
        widths = self.widths
        return Forecast(
            np.zeros((rows, sum(widths))),
            [np.broadcast_to(0.5, (rows, width, width)) for width in widths],
            np.zeros((rows, len(widths))),
            np.tile(np.repeat(1 / np.array(widths), widths), (rows, 1)),
            np.full((rows, sum(widths)), np.nan),
        )
