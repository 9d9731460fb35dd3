"""`PNN` and `SGPNN`: the networks of Elgharabawy, Prasad and Lin, "Subgroup Preference Neural Network" (2021)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from itertools import groupby
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.features import Features, as_table
from sgpnn_cli.models.parameters import Coding, Count, Positive, Rate, Seed, with_parameters
from sgpnn_cli.models.sgpnn.activation import SHARPNESS
from sgpnn_cli.models.sgpnn.layout import lay_out_targets
from sgpnn_cli.models.sgpnn.state import Activation, StairNetwork, number_inputs
from sgpnn_cli.models.sgpnn.targets import output_targets
from sgpnn_cli.models.sgpnn.training import Trainer, epoch_picks, weighted_picks
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.metrics import evaluate_subgroups

Hidden = Annotated[int, Field(ge=1, le=10_000)]
Epochs = Annotated[int, Field(ge=1, le=20_000)]
Depth = Annotated[int, Field(ge=1, le=16)]
Gradient = Literal["constant", "exact"]

_EPOCHS_PER_CHECK = 20  # under dropout; a check costs about as much as one epoch


@with_parameters
class PNN(Ranker):
    """Preference neural network: a hidden and an output layer of stairstep units, updated after every row.

    The error of a label with target t and output y is 2(t − y) / (n(n² − 1)), from Spearman's rho. Training ends at
    the epoch limit, or when training rho is 1. docs/methods.md describes every parameter.

    Under dropout the weights keep growing, and a long fit gets worse even on its training rows. So of every 20th
    epoch and the last, the one with the best training score is kept.

    With `ties`, outputs on one plateau tie. With `coding="paper"`, an unranked label has the target 0, tied labels
    have dense targets such as (1, 2, 2, 3), and `predict` gives each output's plateau as it is, from 0 to n. With
    weights, an epoch draws rows in proportion to them.

    After `fit`, `n_epochs_` is the number of epochs run, `kept_epoch_` the one that predicts, and `learning_curve_`
    holds the training rho of each subgroup (columns) after each of `curve_epochs_` (rows).

    >>> PNN(epochs=50, random_state=0).fit([[0], [1]], [[1, 2, 3], [3, 2, 1]]).predict([[0], [1]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    state = StairNetwork
    standardise = "plain"  # the paper scales each number by its range, outliers included
    native_ordinal = uses_weights = True

    _: KW_ONLY
    hidden: Hidden = 100
    boundary: Positive | None = None
    learning_rate: Positive | list[Positive] = 0.05
    epochs: Epochs = 1000
    dropout: Rate = 0.0
    gradient: Gradient = "constant"
    activation: Activation = "stairstep"
    depth: Depth = 1
    epoch_rows: Count | None = None
    curve_points: Count = 10
    ties: bool = False
    coding: Coding = "order"
    random_state: Seed = None

    @property
    def output_weights_(self) -> np.ndarray:
        """Labels × hidden units: the weights of the output layers."""
        state = self.fitted_.state
        if not isinstance(state, StairNetwork):
            raise AttributeError("The training rows held no preference, so there is no network.")
        return np.vstack([state.weights[head["first_output"] :][: head["labels"]] for head in state.network().heads])

    @staticmethod
    def resolved_params(params: dict[str, Any], sizes: Sequence[int]) -> dict[str, Any]:
        """`params` with the rule b = 2n written out, so that a search fits equal candidates once."""
        if params.get("boundary") is not None or 1 in sizes:  # an ordinal target's n depends on the training rows
            return params
        return params | {"boundary": 2 * max(sizes)}

    def _fit(self, data: Training) -> StairNetwork:
        return self._train(data, [len(data.X)], np.zeros(len(data.origins), int), np.zeros(len(data.widths), int))

    def _train(
        self, data: Training, counts: Sequence[int], column_source: np.ndarray, head_source: np.ndarray
    ) -> StairNetwork:
        """Fit on rows whose encoded columns and subgroups come from sources with `counts` rows each."""
        rates = np.atleast_1d(self.learning_rate)
        if len(rates) not in (1, len(data.widths)):
            raise InputError(f"learning_rate needs one value, or one for each of the {len(data.widths)} subgroups.")
        weight_rng, order_rng, dropout_rng = self._rng().spawn(3)
        state = self._untrained(data, weight_rng)
        net = state.network()._replace(exact=self.gradient == "exact")
        n = np.array(state.edges, float)
        net.heads["rate"] = rates * 2 / (n * (n * n - 1))

        rows = state.rows(data.X)
        first_flag_columns = [data.n_numbers + at.start for at in slices(state.flag_widths)]
        number_source = np.zeros(rows.numbers.shape[1], int)
        number_source[1 : rows.number_count] = column_source[: data.n_numbers]
        rows = rows._replace(in_source=np.equal.outer(range(len(counts)), number_source).astype(np.float32))
        rows.flag_source[:] = column_source[first_flag_columns]
        aims = [output_targets(data.ranks[:, at], data.weights, state.ties, state.zeros) for at in slices(data.widths)]
        targets = lay_out_targets(net, np.hstack(aims), head_source)

        steps = self.epoch_rows or max(counts)
        if data.weights is None:
            picks = epoch_picks(counts, steps, order_rng)
        else:
            picks = weighted_picks(data.weights, steps, order_rng)
        trainer = Trainer(net, rows, targets, picks, steps, self.dropout, dropout_rng)
        with np.errstate(invalid="ignore", over="ignore"):
            state.weights, state.biases = self._best_epoch(trainer, data)
        return state

    def _untrained(self, data: Training, rng: np.random.Generator) -> StairNetwork:
        edges = [_edges(data.ranks[:, at]) for at in slices(data.widths)]
        flag_widths = [len(list(columns)) for _, columns in groupby(data.origins[data.n_numbers :])]
        inputs = number_inputs(data.n_numbers) + sum(flag_widths)
        weight_rows = inputs + len(edges) * (self.depth - 1) * self.hidden + sum(data.widths)
        numbers = data.X[:, : data.n_numbers]
        return StairNetwork(
            weights=rng.uniform(-0.5, 0.5, (weight_rows, self.hidden)).astype(np.float32),
            biases=rng.uniform(-0.5, 0.5, weight_rows).astype(np.float32),
            low=numbers.min(axis=0),
            high=numbers.max(axis=0),
            flag_widths=flag_widths,
            sizes=list(data.widths),
            edges=edges,
            depth=int(self.depth),
            activation=self.activation,
            boundary=float(self.boundary or 2 * max(edges)),
            sharpness=SHARPNESS,
            ties=self._predicts_ties(),
            zeros=self._codes_as_paper(),
        )

    def _best_epoch(self, trainer: Trainer, data: Training) -> tuple[np.ndarray, np.ndarray]:
        """Train to the end, record the learning curve, and return the weights and biases to keep."""
        on_curve = {0, *np.rint(np.geomspace(self.epochs, 1, self.curve_points)).astype(int).tolist()}
        candidates = set(range(_EPOCHS_PER_CHECK, self.epochs, _EPOCHS_PER_CHECK)) if self.dropout else set()
        curve, best_score = {}, -np.inf
        for epoch in sorted({*on_curve, *candidates, self.epochs}):
            trainer.run_until(epoch)
            net = trainer.predictor
            if not np.isfinite(net.weights).all():
                raise FloatingPointError(f"The weights diverged by epoch {trainer.epoch}. Lower learning_rate.")
            is_last = trainer.perfect or epoch == self.epochs
            if is_last or epoch in on_curve:
                results = evaluate_subgroups(
                    data.ranks, trainer.costs(), data.widths, weights=data.weights, names=["rho"]
                )
                curve[trainer.epoch] = [result.get("rho", np.nan) for result in results]
            if is_last or epoch in candidates:
                score = trainer.score(data.weights)
                if np.isnan(score) or score >= best_score:
                    best_score, self.kept_epoch_ = score, trainer.epoch
                    kept = net.weights[:, : self.hidden].copy(), net.biases.copy()
            if is_last:
                break
        self.n_epochs_ = trainer.epoch
        self.curve_epochs_ = np.array(list(curve))
        self.learning_curve_ = np.array(list(curve.values()))
        return kept


def _edges(ranks: np.ndarray) -> int:
    """The edges of one subgroup's stairstep: as many as it has labels, or an ordinal target has levels."""
    if ranks.shape[1] > 1:
        return ranks.shape[1]
    return int(np.fmax.reduce(ranks, axis=None, initial=2))


@with_parameters
class SGPNN(PNN):
    """Subgroup preference neural network: a `PNN` whose subgroups share the hidden pre-activation x·W.

    Each subgroup applies its own stairstep and output layer. W receives the sum of their errors, each times its own
    learning rate. `subgroups` gives their sizes; `None` is one group, and a size of 1 is an ordinal target.
    """

    subgroups: list[Count] | None = None

    def fit_conjoint(self, sources: Sequence[tuple[Features, ArrayLike]]) -> Self:
        """Learn the Cartesian product of several `(X, Y)` without building it.

        `subgroups` lists the sizes of all sources in turn, and `predict` takes their features side by side. An epoch
        has as many rows as the largest source, and draws each source's rows evenly.
        """
        features = [pd.DataFrame(as_table(X)) for X, _ in sources]
        rankings = [np.asarray(Y, float).reshape(len(X), -1) for X, (_, Y) in zip(features, sources, strict=True)]
        counts = [len(X) for X in features]
        cycle = np.arange(max(counts))
        joined = pd.concat([X.iloc[cycle % len(X)].reset_index(drop=True) for X in features], axis=1)
        fitted, data = self._prepare(joined, np.hstack([Y[cycle % len(Y)] for Y in rankings]), every_row=True)
        label_source = np.repeat(np.arange(len(sources)), [Y.shape[1] for Y in rankings])
        if any(label_source[at.start] != label_source[at.stop - 1] for at in slices(fitted.sizes)):
            raise InputError(f"subgroups={self.subgroups} must not put labels of two sources in one subgroup.")
        if data is not None:
            feature_source = np.repeat(np.arange(len(sources)), [X.shape[1] for X in features])
            head_source = label_source[[at.start for at in slices(fitted.sizes)]]
            fitted.state = self._train(data, counts, feature_source[data.origins], head_source)
        self.fitted_ = fitted
        return self
