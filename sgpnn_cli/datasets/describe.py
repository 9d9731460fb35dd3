"""What a dataset holds, in a few lines, so that a user can see whether a file was understood."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted, for_caller, listed
from sgpnn_cli.rankings.forms import last_place, ranked_count, readable
from sgpnn_cli.rankings.hashes import answer_hashes
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.checks.two_readings import far_codes
from sgpnn_cli.reading.dataset import Dataset, Subgroup
from sgpnn_cli.reading.features.embeddings import Embedding
from sgpnn_cli.reading.names import words_in

_KINDS = {"number": "numeric", "category": "categorical", "yes/no": "yes/no", "date": "date"}
_LINE = 100  # characters of names in one line
_SAMPLE_ROWS = 10_000  # in which codes are looked for
_FIRST_LABELS = 12  # of the first row
_FEWEST_NUMBERED = 10  # rows; fewer may count 1, 2, 3 by chance
# A label is rare if it is compared in at most two rows, and ten times less often than some other label.
_RARE_ROWS = 2
_RARE_FACTOR = 10


def distinct_share(offer: Offer, ranks: np.ndarray) -> float:
    """Distinct rankings per row that ranks something, for the canonical ranks of one subgroup's lines."""
    used = answer_hashes(offer, ranks)[offer.per_ranking(ranked_count, ranks)[:, 0] > 0]
    return len(pd.unique(used)) / len(used) if len(used) else 0.0


def describe(dataset: Dataset) -> str:
    """Rows, features by kind, and for each subgroup its labels, offers, ties, gaps and first row."""
    sizes = [counted(len(dataset), "row"), counted(dataset.X.shape[1], "feature")]
    if dataset.weights is not None:
        sizes[0] += f" that stand for {dataset.weights.sum():,.10g}"
    if dataset.groups is not None:
        sizes.append(counted(len(pd.unique(dataset.groups)), "id"))
    if dataset.folds is not None:
        sizes.append(counted(int(dataset.folds.max()) + 1, "given fold"))
    if dataset.times is not None:
        first, last = (_time_text(dataset, end) for end in (dataset.times.min(), dataset.times.max()))
        sizes[0] += f" from {first} to {last}"
    sizes.append(counted(len(dataset.subgroups), "subgroup"))
    lines = [f"{dataset.name}: {', '.join(sizes)}", *_row_features(dataset), *_other_features(dataset), *dataset.notes]
    for index, subgroup in enumerate(dataset.subgroups):
        offer, ranks = dataset.offer.subgroups(index), dataset.offer.of_subgroups(dataset.line_ranks, index)
        lines += _ordinal(subgroup, ranks) if subgroup.levels else _ranking(subgroup, offer, ranks)
    return "\n  ".join(lines)


