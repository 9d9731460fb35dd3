"""`PNN` and `SGPNN`: the networks of Elgharabawy, Prasad and Lin, "Subgroup Preference Neural Network" (2021)."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from sgpnn_cli.compiled import aligned_zeros
from sgpnn_cli.errors import InputError
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.encoding import Features
from sgpnn_cli.models.parameters import Count, Positive, Rate, Seed
from sgpnn_cli.models.sgpnn import kernel
from sgpnn_cli.models.sgpnn.lanes import padded
from sgpnn_cli.models.sgpnn.layout import lay_out_heads, scratch_for
from sgpnn_cli.models.sgpnn.training import epoch_picks, train
from sgpnn_cli.rankings.forms import rank_targets, slices
from sgpnn_cli.rankings.metrics import evaluate_subgroups, headline

Hidden = Annotated[int, Field(ge=1, le=10_000)]
Epochs = Annotated[int, Field(ge=1, le=20_000)]
Depth = Annotated[int, Field(ge=1, le=16)]
Activation = Literal["stairstep", "sigmoid", "tanh", "relu", "linear"]
Gradient = Literal["constant", "exact"]

_EPOCHS_PER_CHECK = 20


class PNN(Ranker):
    """Preference neural network: a hidden and an output layer of stairstep units, updated after every row.

    The error of a label with target t and output y is 2(t − y) / (n(n² − 1)), from Spearman's rho. Training ends at
    the epoch limit, or when training rho is 1. docs/methods.md describes every parameter.

    Under dropout the weights keep growing, and a long fit gets worse even on its training rows. So of every 20th
    epoch and the last, the one with the best training score is kept.

    After `fit`, `n_epochs_` is the number of epochs run, `kept_epoch_` the one that predicts, and `learning_curve_`
    holds the training rho of each subgroup (columns) after each of `curve_epochs_` (rows).

    >>> PNN(epochs=50, random_state=0).fit([[0], [1]], [[1, 2, 3], [3, 2, 1]]).predict([[0], [1]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    native_ordinal = True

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
        self.random_state = random_state

    def _fit(self, X: np.ndarray, Y: np.ndarray) -> None:
        self._learn(X, Y, [len(X)], np.zeros(self.n_features_in_, int), np.zeros(len(self.sizes_), int))

    def _learn(
        self, X: np.ndarray, Y: np.ndarray, counts: Sequence[int], feature_source: np.ndarray, head_source: np.ndarray
    ) -> None:
        """Fit on rows whose features and subgroups come from sources with `counts` rows each."""
        rates = np.atleast_1d(self.learning_rate)
        if len(rates) not in (1, len(self.sizes_)):
            raise InputError(f"learning_rate needs one value, or one for each of the {len(self.sizes_)} subgroups.")
        self.edges_ = [
            size if levels is None else max(len(levels), 2)
            for size, levels in zip(self.sizes_, self.levels_, strict=True)
        ]
        self.boundary_ = float(self.boundary or 2 * max(self.edges_))
        numbers = X[:, : self.encoder_.n_numbers_]
        self.low_, self.high_ = numbers.min(axis=0), numbers.max(axis=0)
        blocks = [
            Y[:, at] if size == 1 else rank_targets(Y[:, at])
            for size, at in zip(self.sizes_, slices(self.sizes_), strict=True)
        ]
        rows = self._rows(X, feature_source)._replace(
            targets=np.hstack(blocks).astype(np.float32, order="C"), head_source=head_source.astype(np.uint32)
        )

        weight_rng, order_rng, dropout_rng = np.random.default_rng(self.random_state).spawn(3)
        units = self._inputs() + len(self.sizes_) * (self.depth - 1) * self.hidden + sum(self.sizes_)
        self.weights_ = weight_rng.uniform(-0.5, 0.5, (units, self.hidden)).astype(np.float32)
        self.biases_ = weight_rng.uniform(-0.5, 0.5, units).astype(np.float32)
        net = self._network()
        net.heads["rate"] = rates
        picks = epoch_picks(counts, self.epoch_rows or max(counts), order_rng)
        due = {0, *np.rint(np.geomspace(self.epochs, 1, self.curve_points)).astype(int).tolist()}
        curve, best = {}, -np.inf
        with np.errstate(invalid="ignore", over="ignore"):
            for epoch, (predictor, perfect) in enumerate(train(net, rows, picks, self.dropout, dropout_rng)):
                done = (perfect and epoch > 0) or epoch == self.epochs
                competes = done or bool(self.dropout and epoch and epoch % _EPOCHS_PER_CHECK == 0)
                if epoch in due or competes:
                    if not np.isfinite(predictor.weights).all():
                        raise FloatingPointError(f"The weights diverged by epoch {epoch}. Lower learning_rate.")
                    results = evaluate_subgroups(Y, self._outputs(predictor, rows), self.sizes_)
                    if epoch in due or done:
                        curve[epoch] = [result.get("rho", np.nan) for result in results]
                    if competes and not (score := headline(results)) < best:
                        best, self.kept_epoch_ = score, epoch
                        kept = predictor.weights[:, : self.hidden].copy(), predictor.biases.copy()
                if done:
                    break
        self.weights_, self.biases_ = kept
        self.n_epochs_, self.curve_epochs_, self.learning_curve_ = (
            epoch,
            np.array([*curve]),
            np.array([*curve.values()]),
        )

    def _costs(self, X: np.ndarray) -> np.ndarray:
        return self._outputs(self._network(), self._rows(X, np.zeros(self.n_features_in_, int)))

    def _outputs(self, net: kernel.Network, rows: kernel.Rows) -> np.ndarray:
        costs = np.empty((len(rows.numbers), sum(self.sizes_)), np.float32)
        kernel.predict(net, rows, scratch_for(net, rows.numbers.shape[1], rows.flags.shape[1]), costs)
        return costs

    def _number_inputs(self) -> int:
        """The bias input and the numbers, with a zero to make their count even."""
        return self.encoder_.n_numbers_ // 2 * 2 + 2

    def _inputs(self) -> int:
        return self._number_inputs() + self.encoder_.width_ - self.encoder_.n_numbers_

    def _network(self) -> kernel.Network:
        weights = aligned_zeros(len(self.weights_), padded(self.weights_.shape[1]))
        weights[:, : self.hidden] = self.weights_
        heads = lay_out_heads(self.sizes_, self.edges_, self._inputs(), (self.depth - 1) * self.hidden)
        activation, exact = kernel.ACTIVATIONS.index(self.activation), self.gradient == "exact"
        return kernel.Network(
            weights, self.biases_.copy(), heads, int(self.hidden), int(self.depth), self.boundary_, activation, exact
        )

    def _rows(self, X: np.ndarray, feature_source: np.ndarray) -> kernel.Rows:
        """Numbers scaled to ±b after a bias input of b. A category or a gap is an input of b that is otherwise 0."""
        encoder, b = self.encoder_, self.boundary_
        count, half = encoder.n_numbers_, (self.high_ - self.low_) / 2
        numbers = np.zeros((len(X), self._number_inputs()), np.float32)
        numbers[:, 0] = b
        numbers[:, 1 : count + 1] = (X[:, :count] - (self.low_ + half)) * (b / np.where(half > 0, half, np.inf))
        number_source = np.zeros(numbers.shape[1], np.uint32)
        number_source[1 : count + 1] = feature_source[encoder.numbers_]

        flagged = [*encoder.numbers_[encoder.gaps_], *encoder.categorical_]
        widths = [1] * len(encoder.gaps_) + [len(known) for known in encoder.categories_]
        flags = np.full((len(X), len(flagged)), -1, np.int32)
        row, column = np.nonzero(X[:, count:])
        flags[row, np.repeat(np.arange(len(widths)), widths)[column]] = numbers.shape[1] + column
        no_targets, no_heads = np.empty((0, 0), np.float32), np.empty(0, np.uint32)
        return kernel.Rows(
            numbers, flags, no_targets, number_source, feature_source[flagged].astype(np.uint32), no_heads
        )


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
            random_state=random_state,
        )

    def fit_conjoint(self, sources: Sequence[tuple[Features, ArrayLike]]) -> Self:
        """Learn the Cartesian product of several `(X, Y)` without building it.

        `subgroups` lists the sizes of all sources in turn, and `predict` takes their features side by side. An epoch
        has as many rows as the largest source, and draws each source's rows evenly.
        """
        features = [pd.DataFrame(X) for X, _ in sources]
        rankings = [np.asarray(Y, float).reshape(len(X), -1) for X, (_, Y) in zip(features, sources, strict=True)]
        counts = [len(X) for X in features]
        cycle = np.arange(max(counts))
        joined = pd.concat([X.iloc[cycle % len(X)].reset_index(drop=True) for X in features], axis=1)
        X, Y = self._prepare(joined, np.hstack([Y[cycle % len(Y)] for Y in rankings]))
        label_source = np.repeat(np.arange(len(sources)), [Y.shape[1] for Y in rankings])
        if any(label_source[at.start] != label_source[at.stop - 1] for at in slices(self.sizes_)):
            raise InputError(f"subgroups={self.subgroups} must not put labels of two sources in one subgroup.")
        if self.learnt_:
            feature_source = np.repeat(np.arange(len(sources)), [X.shape[1] for X in features])
            self._learn(X, Y, counts, feature_source, label_source[[at.start for at in slices(self.sizes_)]])
        return self
