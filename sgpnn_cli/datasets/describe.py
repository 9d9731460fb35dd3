"""What a dataset holds, in a few lines, so that a user can see whether a file was understood."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted, for_caller, listed
from sgpnn_cli.rankings.forms import ranked_count, readable, slices
from sgpnn_cli.reading.dataset import Dataset, Subgroup

_KINDS = {"number": "numeric", "category": "categorical", "yes/no": "yes/no", "date": "date"}


def distinct_share(ranks: np.ndarray) -> float:
    """Distinct rankings per row that ranks something, for one subgroup's canonical ranks."""
    used = np.nan_to_num(ranks[ranked_count(ranks) > 0]).astype(np.uint16, order="C")
    return len(set(used.view(f"V{2 * used.shape[1]}").ravel().tolist())) / len(used) if len(used) else 0.0


def describe(dataset: Dataset) -> str:
    """Rows, features by kind, and for each subgroup its labels, ties, gaps and first row."""
    sizes = [counted(len(dataset), "row"), counted(dataset.X.shape[1], "feature")]
    if dataset.groups is not None:
        sizes.append(counted(len(pd.unique(dataset.groups)), "id"))
    if dataset.weights is not None:
        sizes[0] += f" that stand for {dataset.weights.sum():,.10g}"
    if dataset.folds is not None:
        sizes.append(counted(int(dataset.folds.max()) + 1, "given fold"))
    lines = [*_features(dataset), *dataset.notes]
    for subgroup, at in zip(dataset.subgroups, slices(dataset.sizes), strict=True):
        lines += (_ordinal if subgroup.levels else _ranking)(subgroup, dataset.ranks[:, at])
    return "\n  ".join([f"{dataset.name}: {', '.join(sizes)}, {counted(len(dataset.subgroups), 'subgroup')}", *lines])


def _features(dataset: Dataset) -> Iterator[str]:
    by_kind: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    empty, unique = 0, []
    derived = {
        name for own in (dataset.feature_sets, dataset.line_features) for names in own.values() for name in names
    }
    for name, column in dataset.X.items():
        if name in derived:
            continue
        empty += int(column.isna().sum())
        if column.dtype.kind == "f":
            by_kind[dataset.recipe.get("kinds", {}).get(name, "number")].append(str(name))
            if len(column) > 10 and column.max() - column.min() == len(column) - 1 and column.is_unique:  # 1, 2, 3, ...
                unique.append(str(name))
        else:
            by_kind["category"].append(f"{name} ({column.nunique():,})")
    yield from (f"{len(names):,} {_KINDS[kind]}: {listed(names)}" for kind, names in by_kind.items() if names)
    for name, columns in dataset.feature_sets.items():
        yield f"{counted(len(columns), 'descriptor')} of {name}"
    if dataset.line_features:
        yield f"{counted(len(dataset.line_features), 'line feature')}: {listed(list(dataset.line_features))}"
    if dataset.label_features is not None:
        yield f"{counted(dataset.label_features.shape[1], 'label feature')}: {listed(list(dataset.label_features), 6)}"
    if empty:
        yield counted(empty, "empty feature cell")
    if unique:
        yield for_caller("different in every row, so better named in --id or --ignore: ") + listed(unique)


def _ranking(subgroup: Subgroup, ranks: np.ndarray) -> list[str]:
    ranked, places = ranked_count(ranks), np.nan_to_num(np.fmax.reduce(ranks, axis=1))
    used = np.flatnonzero(ranked)
    share = distinct_share(ranks)
    lines = [
        f"{subgroup.name}: {counted(len(subgroup.labels), 'label')}: {listed(subgroup.labels)}",
        f"  {counted(round(share * len(used)), 'distinct ranking')} in {counted(len(used), 'ranked row')} "
        f"({100 * share:.3g}%)",
        f"  rows with ties: {np.sum(places < ranked):,}; with gaps: {np.sum(ranked < ranks.shape[1]):,} "
        f"({counted(ranks.size - int(ranked.sum()), 'cell')}); with no preference: {np.sum(places < 2):,}",
    ]
    compared = np.count_nonzero(~np.isnan(ranks[ranked > 1]), axis=0)
    if rare := [subgroup.labels[i] for i in np.flatnonzero((compared <= 2) & (10 * compared < compared.max()))]:
        lines.append(f"  hardly ever ranked against another label: {listed(rare)}")
    if len(used):
        lines.append(f"  first {'ranked ' if used[0] else ''}row: {readable(ranks[used[0]], subgroup.labels)}")
    return lines


def _ordinal(subgroup: Subgroup, target: np.ndarray) -> list[str]:
    known = target[~np.isnan(target)].astype(int) - 1
    counts = np.bincount(known, minlength=len(subgroup.levels))
    levels = [f"{level} ({count:,})" for level, count in zip(subgroup.levels, counts, strict=True)]
    lines = [f"{subgroup.name}: ordinal, {counted(len(levels), 'level')}, lowest first: {listed(levels)}"]
    if len(known):
        lines.append(f"  rows with no level: {len(target) - len(known):,}; first level: {subgroup.levels[known[0]]}")
    return lines
