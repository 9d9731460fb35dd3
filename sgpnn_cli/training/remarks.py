"""What `predict` says beside its table: what to beware of, and the score where the rows have true labels."""

from collections import Counter
from functools import partial

import numpy as np

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.rankings.forms import has_preference
from sgpnn_cli.rankings.metrics import evaluate, pooled
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.training.contents import ModelContents
from sgpnn_cli.training.history import Matches
from sgpnn_cli.training.measured import answered_in
from sgpnn_cli.training.rows import PredictionRows

_SHOWN = ("tau", "rho", "top1", "regret", "log_loss", "accuracy", "mae")  # means over rows, so batches can be pooled


class Cautions:
    """Counts, over all batches, what the model met that training did not prepare it for."""

    def __init__(self) -> None:
        self._unseen: Counter[str] = Counter()
        self._outside: Counter[str] = Counter()
        self._outside_rows = 0
        self._rows_without_offer = 0
        self._rows_without_choice = 0

    def add(self, prediction: Prediction, offer: Offer) -> None:
        assert prediction.ranks is not None
        on_offer = offer.count_in_rows(prediction.ranks > 0)
        self._rows_without_offer += int((on_offer == 0).sum())
        if sum(offer.sizes) > 1:  # not just an ordinal target
            self._rows_without_choice += int((on_offer == 1).sum())
        self._unseen.update(prediction.unseen)
        self._outside.update({feature: int(rows.sum()) for feature, rows in prediction.outside.items()})
        self._outside_rows += int(np.any(list(prediction.outside.values()), axis=0).sum())

    def lines(self, has_confidence: bool) -> list[str]:
        """A sentence for each kind. `has_confidence` says whether the table has `expected_tau`."""
        lines = [
            f"{feature}: {counted(count, 'row')} with a category that training did not see, taken as empty."
            for feature, count in self._unseen.items()
        ]
        if self._rows_without_offer:
            lines.append(f"{counted(self._rows_without_offer, 'row')} with no label left to rank.")
        if self._rows_without_choice:
            lines.append(f"{counted(self._rows_without_choice, 'row')} with only one label on offer.")
        if self._outside_rows:
            features = listed([f"{feature} ({count:,})" for feature, count in self._outside.most_common()])
            line = f"{counted(self._outside_rows, 'row')} outside the training data, in {features}. "
            line += "The model has learnt nothing about such values."
            if has_confidence:
                line += " Their expected_tau is left empty."
            lines.append(line)
        return lines


class RunningScores:
    """Scores the ranks and chances that go into the table, batch by batch."""

    def __init__(self, model: ModelContents) -> None:
        self._model = model
        self._results: list[list[dict[str, float]]] = [[] for _ in model.subgroups]
        self._answered: Counter[int] = Counter()  # each subgroup's scored rows that seem to stand in the history
        self._incomplete: set[int] = set()  # subgroups where the table ranks labels that have no true rank
        self._has_measured = False
        self.unscored: dict[int, str] = {}  # why some subgroups' true labels could not be used

    def add(self, rows: PredictionRows, prediction: Prediction, history: Matches | None) -> None:
        """Lines that the `history` has measured are left out."""
        if rows.ranks is None or rows.scores is None or prediction.ranks is None:
            return
        is_open = np.ones(len(rows.ranks), bool) if history is None else np.isnan(history.measured.scores)
        self._has_measured |= not is_open.all()
        answered = None if history is None else answered_in(history.rows, rows)
        for index in range(len(rows.offer.sizes)):
            offer, own = rows.offer.subgroups(index), partial(rows.offer.of_subgroups, subgroups=index)
            truth, scores = (own(np.where(is_open, values, np.nan)) for values in (rows.ranks, rows.scores))
            first = None if prediction.first is None else own(prediction.first)
            result = evaluate(truth, own(prediction.ranks), scores, rows.weights, _SHOWN, first, offer)
            self._results[index].append(result)
            is_scored = offer.per_ranking(has_preference, truth)[:, 0]
            if is_scored[offer.rows[own(is_open) & np.isnan(truth)]].any():
                self._incomplete.add(index)
            if answered is not None and not (self._has_measured and self._model.has_results[index]):
                self._answered[index] += int(answered[is_scored, index].sum())

    def lines(self) -> list[str]:
        """A line for each subgroup whose true labels the rows had."""
        lines = []
        for index, group in enumerate(self._model.subgroups):
            if index in self.unscored:
                lines.append(f"{group.name}: not scored. {self.unscored[index]}")
            elif count := int(sum(result["n_scored"] for result in self._results[index])):
                lines.append(f"{group.name}: {self._figures(index, count)}")
        return lines

    def _figures(self, index: int, count: int) -> str:
        means = {metric: pooled(self._results[index], metric) for metric in _SHOWN}
        if self._model.pick_one[index]:
            del means["regret"]  # it only repeats the hit rate
        figures = ", ".join(f"{metric} {mean:z.3f}" for metric, mean in means.items() if not np.isnan(mean))
        text = f"{figures}, on {counted(count, 'row')} with true labels."
        results = self._results[index]
        has_ties = any(each.get("weight_with_ties", 0) > each.get("weight", each["n_scored"]) for each in results)
        if has_ties and not np.isnan(means.get("regret", np.nan)):
            text += " Rows whose labels all tie count only for the regret."
        if index in self._incomplete:
            text += " Labels without a true rank are passed over."
        if self._has_measured:
            text += " Results that the history holds are not scored."
        if answered := self._answered[index]:
            text += f" The history seems to hold {answered:,} of these rows. If it does, the score is too good."
        return text
