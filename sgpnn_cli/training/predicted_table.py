"""The tables that `predict` gives: a rank per label, a shortlist, or a line per row and label."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.models.fitted import Prediction
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.dataset import Subgroup, free_names, label_columns

_DECIMALS = 3  # of a confidence, and of a chance in a shortlist
_DIGITS = 6  # of an expected score, which may be of any size, and of the chances that are added up to shares
_NOT_OFFERED = np.iinfo(np.int64).max  # sorts after every rank

Column = tuple[str, Any]


@dataclass(frozen=True)
class Predicted:
    """Some rows' ids and keys, and the prediction for their `offer`.

    `scored` says which subgroups have scores or costs. `numbers` count the lines of each row from 1, as the file has
    them, where the table cannot tell them apart otherwise. A line that the file lacks has 0. `none` is the word of
    `--none`.
    """

    subgroups: Sequence[Subgroup]
    scored: Sequence[bool]
    echo: Mapping[str, Any]
    offer: Offer
    prediction: Prediction
    numbers: np.ndarray | None
    none: str

    @property
    def ranks(self) -> np.ndarray:
        assert self.prediction.ranks is not None
        return self.prediction.ranks

    def names(self, lines: np.ndarray) -> np.ndarray:
        """The labels of some lines. An ordinal target has its level."""
        labels = np.array([label for group in self.subgroups for label in group.labels], object)
        names = labels[self.offer.labels[lines]]
        for index, group in enumerate(self.subgroups):
            if group.levels:
                is_own = self.offer.line_subgroups[lines] == index
                names[is_own] = np.array(group.levels, object)[self.ranks[lines[is_own]] - 1]
        if self.none and self.offer.nameless and self.offer.values is not None:  # a line feature marks that option
            names[self.offer.values[self.none].to_numpy()[lines] == 1] = self.none
        return names

    def rankings(self) -> Iterator[tuple[int, Subgroup]]:
        """Each subgroup that is no ordinal target, with its number."""
        return ((index, group) for index, group in enumerate(self.subgroups) if not group.levels)

    def prefix(self, group: Subgroup) -> str:
        return f"{group.name}." if len(self.subgroups) > 1 else ""


def wide_table(predicted: Predicted, top: int | None = None) -> pd.DataFrame:
    """Ids and keys; a rank per label and an ordering per subgroup, or else the `top` labels; and the expected tau."""
    names, offer = label_columns(predicted.subgroups), predicted.offer
    if offer.has_repeats and not top:
        raise InputError("Some rows offer a label twice, and this table has one column for it. Use --long or --top.")
    per_label: dict[str, Any] = {}
    further: list[Column] = []
    for index, (group, at) in enumerate(zip(predicted.subgroups, slices(offer.sizes), strict=True)):
        if top and not group.levels:
            further += _shortlist(predicted, index, top)
            continue
        ranks = offer.subgroups(index).table(offer.of_subgroups(predicted.ranks, index), 0)
        if group.levels:
            per_label[names[at.start]] = np.array(group.levels, object)[ranks[:, 0] - 1]
        else:
            per_label.update(zip(names[at], _rank_columns(ranks), strict=True))
            further.append((group.name, _orderings(ranks, group.labels)))
    if (confidence := predicted.prediction.confidence) is not None:
        for index, group in predicted.rankings():
            further.append((f"{predicted.prefix(group)}expected_tau", _rounded(confidence[:, index])))

    echo = named_apart(predicted.echo.items(), names)
    return pd.DataFrame(echo | per_label | named_apart(further, [*names, *echo]))


def long_table(predicted: Predicted, lines: np.ndarray) -> pd.DataFrame:
    """A line of the table for each of the offer's `lines`. An ordinal target has its level as its label."""
    prediction, subgroups, offer = predicted.prediction, predicted.subgroups, predicted.offer
    rows, subgroup_of = offer.rows[lines], offer.line_subgroups[lines]
    columns: dict[str, Any] = {}
    if len(subgroups) > 1:
        columns["subgroup"] = np.array([group.name for group in subgroups], object)[subgroup_of]
    if not offer.nameless or predicted.numbers is not None:
        columns["label"] = predicted.names(lines)
    if not offer.nameless and predicted.numbers is not None:
        columns["line"] = _empty_for_zero(predicted.numbers[lines])
    columns["rank"] = np.where(offer.is_level[lines], 1, predicted.ranks[lines])
    columns["chance"] = (
        np.full(len(rows), np.nan) if prediction.first is None else _significant(prediction.first[lines])
    )
    columns |= _expected_values(predicted, lines, subgroup_of)
    if prediction.confidence is not None:
        columns["expected_tau"] = _rounded(prediction.confidence[rows, subgroup_of])
    echo = named_apart([(name, cells[rows]) for name, cells in predicted.echo.items()], columns)
    return pd.DataFrame(echo | columns)


def lines_by_rank(predicted: Predicted, top: int | None = None) -> np.ndarray:
    """The lines that have a rank, or one of the `top` ranks: row by row, the best first."""
    offer, ranks = predicted.offer, predicted.ranks
    is_wanted = (ranks <= top) | offer.is_level if top else True
    lines = np.flatnonzero((ranks > 0) & is_wanted)
    return lines[np.lexsort((ranks[lines], offer.line_subgroups[lines], offer.rows[lines]))]