def _time_text(dataset: Dataset, time: float) -> str:
    return str(np.datetime64(int(time // 1), "D")) if dataset.recipe.get("dated") else f"{time:.15g}"


def _some(names: Sequence[str]) -> str:
    """As many names as fit a line, but at least three, and how many more there are."""
    fitting = np.cumsum([len(name) + len(", ") for name in names]) <= _LINE
    return listed(names, max(int(fitting.sum()), 3))


def _row_features(dataset: Dataset) -> Iterator[str]:
    derived = {name for names in (*dataset.feature_sets.values(), *dataset.line_features.values()) for name in names}
    X = dataset.X.drop(columns=list(derived))
    by_kind: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    numbering, coded = [], []
    for name, column in X.items():
        kind = dataset.recipe.get("kinds", {}).get(name, "number") if column.dtype.kind == "f" else "category"
        by_kind[kind].append(_with_categories(column))
        if kind != "category" and _numbers_the_rows(column):
            numbering.append(str(name))
        if kind == "number" and (codes := far_codes(column.to_numpy()[:_SAMPLE_ROWS])):
            coded.append(f"{name} ({', '.join(codes)})")
    for kind, names in by_kind.items():
        if names:
            yield f"{len(names):,} {_KINDS[kind]}: {_some(names)}"
    if empty := X.isna().to_numpy().sum():
        yield counted(empty, "empty feature cell")
    if numbering:
        yield for_caller("different in every row, so better named in --id or --ignore: ") + _some(numbering)
    if coded:
        yield f"read as a number, but perhaps a code for no answer, which should be an empty cell: {_some(coded)}"


def _with_categories(column: pd.Series) -> str:
    """A feature's name, with the number of its categories if it has any."""
    return str(column.name) if column.dtype.kind == "f" else f"{column.name} ({column.nunique():,})"


def _numbers_the_rows(column: pd.Series) -> bool:
    may_number = column.max() - column.min() == len(column) - 1 or words_in(str(column.name))[-1:] == ["id"]
    return len(column) > _FEWEST_NUMBERED and may_number and column.is_unique


def _other_features(dataset: Dataset) -> Iterator[str]:
    embedded = {step["name"] for step in dataset.recipe.get("embeddings", ())}
    for name, columns in dataset.feature_sets.items():
        yield f"{counted(len(columns), 'number' if name in embedded else 'descriptor')} of {name}"
    of_lines = list(dataset.line_features)
    if dataset.lines is not None:
        of_lines += [_with_categories(column) for _, column in dataset.lines.values.items()]
    if of_lines:
        yield f"{counted(len(of_lines), 'line feature')}: {_some(of_lines)}"
    if dataset.offer.places is not None:
        slots = dataset.recipe.get("shown") or dataset.recipe.get("alternatives")
        yield "a line's place is a feature" + (f": {_some(slots)}" if slots else "")
    if dataset.label_features is not None:
        steps = [Embedding(**step) for step in dataset.recipe.get("label_embeddings", ())]
        wholes = {number: step.name for step in steps for number in step.feature_names}
        names = list(dict.fromkeys(wholes.get(name, name) for name in dataset.label_features))
        yield f"{counted(len(names), 'label feature')}: {_some(names)}"


def _kinds_of_answers(offer: Offer, ranks: np.ndarray, ranked: np.ndarray) -> list[str]:
    """How varied the rankings are, and their ties and gaps. `ranked` counts each row's ranked lines."""
    places = offer.per_ranking(lambda table: np.nan_to_num(last_place(table)), ranks)[:, 0]
    gaps, with_ties, undecided = offer.counts[:, 0] - ranked, np.sum(places < ranked), np.sum(places < 2)
    if with_ties and not gaps.any() and (places == 2).all() and np.sum(ranks == 1) == len(offer):
        return ["  each row picks one of them"]  # those that were not picked tie, which is no news
    rows, share = int(np.count_nonzero(ranked)), distinct_share(offer, ranks)
    return [
        f"  {counted(round(share * rows), 'distinct ranking')} in {counted(rows, 'ranked row')} ({100 * share:.3g}%)",
        f"  rows with ties: {with_ties:,}; with gaps: {np.count_nonzero(gaps):,} "
        f"({counted(int(gaps.sum()), 'cell')}); with no preference: {undecided:,}",
    ]


def _ranking(subgroup: Subgroup, offer: Offer, ranks: np.ndarray) -> Iterator[str]:
    labels, on_offer = subgroup.labels, offer.counts
    fewest, most = on_offer.min(), on_offer.max()
    per_row = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    if subgroup.nameless:
        yield f"{subgroup.name}: {per_row} alternatives in a row, without names"
    else:
        yield f"{subgroup.name}: {counted(len(labels), 'label')}: {_some(labels)}"
        if not offer.offers_all:
            yield f"  on offer in a row: {per_row}"
    ranked = offer.per_ranking(ranked_count, ranks)[:, 0]
    used = np.flatnonzero(ranked)
    yield from _kinds_of_answers(offer, ranks, ranked)
    compared = np.bincount(offer.labels[~np.isnan(ranks) & (ranked > 1)[offer.rows]], minlength=len(labels))
    rare = np.flatnonzero((compared <= _RARE_ROWS) & (_RARE_FACTOR * compared < compared.max()))
    if len(rare) and not subgroup.nameless:
        yield f"  hardly ever ranked against another label: {_some([labels[label] for label in rare])}"
    if len(used):
        lines = offer.line_numbers(used[:1])
        best = np.sort(lines[np.argsort(ranks[lines], kind="stable")[:_FIRST_LABELS]])
        text, more = readable(ranks[best], [labels[label] for label in offer.labels[best]]), ranked[used[0]] - len(best)
        yield f"  first {'ranked ' if used[0] else ''}row: {text}" + (f", and {more:,} more" if more > 0 else "")


def _ordinal(subgroup: Subgroup, target: np.ndarray) -> list[str]:
    known = target[~np.isnan(target)].astype(int) - 1
    counts = np.bincount(known, minlength=len(subgroup.levels))
    levels = [f"{level} ({count:,})" for level, count in zip(subgroup.levels, counts, strict=True)]
    lines = [f"{subgroup.name}: ordinal, {counted(len(levels), 'level')}, lowest first: {listed(levels)}"]
    if len(known):
        lines.append(f"  rows with no level: {len(target) - len(known):,}; first level: {subgroup.levels[known[0]]}")
    return lines
