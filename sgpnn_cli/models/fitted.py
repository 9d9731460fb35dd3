"""A fitted method with all that turns raw rows into its predictions. Nothing here imports scikit-learn."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.contract import Forecast, Inputs, Known, Output, State
from sgpnn_cli.models.encoding import Encoder
from sgpnn_cli.models.features import Features, Values
from sgpnn_cli.models.lines import LineEncoder, Widened, lines_from_columns
from sgpnn_cli.models.random_effects.outputs import marked_scores
from sgpnn_cli.models.random_effects.state import NEEDED, Past, RandomEffects
from sgpnn_cli.models.region import Region
from sgpnn_cli.models.schema import Schema
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.rankings.forms import canonical, permutation, slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.stats.periods import Recency

_BATCH_CELLS = 1 << 22  # encoded features that are held at a time: a short cell can stand for thousands


@dataclass
class Prediction:
    """What was asked for some rows, with a value for each line of their offer. NaN where it does not apply."""

    ranks: np.ndarray | None = None  # from 1 in each ranking. An ordinal target has its level
    pairwise: np.ndarray | None = None  # rows × labels × labels
    confidence: np.ndarray | None = None  # rows × subgroups
    first: np.ndarray | None = None
    scores: np.ndarray | None = None
    interval: np.ndarray | None = None  # lines × 2
    utilities: np.ndarray | None = None
    informed: np.ndarray | None = None  # with a history: the rows whose id had answers that were used
    unseen: dict[str, int] = field(default_factory=dict)  # each feature's rows with a category that is new
    outside: dict[str, np.ndarray] = field(default_factory=dict)  # each feature's rows that leave the training data


@dataclass
class History:
    """Rows whose answers are known, with a rank and a score for each line, and whose they are.

    `ids` has a number for each of these rows, and `new_ids` one for each row to predict. Equal numbers mean one id.
    `measured` has the scores that are known of the lines to predict: NaN where open, and −∞ for a last place.
    """

    X: Features
    ranks: np.ndarray
    scores: np.ndarray | None
    offer: Offer
    ids: np.ndarray
    new_ids: np.ndarray
    measured: np.ndarray | None = None
    times: np.ndarray | None = None


@dataclass
class _Rows:
    """New rows, checked against the model: their values, their offer with encoded lines, and those lines' values."""

    values: Values
    offer: Offer
    line_values: Values | None