def named_apart(columns: Iterable[Column], taken: Iterable[str]) -> dict[str, Any]:
    """The columns, with underscores added to names that are `taken`."""
    columns = list(columns)
    names = free_names((name for name, _ in columns), taken)
    return {name: values for name, (_, values) in zip(names, columns, strict=True)}


def _rank_columns(ranks: np.ndarray) -> list[Any]:
    """A column for each label, which is empty where the label is not on offer."""
    if ranks.all():
        return list(ranks.T)
    return list(map(_empty_for_zero, np.ascontiguousarray(ranks.T)))


def _empty_for_zero(numbers: np.ndarray) -> Any:
    return pd.arrays.IntegerArray(numbers, numbers == 0)


def _orderings(ranks: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """Each row as text, such as `tea = coffee > juice`. Labels with the rank 0 are not on offer."""
    longest_offer = np.count_nonzero(ranks, axis=1).max()
    order = np.argsort(np.where(ranks > 0, ranks, _NOT_OFFERED), axis=1, kind="stable")[:, :longest_offer]
    ordered_ranks = np.take_along_axis(ranks, order, axis=1)
    words = np.array([[sign + label for label in labels] for sign in ("", " > ", " = ")], object)
    signs = np.zeros(order.shape, int)
    signs[:, 1:] = np.where(ordered_ranks[:, 1:] == ordered_ranks[:, :-1], 2, 1)
    pieces = np.where(ordered_ranks > 0, words[signs, order], "")
    return np.array(list(map("".join, pieces.tolist())), object)


def _shortlist(predicted: Predicted, index: int, top: int) -> Iterator[Column]:
    """The columns for the first labels of one subgroup. They are empty where a row has fewer on offer."""
    group, offer, prediction = predicted.subgroups[index], predicted.offer, predicted.prediction
    lines = np.flatnonzero((offer.line_subgroups == index) & (predicted.ranks <= top))
    names, ranks = predicted.names(lines), predicted.ranks[lines]

    def by_row(values: np.ndarray, empty: Any = np.nan) -> np.ndarray:
        column = np.full(len(offer), empty, values.dtype)
        column[offer.rows[placed]] = values
        return column

    for place in range(1, min(top, max(len(group.labels), offer.counts[:, index].max())) + 1):
        name, placed = f"{predicted.prefix(group)}top{place}", lines[ranks == place]
        yield name, by_row(names[ranks == place], None)
        if predicted.numbers is not None and not offer.nameless:
            yield f"{name}_line", _empty_for_zero(by_row(predicted.numbers[placed], 0))
        if prediction.first is not None:
            yield f"{name}_chance", by_row(_rounded(prediction.first[placed]))
        if prediction.scores is not None and predicted.scored[index]:
            scores = prediction.scores[placed]
            yield f"{name}_{_expected_name(group)}", by_row(_significant(-scores if group.costs else scores))


def _expected_values(predicted: Predicted, lines: np.ndarray, subgroup_of: np.ndarray) -> dict[str, np.ndarray]:
    """The expected score or cost of some lines, and its interval. Lines of other subgroups are empty."""
    scores, interval = predicted.prediction.scores, predicted.prediction.interval
    if scores is None or not any(predicted.scored):
        return {}
    # The model knows costs as negated scores.
    signs = np.array([-1.0 if group.costs else 1.0 for group in predicted.subgroups])
    signs = np.where(predicted.scored, signs, np.nan)[subgroup_of]
    values = _significant(signs * scores[lines])
    columns: dict[str, np.ndarray] = {}
    for index, group in predicted.rankings():
        if predicted.scored[index]:
            column = columns.setdefault(_expected_name(group), np.full(len(lines), np.nan))
            np.copyto(column, values, where=subgroup_of == index)
    ends = np.full((len(lines), 2), np.nan) if interval is None else signs[:, None] * interval[lines]
    return columns | {"low": _significant(ends.min(axis=1)), "high": _significant(ends.max(axis=1))}


def _expected_name(group: Subgroup) -> str:
    return "expected_cost" if group.costs else "expected_score"


def _rounded(values: np.ndarray) -> np.ndarray:
    return values.round(_DECIMALS) + 0.0  # adding 0 turns -0.0 into 0.0


def _significant(values: np.ndarray) -> np.ndarray:
    return np.array([float(f"{value:.{_DIGITS}g}") for value in values.tolist()]) + 0.0


def under_one_header(tables: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The pieces of a table, each with the columns of the first. New labels and repeated ones can bring others."""
    header = None
    for table in tables:
        if header is None:
            header = table.columns
        late = table.columns.difference(header).tolist()
        if "line" in late or "top1_line" in late:
            raise InputError(
                "A row offers a label twice, which needs a column for the line, but the header is already written. "
                "Move that row to the top of the file."
            )
        if late:
            raise InputError(
                f"Training never saw {listed(late, 5)}, and the file names it only after the header was written. "
                "Use --long or --top, which need no column for each label."
            )
        yield table if table.columns.equals(header) else table.reindex(columns=header)
