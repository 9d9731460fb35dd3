"""From a spec's `evaluation` to the splits of one dataset."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from sgpnn_cli.datasets.conjoint import Conjoint, Data, sources_of
from sgpnn_cli.errors import InputError, counted, suggest
from sgpnn_cli.experiment.spec import DatasetEntry, Evaluation, Spec
from sgpnn_cli.rankings.metrics import ranked_counts
from sgpnn_cli.training.splits import Split, declared_ids, fold_count, group_count

MAX_SPLITS = 100_000
_TEST_SIZE = 0.2
_SEARCH_FOLDS, _CONJOINT_SEARCH_FOLDS = 5, 2  # as in the paper


def variants(spec: Spec, entry: DatasetEntry) -> dict[str, dict[str, Any]]:
    """Each combination of the values that the evaluation lists, which is scored as a dataset of its own.

    Its name is the entry's, with a suffix for each value of which there are several, as in `iris@30%@train=50`.
    """
    evaluation = spec.evaluation_of(entry)
    rates = evaluation.missing
    sizes: Sequence[float | None] = evaluation.train_size or (None,)
    knowns: Sequence[int | None] = evaluation.known or (None,)
    named = {}
    for rate, size, known in product(rates, sizes, knowns):
        name = entry.name
        if rate and len(rates) > 1:
            name += f"@{100 * rate:g}%"
        if size and len(set(sizes)) > 1:
            name += f"@train={100 * size:g}%" if size <= 1 else f"@train={size:.0f}"
        if len(set(knowns)) > 1:
            name += f"@known={known}"
        named[name] = {"missing": rate, "train_size": size, "known": known}
    return named


def scheme_of(spec: Spec, entry: DatasetEntry, data: Data) -> tuple[list[Split], dict[str, Any]]:
    """The entry's splits, and what `run.json` says of them. An `InputError` if the data does not allow them."""
    evaluation, is_product = spec.evaluation_of(entry), isinstance(data, Conjoint)
    if not is_product and entry.evaluation.split == "product-rows":
        raise InputError(f"split: product-rows needs conjoint data, and '{entry.name}' is not.")
    if evaluation.known:
        _require_rest(data, max(evaluation.known))
    description: dict[str, Any]
    repeats, test_size = evaluation.repeats, None
    if columns := [source.time_column for source in sources_of(data) if source.time_column]:
        folds, test_size = _periods(data, evaluation)
        description = {"test_size": test_size} if test_size else {"folds": folds}
        description["later_in"] = columns[0]
    elif folds := _given_folds(data, evaluation):
        description = {"folds": folds, "given": True}
    elif evaluation.folds:
        folds, description = _random_folds(data, evaluation.folds), {"folds": evaluation.folds}
        repeats = 1 if evaluation.folds == "loo" else repeats
    else:
        _require_groups(data, 2)
        folds, test_size = 1, evaluation.test_size or _TEST_SIZE
        description = {"test_size": test_size}
    if folds * repeats > MAX_SPLITS:
        raise InputError(f"'{data.name}' would have {folds * repeats:,} splits; the limit is {MAX_SPLITS:,}.")
    leak = is_product and evaluation.split == "product-rows"
    scarce = _scarce(data, evaluation)
    splits = [
        Split(spec.seed, repeat, fold, folds, test_size, leak=leak, scarce=scarce)
        for repeat, fold in product(range(repeats), range(folds))
    ]
    search_folds = evaluation.search_folds or (_CONJOINT_SEARCH_FOLDS if is_product else _SEARCH_FOLDS)
    return splits, description | {"repeats": repeats, "search_folds": search_folds}


def _periods(data: Data, evaluation: Evaluation) -> tuple[int, float | None]:
    """The folds and the test size for rows in time. Leave-one-out tests each moment after the first."""
    if not evaluation.folds:
        return 1, evaluation.test_size or _TEST_SIZE
    wanted = evaluation.folds if isinstance(evaluation.folds, int) else MAX_SPLITS + 1
    return max(min(fold_count(source, wanted) for source in sources_of(data)), 1), None


def _given_folds(data: Data, evaluation: Evaluation) -> int:
    """How many of the data's own folds to run, or 0 for random splits.

    A user's fold column always holds. Published folds yield to the spec: fewer folds merge them, and other schemes
    ignore them.
    """
    sources = sources_of(data)
    counts = [int(source.folds.max()) + 1 for source in sources if source.folds is not None]
    if not counts:
        return 0
    if min(counts) < 2:
        raise InputError(f"The --fold column of '{data.name}' holds one fold, and cross-validation needs two.")
    are_published = all(source.published for source in sources if source.folds is not None)
    if not are_published or not (evaluation.folds or evaluation.test_size):
        return min(counts)
    return evaluation.folds if isinstance(evaluation.folds, int) and evaluation.folds <= min(counts) else 0


def _random_folds(data: Data, asked: int | str) -> int:
    if isinstance(asked, int):
        _require_groups(data, asked)
        return asked
    if isinstance(data, Conjoint):
        raise InputError(
            f"Leave-one-out has no meaning for the conjoint dataset '{data.name}'. Give it a number of folds."
        )
    _require_groups(data, 2)
    return group_count(data)


def _require_groups(data: Data, needed: int) -> None:
    for source in sources_of(data):
        groups = group_count(source)
        if groups < needed:
            without_ids = "row" if groups == len(source) else "distinct row"
            unit = without_ids if source.groups is None else "id"
            raise InputError(f"'{source.name}' has {counted(groups, unit)}, and this evaluation needs {needed}.")


def _require_rest(data: Data, known: int) -> None:
    """Refuse a history that leaves no id anything to score."""
    if isinstance(data, Conjoint):
        raise InputError(f"--known needs rows that belong together, and '{data.name}' is a product of datasets.")
    ids = declared_ids(data)
    rows_of_id = np.bincount(ids)[ids]
    fewest_to_score = min(2, *data.sizes)  # two labels, or an ordinal target
    ranked = ranked_counts(data.offer, data.line_ranks)
    left = np.where(rows_of_id == 1, ranked >= known + fewest_to_score, rows_of_id > known)
    if not left.any():
        most = f"{rows_of_id.max()} rows of an id" if rows_of_id.max() > 1 else "one row of each id"
        labels = counted(int(ranked.max()), "ranked label")
        raise InputError(f"--known {known} leaves nothing to score: '{data.name}' has at most {most}, and {labels}.")


def _scarce(data: Data, evaluation: Evaluation) -> tuple[int, int] | None:
    """The number of the scarce subgroup, and how many training rows keep its answers."""
    if evaluation.scarce is None:
        return None
    if isinstance(data, Conjoint):
        raise InputError(f"scarce needs subgroups of the same rows, and '{data.name}' is a product of datasets.")
    name, names = evaluation.scarce.subgroup, [subgroup.name for subgroup in data.subgroups]
    if name not in names:
        raise InputError(f"scarce: '{data.name}' has no subgroup '{name}'. {suggest(name, names)}")
    return names.index(name), evaluation.scarce.rows
