"""The step that every method shares from the arguments of `fit` to `Training`. Nothing here imports scikit-learn."""

from collections.abc import Sized
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sgpnn_cli.errors import InputError
from sgpnn_cli.models import arguments
from sgpnn_cli.models.arguments import LineFeatures
from sgpnn_cli.models.contract import State, Training
from sgpnn_cli.models.encoding import Encoder, Standardise
from sgpnn_cli.models.features import (
    Features,
    Table,
    Values,
    as_table,
    column_labels,
    column_names,
    lines_note,
    take,
)
from sgpnn_cli.models.fitted import Fitted
from sgpnn_cli.models.lines import LineEncoder, Widened, lines_from_columns
from sgpnn_cli.models.parameters import Checked
from sgpnn_cli.models.region import Region
from sgpnn_cli.models.schema import Schema
from sgpnn_cli.rankings.copies import copy_groups
from sgpnn_cli.rankings.offers import Offer


class Preparation(Checked):
    """What a method declares about the data that it takes, and the checks and encoding that follow from it.

    Four parameters, where a method has them, are handled here: with `subgroups` it learns several subgroups together,
    with `target="scores"` its `y` holds scores, and with `ties` equal costs share a rank. With `coding="paper"` it also
    gets the rows that rank nothing, and its costs are the ranks themselves, with 0 for an unranked label.

    An ordinal target reaches `_fit` as a ranking of the row among the thresholds between its levels, so every ranker
    can learn one. A subclass that sets `native_ordinal` gets a single column of 1, 2, ... instead, and its cost for
    that column is the predicted level.
    """

    state: ClassVar[type[State]]
    standardise: ClassVar[Standardise] = True  # "plain" is by mean and deviation, without regard to outliers
    native_ordinal: ClassVar[bool] = False
    most_one_hot: ClassVar[int | None] = None  # a feature with more categories arrives in `codes`
    uses_weights: ClassVar[bool] = False
    uses_scores: ClassVar[bool] = False
    holds_rows: ClassVar[bool] = False  # whether the state holds training rows
    reads_lines: ClassVar[bool] = False  # if not, it needs named labels, and line features as columns of `X`
    ignores_features: ClassVar[bool] = False
    learns_history: ClassVar[bool] = False  # then the subclass writes `_fit_with_forecast`
    weighs_recent: ClassVar[bool] = False  # then, with times, it gets weights that fade with a row's age

    def check_shape(self, rows: int, labels: int) -> None:
        """Raise `InputError` if a subgroup of this shape is past the method's limits."""

    def _takes_scores(self) -> bool:
        return getattr(self, "target", None) == "scores"

    def _predicts_ties(self) -> bool:
        return bool(getattr(self, "ties", False)) or self._codes_as_paper()

    def _codes_as_paper(self) -> bool:
        return getattr(self, "coding", None) == "paper"

    def _prepare(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        label_features: Features | None = None,
        line_features: LineFeatures | None = None,
        offer: Offer | None = None,
        every_row: bool = False,
        times: ArrayLike | None = None,
    ) -> tuple[Fitted, Training | None]:
        """All of `fit` but the state. There is no `Training` where nothing can be learnt.

        Rows that say nothing are left out, unless the method wants `every_row`.
        """
        self.check_params()
        X = as_table(X)
        ranks, scores, offer = self._read_answers(X, y, offer)
        weights = arguments.read_sample_weights(sample_weight, len(X))
        ids = None if groups is None else arguments.read_groups(groups, len(X))
        moments = None if times is None else arguments.read_times(times, len(X))

        kept = arguments.telling_rows(offer, ranks, scores is not None, weights, every_row or self._codes_as_paper())
        if len(kept) < len(X):
            weights, ids, moments = (None if each is None else each[kept] for each in (weights, ids, moments))
            scores = None if scores is None else offer.of_rows(scores, kept)
            X, ranks, offer = take(X, kept), offer.of_rows(ranks, kept), offer.take(kept)
        weights = self._checked_weights(weights)
        ids = copy_groups(X, offer, ranks) if ids is None else pd.factorize(ids)[0]
        levels = [
            arguments.ordinal_levels(offer.of_subgroups(ranks, index)) if size == 1 else None
            for index, size in enumerate(offer.sizes)
        ]
        fitted, values, offer = self._fit_encoding(X, ranks, offer, levels, line_features)
        marks = arguments.marks_of(offer, scores) if scores is not None and "first" in self.state.offers else None
        if marks is not None and marks[0] == marks[1]:  # only picks are marked, so the ranks say all that the scores do
            fitted.pick_scores, scores = tuple(marks[1:].tolist()), None
        self.n_features_in_, self.label_names_ = len(fitted.schema.fields), column_names(y)
        self._x_columns, self._y_columns = column_labels(X), column_labels(y)
        described = None
        if label_features is not None:
            names = self.label_names_ if self._y_columns is None else self._y_columns.tolist()
            described = arguments.read_label_features(label_features, names, sum(offer.sizes))
        fitted.costs_are_ranks = self._codes_as_paper() and not np.isnan(ranks).all()
        are_alike = offer.nameless and offer.values is None  # nothing tells such alternatives apart
        if are_alike or not (fitted.costs_are_ranks or _teaches(offer, ranks, scores, levels)):
            return fitted, None

        self.check_shape(len(X), max(fitted.widths))
        wide = Widened(offer, fitted.widths)
        return fitted, Training(
            **vars(fitted.encoder.inputs(values, wide.offer)),
            n_numbers=fitted.encoder.n_numbers,
            origins=fitted.encoder.origins(fitted.schema),
            code_levels=fitted.encoder.code_levels,
            line_ranks=wide.offer.interleaved(self._as_rankings(offer, ranks, levels)) if 1 in offer.sizes else ranks,
            ordinal=tuple(target_levels is not None for target_levels in levels),
            groups=ids,
            weights=weights,
            line_scores=None if scores is None else wide.widen(scores),
            label_features=None if described is None else described.repeat(wide.label_copies, axis=0),
            fingerprints=values.fingerprints() if self.learns_history else None,
            times=moments,
        )

    def _as_rankings(self, offer: Offer, ranks: np.ndarray, levels: list[np.ndarray | None]) -> list[np.ndarray]:
        """Each subgroup's ranks, with an ordinal target in the form that the method takes."""
        subgroups = [offer.of_subgroups(ranks, index) for index in range(len(levels))]
        for index, target_levels in enumerate(levels):
            if target_levels is not None:
                target = subgroups[index][:, None]
                places = np.where(np.isnan(target), np.nan, np.searchsorted(target_levels, target) + 1)
                table = places if self.native_ordinal else arguments.among_thresholds(places, len(target_levels))
                subgroups[index] = table.ravel()
        return subgroups

    def _read_answers(self, X: Table, y: ArrayLike, offer: Offer | None) -> tuple[np.ndarray, np.ndarray | None, Offer]:
        """The lines' ranks and scores, and their offer, as far as the method reads them."""
        name = type(self).__name__
        if offer is None and lines_note(X).get("features") and not self.ignores_features:
            how = "Pass offer=data.offer too" if self.reads_lines else f"Fit {name} on the dataset's wide() form"
            raise InputError(f"X lacks its dataset's line features. {how}.")
        ranks, scores, offer = arguments.read_answers(y, getattr(self, "subgroups", None), self._takes_scores(), offer)
        require_same_rows(X, offer)
        if not self.reads_lines:
            _require_table(offer, name)
        offer = offer if self.reads_lines and not self.ignores_features else offer.bare()
        return ranks, scores if self.uses_scores else None, offer

    def _fit_encoding(
        self,
        X: Table,
        ranks: np.ndarray,
        offer: Offer,
        levels: list[np.ndarray | None],
        line_features: LineFeatures | None,
    ) -> tuple[Fitted, Values, Offer]:
        """A model that lacks only its state, the rows' values, and their offer with encoded lines."""
        schema = Schema.fit(X)
        values = schema.read(X)
        columns, on_one_scale, line_encoder = None, [], None
        if line_features:
            columns = arguments.read_line_features(line_features, schema, sum(offer.sizes))
            if self.reads_lines and not self.ignores_features:
                values, offer = lines_from_columns(values, columns, offer)
            else:
                on_one_scale = [np.unique(places) for places in columns]
        if offer.values is not None:
            line_encoder, offer = LineEncoder.of(offer, columns)
        encoder = Encoder.of(values, schema, self.standardise, self.most_one_hot, on_one_scale)
        promises = self.state.offers & {"confidence", "first"} and not self.ignores_features
        times_ranked = np.bincount(offer.labels, ~np.isnan(ranks), sum(offer.sizes))
        fitted = Fitted(
            schema=schema,
            encoder=encoder,
            region=Region.of(values, encoder.scale) if promises else None,
            sizes=tuple(offer.sizes),
            levels=levels,
            native_ordinal=self.native_ordinal,
            ties=self._predicts_ties(),
            unranked=np.flatnonzero((times_ranked == 0) & (not offer.nameless)),
            state=None,
            reads_lines=self.reads_lines,
            nameless=offer.nameless,
            lines=line_encoder,
        )
        return fitted, values, offer

    def _checked_weights(self, weights: np.ndarray | None) -> np.ndarray | None:
        if weights is None or (weights == 1).all():
            return None
        if self.uses_weights:
            return weights
        if np.ptp(weights) > 0:
            raise InputError(
                f"{type(self).__name__} cannot use weights. Choose another method, or leave the weights out."
            )
        return None


def require_same_rows(X: Any, y: Sized) -> None:
    if len(X) != len(y):
        raise InputError(f"X has {len(X)} rows, but y has {len(y)}.")


def _require_table(offer: Offer, name: str) -> None:
    """Refuse an offer that a method on tables cannot learn from."""
    problem = "the alternatives have no names" if offer.nameless else offer.why_no_table()
    if problem:
        raise InputError(f"{name} needs a column for each label, but {problem}. Use sgpnn-plus or plackett-luce.")
    if offer.values is not None:
        raise InputError(f"{name} takes line features as columns of X. Fit it on the dataset's wide() form.")


def _teaches(offer: Offer, ranks: np.ndarray, scores: np.ndarray | None, levels: list[np.ndarray | None]) -> bool:
    """Whether there is anything to learn: two different scores or levels, or a strict preference."""
    if scores is not None and np.fmax.reduce(scores) > np.fmin.reduce(scores):
        return True
    return any(
        (offer.of_subgroups(ranks, index) > 1).any() if target_levels is None else len(target_levels) > 1
        for index, target_levels in enumerate(levels)
    )
