"""What a method learns from, and what it gives back. Nothing here imports scikit-learn."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np

from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Offer, chances
from sgpnn_cli.rankings.pairs import logistic
from sgpnn_cli.stats.periods import periods

Output = Literal["costs", "pairwise", "confidence", "first", "scores", "interval", "utilities"]
PER_LINE = ("costs", "first", "scores", "interval", "utilities")
_MOST_HELD_OUT = 0.6  # of rows in time. What is learnt from less than the rest says little about the whole


@dataclass(frozen=True)
class Inputs:
    """The encoded features of some rows.

    `X` holds the numbers first, then 0/1 columns for gaps and categories, and always at least one column. A categorical
    feature with more levels than the method's `most_one_hot` is a column of `codes` instead, with -1 for an empty or
    unseen category. The line features of the `offer` are encoded and standardised.
    """

    X: np.ndarray
    codes: np.ndarray
    offer: Offer

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> "Inputs":
        """Some rows, given by their numbers."""
        return Inputs(self.X[rows], self.codes[rows], self.offer.take(rows))


@dataclass(frozen=True)
class Training(Inputs):
    """The rows that a method learns from. Each ranks two labels of some subgroup, or has a level or a score."""

    n_numbers: int
    origins: np.ndarray  # the raw feature behind each column of `X`; empty where there are no features
    code_levels: tuple[int, ...]  # of each column of `codes`
    line_ranks: np.ndarray  # canonical
    ordinal: tuple[bool, ...]  # which subgroups stand for an ordinal target
    groups: np.ndarray  # from 0; rows of one group stay on one side of every split
    weights: np.ndarray | None = None  # positive: how many rows each stands for
    line_scores: np.ndarray | None = None  # higher is better, and NaN is unknown
    label_features: np.ndarray | None = None  # a row per label, encoded and standardised
    fingerprints: np.ndarray | None = None  # a hash of each row's raw features, which no other row changes
    times: np.ndarray | None = None  # with them, held-out rows are later than those learnt from, in any group
    has_faded: bool = False  # whether the weights fall with a row's age

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(self.offer.sizes)

    @property
    def row_weights(self) -> np.ndarray:
        """The `weights`, or else ones."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def ranks(self) -> np.ndarray:
        """Rows × labels, for a method that needs a table."""
        return self.offer.table(self.line_ranks)

    @cached_property
    def scores(self) -> np.ndarray | None:
        return None if self.line_scores is None else self.offer.table(self.line_scores)

    def periods(self, count: int, share: float = 1) -> np.ndarray | None:
        """The rows' `periods`, over at most that `share` of their weight. None unless they have several moments."""
        if self.times is None or not np.ptp(self.times):
            return None
        return periods(self.times, count, min(share, _MOST_HELD_OUT), self.weights)

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            **vars(super().take(rows)),
            line_ranks=self.offer.of_rows(self.line_ranks, rows),
            groups=np.unique(self.groups[rows], return_inverse=True)[1],
            weights=None if self.weights is None else self.weights[rows],
            line_scores=None if self.line_scores is None else self.offer.of_rows(self.line_scores, rows),
            fingerprints=None if self.fingerprints is None else self.fingerprints[rows],
            times=None if self.times is None else self.times[rows],
        )

    def subgroup(self, index: int) -> Self:
        """The same rows with one subgroup. It has scores only if it knows some."""
        offer, described = self.offer, self.label_features
        scores = None if self.line_scores is None else offer.of_subgroups(self.line_scores, index)
        return replace(
            self,
            offer=offer.subgroups(index),
            line_ranks=offer.of_subgroups(self.line_ranks, index),
            ordinal=(self.ordinal[index],),
            line_scores=None if scores is None or np.isnan(scores).all() else scores,
            label_features=None if described is None else described[offer.labels_of(index)],
        )


@dataclass
class Forecast:
    """All that was asked of a model for some rows. The outputs of `PER_LINE` have a value for each line."""

    costs: np.ndarray | None = None  # lower ranks earlier, and with `ties` equal costs share a rank
    pairwise: list[np.ndarray] | None = None  # per subgroup, rows × labels × labels: P(i precedes j, if they differ)
    confidence: np.ndarray | None = None  # rows × subgroups: the expected tau
    first: np.ndarray | None = None  # the probability of being the subgroup's best on offer
    scores: np.ndarray | None = None  # the expected score
    interval: np.ndarray | None = None  # a low and a high end: the score lies between them with a probability of 90%
    utilities: np.ndarray | None = None  # log-worths, whose differences are about the pairs' log-odds

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "Forecast":
        """The forecast with a function applied to each output of `PER_LINE` that it has."""
        present = (name for name in PER_LINE if getattr(self, name) is not None)
        outputs: dict[str, Any] = {name: function(getattr(self, name)) for name in present}
        return replace(self, **outputs)

    @classmethod
    def of_utilities(cls, offer: Offer, utilities: np.ndarray, wanted: Set[Output], sharpness: float = 1.0) -> Self:
        """The order and the chances of the Plackett–Luce model. `sharpness` is a factor for the first place."""
        result = cls(costs=-utilities, utilities=utilities)
        if "first" in wanted:
            result.first = offer.per_line(chances, sharpness * utilities)
        if "pairwise" in wanted:
            table = offer.table(utilities)
            result.pairwise = [logistic(table[:, at, None] - table[:, None, at]) for at in slices(offer.sizes)]
        return result

    @staticmethod
    def joined(subgroups: Sequence["Forecast"], offer: Offer) -> "Forecast":
        """The lines' forecasts of single subgroups as one. An output that only some have is NaN for the others."""
        result = Forecast()
        for name in get_args(Output):
            parts = [getattr(subgroup, name) for subgroup in subgroups]
            if all(part is None for part in parts):
                continue
            for index, size in enumerate(offer.sizes):
                if parts[index] is None:
                    rows, lines = len(offer), offer.counts[:, index].sum()
                    shapes = {"pairwise": (1, rows, size, size), "confidence": (rows, 1), "interval": (lines, 2)}
                    parts[index] = np.full(shapes.get(name, lines), np.nan)
            if name == "pairwise":
                result.pairwise = [table for (table,) in parts]
            else:
                setattr(result, name, offer.interleaved(parts) if name in PER_LINE else np.hstack(parts))
        return result


@dataclass(frozen=True)
class Known:
    """Rows whose answers are known when predicting, with the state's own `forecast` for them."""

    inputs: Inputs
    forecast: Forecast
    ranks: np.ndarray  # of each line
    scores: np.ndarray  # NaN where there is none
    ids: np.ndarray  # equal numbers mean one id
    times: np.ndarray | None = None


class State:
    """A fitted method: a dataclass of arrays, numbers, text, and lists and dataclasses of those.

    Its fields are the method's part of the model file, so they hold every constant that decides a prediction. A state
    that only ranks writes `costs`, as rows × labels. One that gives more lists it in `offers`, and writes `forecast`.
    """

    offers: ClassVar[frozenset[Output]] = frozenset({"costs"})
    makes_tables: ClassVar[bool] = True  # of rows × all labels, whatever is on offer

    def costs(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        return Forecast(inputs.offer.from_table(self.costs(inputs.X)))
