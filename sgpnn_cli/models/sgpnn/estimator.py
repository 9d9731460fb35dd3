"""`PNN` and `SGPNN`: the networks of Elgharabawy, Prasad and Lin, "Subgroup Preference Neural Network" (2021)."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.features import Features, as_table
from sgpnn_cli.models.parameters import Count, Positive, Rate, Seed
from sgpnn_cli.models.sgpnn import kernel
from sgpnn_cli.models.sgpnn.state import Activation, StairNetwork, number_inputs, outputs
from sgpnn_cli.models.sgpnn.training import epoch_picks, train, weighted_picks
from sgpnn_cli.rankings.forms import has_ties, rank_targets, slices
from sgpnn_cli.rankings.metrics import evaluate_subgroups, headline

Hidden = Annotated[int, Field(ge=1, le=10_000)]
Epochs = Annotated[int, Field(ge=1, le=20_000)]
Depth = Annotated[int, Field(ge=1, le=16)]
Gradient = Literal["constant", "exact"]

_EPOCHS_PER_CHECK = 20


class PNN(Ranker):
    """Preference neural network: a hidden and an output layer of stairstep units, updated after every row.

    The error of a label with target t and output y is 2(t − y) / (n(n² − 1)), from Spearman's rho. Training ends at
    the epoch limit, or when training rho is 1. docs/methods.md describes every parameter.

    Under dropout the weights keep growing, and a long fit gets worse even on its training rows. So of every 20th
    epoch and the last, the one with the best training score is kept.

    With `ties`, outputs on one plateau tie, if any training row has a tie. With weights, an epoch draws rows in
    proportion to them.

    After `fit`, `n_epochs_` is the number of epochs run, `kept_epoch_` the one that predicts, and `learning_curve_`
    holds the training rho of each subgroup (columns) after each of `curve_epochs_` (rows).

    >>> PNN(epochs=50, random_state=0).fit([[0], [1]], [[1, 2, 3], [3, 2, 1]]).predict([[0], [1]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    state = StairNetwork
    standardise = "plain"  # the paper scales each number by its range, outliers included
    native_ordinal = uses_weights = True

    def __init__(
        self,
        *,
        hidden: Hidden = 100,
        boundary: Positive | None = None,
        learning_rate: Positive | list[Positive] = 0.05,
        epochs: Epochs = 1000,
        dropout: Rate = 0.0,
        gradient: Gradient = "constant",
        activation: Activation = "stairstep",
        depth: Depth = 1,
        epoch_rows: Count | None = None,
        curve_points: Count = 10,
        ties: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.hidden = hidden
        self.boundary = boundary
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.dropout = dropout
        self.gradient = gradient
        self.activation = activation
        self.depth = depth
        self.epoch_rows = epoch_rows
        self.curve_points = curve_points
        self.ties = ties
        self.random_state = random_state

    @property
    def output_weights_(self) -> np.ndarray:
        """Labels × hidden units: the weights of the output layers."""
        state = self.fitted_.state
        if not isinstance(state, StairNetwork):
            raise AttributeError("The training rows held no preference, so there is no network.")
        heads, inner = state.network().heads, (state.depth - 1) * state.weights.shape[1]
        return np.vstack([state.weights[head["first_row"] + inner :][: head["labels"]] for head in heads])

    def _fit(self, data: Training) -> StairNetwork:
        return self._learn(data, [len(data.X)], np.zeros(len(data.origins), int), np.zeros(len(data.widths), int))

    def _learn(
        self, data: Training, counts: Sequence[int], column_source: np.ndarray, head_source: np.ndarray
    ) -> StairNetwork:
        """Fit on rows whose encoded columns and subgroups come from sources with `counts` rows each."""
        rates = np.atleast_1d(self.learning_rate)
        if len(rates) not in (1, len(data.widths)):
            raise InputError(f"learning_rate needs one value, or one for each of the {len(data.widths)} subgroups.")
        weight_rng, order_rng, dropout_rng = self._rng().spawn(3)
        state = self._untrained(data, weight_rng)
        targets = [_targets(data.ranks[:, at], state.ties) for at in slices(data.widths)]
        rows = state.rows(data.X)._replace(targets=np.hstack(targets).astype(np.float32, order="C"))
        rows.number_source[1 : data.n_numbers + 1] = column_source[: data.n_numbers]
        rows.flag_source[:] = column_source[[data.n_numbers + at.start for at in slices(state.flag_widths)]]
        rows.head_source[:] = head_source
        net = state.network()._replace(exact=self.gradient == "exact")
        net.heads["rate"] = rates
        steps = self.epoch_rows or max(counts)
        if data.weights is None:
            picks = epoch_picks(counts, steps, order_rng)
        else:
            picks = weighted_picks(data.weights, steps, order_rng)
        with np.errstate(invalid="ignore", over="ignore"):
            state.weights, state.biases = self._best_epoch(
                train(net, rows, picks, self.dropout, dropout_rng), rows, data
            )
        return state

    def _untrained(self, data: Training, rng: np.random.Generator) -> StairNetwork:
        blocks = [data.ranks[:, at] for at in slices(data.widths)]
        edges = [
            block.shape[1] if block.shape[1] > 1 else int(np.fmax.reduce(block, None, initial=2)) for block in blocks
        ]
        flag_widths = [len(list(columns)) for _, columns in groupby(data.origins[data.n_numbers :])]
        units = number_inputs(data.n_numbers) + sum(flag_widths)
        units += len(blocks) * (self.depth - 1) * self.hidden + sum(data.widths)
        numbers = data.X[:, : data.n_numbers]
        return StairNetwork(
            weights=rng.uniform(-0.5, 0.5, (units, self.hidden)).astype(np.float32),
            biases=rng.uniform(-0.5, 0.5, units).astype(np.float32),
            low=numbers.min(axis=0),
            high=numbers.max(axis=0),
            flag_widths=flag_widths,
            sizes=list(data.widths),
            edges=edges,
            depth=int(self.depth),
            activation=self.activation,
            boundary=float(self.boundary or 2 * max(edges)),
            sharpness=kernel.SHARPNESS,
            ties=bool(self.ties) and any(map(has_ties, blocks)),
        )

    def _best_epoch(
        self, epochs: Iterator[tuple[kernel.Network, bool]], rows: kernel.Rows, data: Training
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run `epochs` to their end, record the learning curve, and return the weights and biases to keep."""
        due = {0, *np.rint(np.geomspace(self.epochs, 1, self.curve_points)).astype(int).tolist()}
        curve, best = {}, -np.inf
        for epoch, (net, perfect) in enumerate(epochs):
            done = (perfect and epoch > 0) or epoch == self.epochs
            competes = done or bool(self.dropout and epoch and epoch % _EPOCHS_PER_CHECK == 0)
            if epoch in due or competes:
                if not np.isfinite(net.weights).all():
                    raise FloatingPointError(f"The weights diverged by epoch {epoch}. Lower learning_rate.")
                goal = "tau_x" if net.ties else "tau"
                results = evaluate_subgroups(
                    data.ranks, outputs(net, rows), data.widths, weights=data.weights, names=["rho", goal]
                )
                if epoch in due or done:
                    curve[epoch] = [result.get("rho", np.nan) for result in results]
                if competes and not (score := headline(results, goal)) < best:
                    best, self.kept_epoch_ = score, epoch
                    kept = net.weights[:, : self.hidden].copy(), net.biases.copy()
            if done:
                break
        self.n_epochs_, self.curve_epochs_ = epoch, np.array([*curve])
        self.learning_curve_ = np.array([*curve.values()])
        return kept


def _targets(ranks: np.ndarray, ties: bool) -> np.ndarray:
    """What one subgroup's outputs aim at. Tied labels can only share a plateau if their target is a whole number."""
    if ranks.shape[1] == 1:
        return ranks
    return np.floor(rank_targets(ranks)) if ties else rank_targets(ranks)


class SGPNN(PNN):
    """Subgroup preference neural network: a `PNN` whose subgroups share the hidden pre-activation x·W.

    Each subgroup applies its own stairstep and output layer. W receives the sum of their errors, each times its own
    learning rate. `subgroups` gives their sizes; `None` is one group, and a size of 1 is an ordinal target.
    """

    def __init__(
        self,
        subgroups: list[Count] | None = None,
        *,
        hidden: Hidden = 100,
        boundary: Positive | None = None,
        learning_rate: Positive | list[Positive] = 0.05,
        epochs: Epochs = 1000,
        dropout: Rate = 0.0,
        gradient: Gradient = "constant",
        activation: Activation = "stairstep",
        depth: Depth = 1,
        epoch_rows: Count | None = None,
        curve_points: Count = 10,
        ties: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.subgroups = subgroups
        super().__init__(
            hidden=hidden,
            boundary=boundary,
            learning_rate=learning_rate,
            epochs=epochs,
            dropout=dropout,
            gradient=gradient,
            activation=activation,
            depth=depth,
            epoch_rows=epoch_rows,
            curve_points=curve_points,
            ties=ties,
            random_state=random_state,
        )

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
            fitted.state = self._learn(data, counts, feature_source[data.origins], head_source)
        self.fitted_ = fitted
        return self
