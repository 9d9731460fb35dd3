"""What a method learns from, and what it gives back. Nothing here imports scikit-learn."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from typing import ClassVar, Literal, get_args

import numpy as np

from sgpnn_cli.rankings.offers import Lines, Offer

Output = Literal["costs", "pairwise", "confidence", "first", "scores", "interval", "utilities"]


@dataclass(frozen=True)
class Inputs:
    """The encoded features of some rows.

    `X` holds the numbers first, then 0/1 columns for gaps and categories, and always at least one column. A categorical
    feature with more levels than the method's `most_one_hot` is a column of `codes` instead, with -1 for an empty or
    unseen category. Without an `offer`, every label is on offer. Its lines are encoded and standardised.
    """

    X: np.ndarray
    codes: np.ndarray
    offer: Offer | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.X)

    @property
    def offered(self) -> np.ndarray | None:
        """Rows × labels: what is on offer. None where all is."""
        return None if self.offer is None else self.offer.offered

    @property
    def offered_lines(self) -> Lines | None:
        return None if self.offer is None else self.offer.lines

    def take(self, rows: np.ndarray) -> "Inputs":
        """Some rows, given by their numbers."""
        return Inputs(self.X[rows], self.codes[rows], offer=None if self.offer is None else self.offer.take(rows))


@dataclass(frozen=True)
class Training(Inputs):
    """The rows that a method learns from. Each ranks two labels of some subgroup, or has a level or a score."""

    n_numbers: int
    origins: np.ndarray  # the raw feature behind each column of `X`; empty where there are no features
    code_levels: tuple[int, ...]  # of each column of `codes`
    ranks: np.ndarray  # canonical, in subgroups of `widths` columns
    widths: tuple[int, ...]
    ordinal: tuple[bool, ...]  # which subgroups stand for an ordinal target
    groups: np.ndarray  # from 0; rows of one group stay on one side of every split
    weights: np.ndarray | None = None  # positive: how many rows each stands for
    scores: np.ndarray | None = None  # shaped like `ranks`; higher is better, and NaN is unknown
    label_features: np.ndarray | None = None  # a row per column of `ranks`, encoded and standardised
    fingerprints: np.ndarray | None = None  # a hash of each row's raw features, which no other row changes


@dataclass
class Forecast:
    """All that was asked of a model for some rows. Labels are the columns of `Training.ranks`.

    `confidence` and `first` speak of the labels on offer alone. What the other fields hold for a label that is not on
    offer does not matter, as long as it is finite.
    """

    costs: np.ndarray | None = None  # rows × labels: lower ranks earlier, and with `ties` equal costs share a rank
    pairwise: list[np.ndarray] | None = None  # per subgroup, rows × labels × labels: P(i precedes j, if they differ)
    confidence: np.ndarray | None = None  # rows × subgroups: the expected tau
    first: np.ndarray | None = None  # rows × labels: the probability of being the subgroup's best on offer
    scores: np.ndarray | None = None  # rows × labels: the expected score
    interval: np.ndarray | None = None  # rows × labels × 2: where the score lies with a probability of 90%
    utilities: np.ndarray | None = None  # rows × labels: log-worths, whose differences are about the pairs' log-odds

    def of_labels(self, labels: slice) -> "Forecast":
        """The costs, scores and utilities of a run of labels."""
        tables = {name: getattr(self, name) for name in ("costs", "scores", "utilities")}
        return Forecast(**{name: table[:, labels] for name, table in tables.items() if table is not None})

    @staticmethod
    def side_by_side(subgroups: Sequence["Forecast"], rows: int, widths: Sequence[int]) -> "Forecast":
        """The forecasts of single subgroups as one. An output that only some of them have is NaN for the others."""
        result = Forecast()
        for name in get_args(Output):
            blocks = [getattr(subgroup, name) for subgroup in subgroups]
            if all(block is None for block in blocks):
                continue
            for index, width in enumerate(widths):
                if blocks[index] is None:
                    shape = {"pairwise": (width, width), "confidence": (1,), "interval": (width, 2)}.get(name, (width,))
                    blocks[index] = np.full((rows, *shape), np.nan)
                elif name == "pairwise":
                    blocks[index] = blocks[index][0]
            setattr(result, name, blocks if name == "pairwise" else np.hstack(blocks))
        return result


@dataclass(frozen=True)
class Known:
    """Rows whose answers are known when predicting, with the state's own `forecast` for them."""

    inputs: Inputs
    forecast: Forecast
    ranks: np.ndarray
    scores: np.ndarray  # NaN where there is none
    ids: np.ndarray  # equal numbers mean one id


class State:
    """A fitted method: a dataclass of arrays, numbers, text, and lists and dataclasses of those.

    Its fields are the method's part of the model file, so they hold every constant that decides a prediction. A state
    that only ranks writes `costs`. One that gives more lists it in `offers`, and writes `forecast`.
    """

    offers: ClassVar[frozenset[Output]] = frozenset({"costs"})

    def costs(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        return Forecast(self.costs(inputs.X))
