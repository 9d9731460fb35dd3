"""A fitted method with all that turns raw rows into its predictions. Nothing here imports scikit-learn."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, Output, State
from sgpnn_cli.models.encoding import Encoder
from sgpnn_cli.models.features import UNSEEN, Columns, Features, Values, as_table
from sgpnn_cli.models.support import Support
from sgpnn_cli.rankings.forms import canonical, permutation, slices

_BATCH_CELLS = 1 << 22  # encoded features that are held at a time: a short cell can stand for thousands


@dataclass
class Prediction:
    """What was asked for some rows, with a column for each column of `y`. NaN where it does not apply."""

    ranks: np.ndarray | None = None  # an ordinal target has its level
    pairwise: np.ndarray | None = None  # rows × labels × labels
    confidence: np.ndarray | None = None  # rows × subgroups
    first: np.ndarray | None = None
    scores: np.ndarray | None = None


@dataclass
class Fitted:
    """`sizes` are the subgroups' columns in `y`, and `levels` the values of each that is an ordinal target.

    `state` is None where the training rows held no preference. `unranked` lists the labels that none of them ranked.
    """

    columns: Columns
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

    def read(self, X: Features, reader: str = "the model") -> Values:
        return self.columns.read(as_table(X), reader)

    def inputs(self, X: Features) -> Inputs:
        """Raw rows as the state reads them."""
        return self.encoder.encode(self.read(X))

    def predict(self, values: Values, wanted: Set[Output] = frozenset({"costs"})) -> Prediction:
        """All of `wanted` in one pass. `costs` gives the ranks. Rows outside the training data get no confidence."""
        step = max(1, _BATCH_CELLS // max(self.encoder.width, sum(self.widths)))
        result = Prediction()
        for start in range(0, len(values), step):
            for name, part in vars(self._batch(values[start : start + step], wanted)).items():
                if part is not None and len(part) == len(values):
                    setattr(result, name, part)
                elif part is not None:
                    if not start:
                        setattr(result, name, np.empty((len(values), *part.shape[1:]), part.dtype))
                    getattr(result, name)[start : start + step] = part
        if result.confidence is not None:
            for rows in self.outside(values).values():
                result.confidence[rows] = np.nan
        return result

    def outside(self, values: Values) -> dict[str, np.ndarray]:
        """For each feature in which some rows leave the training data, those rows."""
        if self.support is None:
            return {}
        cells, features = self.support.outside(values, self.encoder.scale), self.columns.numeric
        features += self.columns.categorical
        return {self.columns.name(features[i]): cells[:, i] for i in np.flatnonzero(cells.any(axis=0))}

    def unseen(self, values: Values) -> dict[str, int]:
        """For each feature, how many rows hold a category that training did not see."""
        counts = zip(self.columns.categorical, (values.codes == UNSEEN).sum(axis=0).tolist(), strict=True)
        return {self.columns.name(feature): count for feature, count in counts if count}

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