@dataclass
class Fitted:
    """`sizes` are the subgroups' columns in `y`, and `levels` the values of each that is an ordinal target.

    `state` is None where the training rows held no preference. `unranked` lists the labels that none of them ranked.
    """

    schema: Schema
    encoder: Encoder
    region: Region | None
    sizes: tuple[int, ...]
    levels: list[np.ndarray | None]
    native_ordinal: bool
    ties: bool
    unranked: np.ndarray
    state: State | None
    reads_lines: bool = False  # if not, line features are columns of X, as after `Dataset.wide`
    nameless: bool = False
    lines: LineEncoder | None = None
    pick_scores: tuple[float, float] | None = None  # where scores only marked one pick a row: the others', the pick's
    random_effects: RandomEffects | None = None
    takes_history: bool = False
    costs_are_ranks: bool = False  # the paper's coding: they may skip a number, and 0 is an unranked label
    recency: Recency | None = None

    @property
    def widths(self) -> tuple[int, ...]:
        """The subgroups' columns as the method sees them."""
        return self._widths(self.sizes)

    @property
    def takes_new_labels(self) -> bool:
        """Whether it can rank a label that training did not have, by that label's lines."""
        return self.nameless or (self.lines is not None and self.lines.columns is None)

    def inputs(self, X: Features, offer: Offer | None = None) -> Inputs:
        """Raw rows, encoded for the state."""
        rows = self._read(X, offer)
        return self.encoder.inputs(rows.values, self._widened(rows.offer).offer)

    def predict(
        self,
        X: Features,
        wanted: Set[Output],
        judge: bool = False,
        reader: str = "the model",
        offer: Offer | None = None,
        history: History | None = None,
    ) -> Prediction:
        """All of `wanted` in one pass; `costs` gives the ranks.

        Rows outside the training data get no confidence. `judge` finds them in any case.
        """
        rows = self._read(X, offer, reader)
        count, offer = len(rows.values), rows.offer
        past = None if history is None else self._past(history, offer)
        result = Prediction(informed=np.zeros(count, bool) if past is None else np.isin(past.ids, past.posterior.ids))
        pieces = []
        for block in row_blocks(count, self._cells_per_row(offer), _BATCH_CELLS):
            numbers = np.arange(block.start, block.stop)
            block_offer = offer if len(numbers) == count else offer.take(numbers)
            wide = self._widened(block_offer)
            block_past = past and Past(
                past.posterior, past.ids[block], wide.widen(offer.of_rows(past.measured, numbers))
            )
            forecast = self._forecast(self.encoder.inputs(rows.values[block], wide.offer), wanted, block_past)
            pieces.append(self._outputs(forecast, wanted, block_offer, wide))
        for name in list(pieces[0]):
            setattr(result, name, np.concatenate([piece.pop(name) for piece in pieces]))
        result.unseen = rows.values.unseen | (rows.line_values.unseen if rows.line_values else {})
        if judge or "confidence" in wanted:
            self._judge(rows, result)
        return result

    def _past(self, history: History, new_offer: Offer) -> Past | None:
        """What the known answers say about the new rows. None where training learnt nothing about how ids differ."""
        if not self.takes_history:
            raise InputError("This model cannot use --history. Train an sgpnn-plus or plackett-luce model.")
        if self.random_effects is None:
            return None
        inputs, wide = self.inputs(history.X, history.offer), self._widened(history.offer)
        ranks, scores = wide.widen(history.ranks), wide.widen(_or_unknown(history.scores, history.offer))
        known = Known(inputs, self._base_forecast(inputs, NEEDED), ranks, scores, history.ids)
        weights = None
        if self.recency and history.times is not None:
            weights = self.recency.weights_by_id(history.times, history.ids)
        posterior = self.random_effects.posterior(known, weights)
        return Past(posterior, history.new_ids, _or_unknown(history.measured, new_offer))

    def _cells_per_row(self, offer: Offer) -> int:
        """About the size of the largest table that a row needs. Each line may need all of its row's features."""
        if self.state is not None and self.state.makes_tables:
            return max(self.encoder.width, sum(self._widths(offer.sizes)))
        return self.encoder.width * ceil(offer.line_count / len(offer))

    def _widened(self, offer: Offer) -> Widened:
        return Widened(offer, self._widths(offer.sizes))

    def _widths(self, sizes: Sequence[int]) -> tuple[int, ...]:
        return tuple(
            size if levels is None or self.native_ordinal else len(levels)
            for size, levels in zip(sizes, self.levels, strict=True)
        )

    def _read(self, X: Features, offer: Offer | None, reader: str = "the model") -> _Rows:
        values = self.schema.read(X, reader)
        offer = Offer(self.sizes, len(values)) if offer is None else offer
        if len(offer) != len(values):
            raise InputError(f"The offer is not that of these {len(values):,} rows. Take both from one dataset.")
        if tuple(offer.sizes) != self.sizes and not (self.takes_new_labels and len(offer.sizes) == len(self.sizes)):
            raise InputError(f"The offer has {sum(offer.sizes)} labels, but {reader} has {sum(self.sizes)}.")
        if self.lines is None:
            return _Rows(values, offer.with_values(None), None)
        if self.lines.columns is not None:
            values, offer = lines_from_columns(values, self.lines.columns, offer)
        return _Rows(values, *self.lines.read(offer))

    def _forecast(self, inputs: Inputs, wanted: Set[Output], past: Past | None) -> Forecast:
        """The base forecast plus the random effects."""
        if self.pick_scores and wanted & {"scores", "interval"}:
            wanted = wanted | {"first"}
        effects = self.random_effects
        if effects is None or not (past or effects.add_without_history(wanted)):
            return self._base_forecast(inputs, wanted)
        forecast = self._base_forecast(inputs, wanted | NEEDED)
        effects.apply(forecast, inputs, wanted, past, self.ties)
        return forecast

    def _base_forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        if self.state is None:
            return _even_forecast(inputs.offer, wanted)
        # Only the base is held at the edge: for the random effects, next week's row would pass for last week's.
        held = inputs if self.region is None else replace(inputs, X=self.region.held_at_edges(inputs.X))
        return self.state.forecast(held, wanted)

    def _outputs(self, forecast: Forecast, wanted: Set[Output], offer: Offer, wide: Widened) -> dict[str, np.ndarray]:
        """The fields of a `Prediction`, as far as they are wanted and the method gives them."""
        outputs = {}
        if "costs" in wanted and forecast.costs is not None:
            outputs["ranks"] = self._ranks(forecast.costs, offer.bare(), wide.offer.bare())
        if "pairwise" in wanted and forecast.pairwise is not None:
            outputs["pairwise"] = self._pairwise(forecast.pairwise, offer.sizes)
        if "confidence" in wanted and forecast.confidence is not None:
            is_ranking = [levels is None for levels in self.levels]
            outputs["confidence"] = np.where(is_ranking, forecast.confidence, np.nan).astype(np.float64)
        if self.pick_scores and forecast.first is not None:
            other, picked = self.pick_scores
            scores, interval = marked_scores(forecast.first, np.zeros_like(forecast.first), [other, other, picked])
            forecast = replace(forecast, scores=scores, interval=interval)
        for name in ("first", "scores", "interval", "utilities"):
            if name in wanted and (values := getattr(forecast, name)) is not None:
                outputs[name] = wide.narrow(values)
        if "first" in outputs:
            outputs["first"] = offer.per_line(_shares, outputs["first"])
        return outputs

    def _ranks(self, costs: np.ndarray, offer: Offer, wide: Offer) -> np.ndarray:
        """Ranks for the lines of the user's `offer`, from costs for those of the method's."""
        if not np.isfinite(costs).all():
            raise FloatingPointError("The model diverged: its predictions hold NaN or infinity.")
        subgroups = []
        for index, levels in enumerate(self.levels):
            own = wide.of_subgroups(costs, index)
            if levels is not None:
                place = np.rint(own) if self.native_ordinal else permutation(own.reshape(-1, len(levels)))[:, 0]
                subgroups.append(levels[place.clip(1, len(levels)).astype(int) - 1])
            elif self.costs_are_ranks:
                subgroups.append(own.clip(0, offer.sizes[index]).astype(int))
            else:
                # Nothing but their order in the file tells equal nameless alternatives apart, and that must not count.
                subgroups.append(ranks_on_offer(offer.subgroups(index), own, self.ties or self.nameless))
        return offer.interleaved(subgroups)

    def _pairwise(self, blocks: list[np.ndarray], sizes: Sequence[int]) -> np.ndarray:
        pairwise = np.full((len(blocks[0]), sum(sizes), sum(sizes)), np.nan)
        for block, levels, labels in zip(blocks, self.levels, slices(sizes), strict=True):
            if levels is None:
                pairwise[:, labels, labels] = block
        return pairwise

    def _judge(self, rows: _Rows, result: Prediction) -> None:
        """Note which rows lie outside the training data, and take back their confidence."""
        count = len(rows.values)
        for reader, values in ((self, rows.values), (self.lines, rows.line_values)):
            if reader is None or reader.region is None or values is None:
                continue
            cell_rows = np.arange(count) if reader is self else rows.offer.rows
            cells = reader.region.outside(values, reader.encoder.scale)
            features = reader.schema.numeric + reader.schema.categorical
            for column in np.flatnonzero(cells.any(axis=0)):
                result.outside[features[column].name] = np.bincount(cell_rows[cells[:, column]], minlength=count) > 0
        if result.outside and result.confidence is not None:
            result.confidence[np.any(list(result.outside.values()), axis=0)] = np.nan


def ranks_on_offer(offer: Offer, costs: np.ndarray, ties: bool) -> np.ndarray:
    """Ranks from 1 for the lowest cost of each ranking."""
    return offer.per_line(canonical if ties else permutation, costs).astype(int, copy=False)


def _shares(chances: np.ndarray) -> np.ndarray:
    """Rankings × their chances, scaled to add up to 1."""
    positive = np.maximum(chances, np.finfo(float).tiny)
    return positive / positive.sum(axis=1, keepdims=True)


def _or_unknown(scores: np.ndarray | None, offer: Offer) -> np.ndarray:
    return np.full(offer.line_count, np.nan) if scores is None else scores


def _even_forecast(offer: Offer, wanted: Set[Output]) -> Forecast:
    """The forecast of a model that has learnt nothing."""
    forecast = Forecast.of_utilities(offer, np.zeros(offer.line_count), wanted)
    return replace(forecast, confidence=np.zeros(offer.counts.shape), scores=np.full(offer.line_count, np.nan))
