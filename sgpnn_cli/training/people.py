"""`predict --people`: each row is put to everybody, and gets the mean of their predictions."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.models.fitted import Prediction, ranks_on_offer
from sgpnn_cli.rankings.blocks import row_blocks
from sgpnn_cli.reading.expected import Expected
from sgpnn_cli.training.rows import PredictionRows

_BATCH_LINES = 1 << 19  # people × lines that are held at a time


@dataclass(frozen=True)
class People:
    """Each person's features, share of all weight, and id. `ids` is None where the file has none."""

    X: pd.DataFrame
    shares: np.ndarray
    ids: np.ndarray | None
    is_weighted: bool

    @classmethod
    def of(cls, rows: PredictionRows) -> "People":
        """One person for each id, or else for each row. A feature that varies within an id does not describe people."""
        ids = np.full(len(rows), "") if rows.ids is None else rows.ids
        person = pd.factorize(np.where(ids == "", np.arange(len(rows)), ids.astype(object)))[0]
        by_person = rows.X.groupby(person)
        is_personal = (by_person.nunique() <= 1).all()
        weights = pd.Series(np.ones(len(rows)) if rows.weights is None else rows.weights).groupby(person).mean()
        first_rows = np.unique(person, return_index=True)[1]
        return cls(
            X=by_person.first().loc[:, is_personal],
            shares=weights.to_numpy() / weights.sum(),
            ids=None if rows.ids is None else rows.ids[first_rows],
            is_weighted=rows.weights is not None,
        )

    def summary(self) -> str:
        """The sentence that says whom the shares are about."""
        count = f"{np.count_nonzero(self.shares):,} people"
        features = f", with their {listed(list(self.X.columns))}" if self.X.shape[1] else ""
        return f"The chances are {'weighted' if self.is_weighted else 'unweighted'} means over {count}{features}."

    def of_scenarios(self, expected: Expected, columns: Set[str], notes: list[str]) -> Expected:
        """What to expect of rows with these `columns`: the features that the people do not give."""
        own, of_rows = set(self.X.columns), expected.features_given_by(columns) | expected.wide_names
        if missing := [name for name in expected.feature_names if name not in own | of_rows]:
            raise InputError(
                f"The model needs {listed(missing)}, which neither the rows nor --people give. In --people, a feature "
                "must be the same in all lines of an id."
            )
        if both := [name for name in self.X.columns if name in columns]:
            notes.append(f"The rows' own {listed(both)} is not used. To set it for everybody, take it out of --people.")
        return expected.only(of_rows - own).without_id_in_key(columns)

    def mean_prediction(
        self, rows: PredictionRows, features: Sequence[str], predict: Callable[[PredictionRows], Prediction]
    ) -> Prediction:
        """The mean chances and expected scores over all people, and ranks by those chances."""
        offer = rows.offer
        first, scores = np.zeros((2, offer.line_count))
        for batch in row_blocks(len(self.shares), offer.line_count, _BATCH_LINES):
            shares = self.shares[batch]
            own = predict(self._put_to(rows, np.arange(batch.start, batch.stop), features))
            if own.first is None:
                raise InputError("--people needs a model that gives chances, such as sgpnn-plus or plackett-luce.")
            first += shares @ own.first.reshape(len(shares), -1)
            if own.scores is not None:
                scores += shares @ own.scores.reshape(len(shares), -1)
        ranks = ranks_on_offer(offer, -first, ties=offer.nameless)
        return Prediction(ranks, first=first, scores=None if own.scores is None else scores)

    def _put_to(self, rows: PredictionRows, people: np.ndarray, features: Sequence[str]) -> PredictionRows:
        """All `rows` for the first of the `people`, then all for the second, and so on."""
        person, row = np.repeat(people, len(rows)), np.tile(np.arange(len(rows)), len(people))
        halves = [self.X.take(person).reset_index(drop=True), rows.X.take(row).reset_index(drop=True)]
        X = pd.concat(halves, axis=1)[list(features)]
        return PredictionRows(X, rows.offer.take(row), ids=None if self.ids is None else self.ids[person])
