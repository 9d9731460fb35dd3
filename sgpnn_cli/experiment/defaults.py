"""The methods, metrics and folds that suit data which comes without a spec."""

from collections.abc import Iterable, Iterator, Set
from typing import Any

from sgpnn_cli.datasets.conjoint import Data, sources_of
from sgpnn_cli.experiment.spec import MethodEntry
from sgpnn_cli.rankings.metrics import ORDINAL_METRICS, is_pick_one, needs_scores
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.learners import each_subgroup
from sgpnn_cli.training.splits import group_count, uncounted

FOLDS, REPEATS = 5, 2
BASELINES = ("iblr", "rpc", "lrf", "extra-trees")
SCORE_BASELINES = ("best-label", "score-forest")
_SHORTLIST = 3  # labels that one would try first
_OF_ANY_RANKING = ("tau_b", "tau_x", "paper_rho", "ndcg", "log_loss", "brier", "ece")  # not always measured

# On large data the papers' networks get fewer epochs, so that a fit takes about this long on one core.
_FIT_SECONDS = 3
_FEWEST_EPOCHS = 10  # a method that could not even have these is left out
_PNN_EPOCHS, _NCLOR_EPOCHS = 300, 200
_PNN_BOUNDARY = 10  # the paper's own rule, 2n, lost 0.27 of tau on its emotions data


def default_methods(data: Data, baselines: bool) -> Iterator[tuple[MethodEntry, str | None]]:
    """sgpnn-plus, alone or after the baselines. Each comes with the reason why it cannot take the data, or None."""
    sources = sources_of(data)
    methods = [*_baselines(data), *_methods_of_the_papers(data)] if baselines else []
    for name, params in [*methods, ("sgpnn-plus", {})]:
        is_too_slow = params.get("epochs", _FEWEST_EPOCHS) < _FEWEST_EPOCHS
        method = MethodEntry(name=name, params=params) if params and not is_too_slow else MethodEntry(name=name)
        refusal = next(filter(None, map(method.learner().refusal, sources)), None)
        is_too_sparse = not (method.learner().reads_lines or all(source.offer.suits_table for source in sources))
        if (is_too_slow or is_too_sparse) and not refusal:
            refusal = "It would take long on data of this size. Name it with --model to run it."
        yield method, refusal


def default_metrics(datasets: Iterable[Data], ties: bool, wanted: Iterable[str] = ()) -> list[str]:
    """The first is the headline: the hit rate where every row picks one label, else tau_x with `ties`, else tau.

    Those of the `wanted` metrics that the data can have are added.
    """
    subgroups = [subgroup for data in datasets for source in sources_of(data) for subgroup in each_subgroup(source)]
    rankings = [subgroup for subgroup in subgroups if subgroup.sizes != (1,)]
    picks = [ranking for ranking in rankings if is_pick_one(ranking.line_ranks, ranking.line_scores, ranking.offer)]
    scored = [ranking for ranking in rankings if ranking.line_scores is not None and ranking not in picks]
    metrics = []
    if rankings and len(picks) == len(rankings):
        metrics += ["top1", "log_loss"]
    if rankings:
        metrics += ["tau_x", "tau"] if ties else ["tau"]
        metrics += ["rho", "top1", "reciprocal_rank"]
    if picks:
        metrics.append("log_loss")
    if scored:
        has_many_labels = any(ranking.sizes[0] > _SHORTLIST for ranking in scored)
        metrics += ["regret", f"regret@{_SHORTLIST}"] if has_many_labels else ["regret"]
        metrics += ["gap_closed", "ndcg"]
    if len(rankings) < len(subgroups):
        metrics += ORDINAL_METRICS
    has_scores = any(ranking.line_scores is not None for ranking in rankings)
    for name in wanted:
        if name in _OF_ANY_RANKING or (has_scores and needs_scores(name)):
            metrics.append(name)
    return list(dict.fromkeys(metrics))


def default_evaluation(data: Data, given_keys: Set[str]) -> dict[str, Any]:
    """The keys of an evaluation that the data calls for: given folds and periods run once, and very few rows leave one
    out.
    """
    sources = list(map(uncounted, sources_of(data)))
    fold_counts = [int(source.folds.max()) + 1 for source in sources if source.folds is not None]
    has_folds = len(fold_counts) == len(sources)
    changes: dict[str, Any] = {}
    is_timed = all(source.time_column for source in sources)
    if (has_folds or is_timed) and "repeats" not in given_keys:
        changes["repeats"] = 1
    if given_keys.isdisjoint({"folds", "test_size"}):
        if has_folds:
            changes["folds"] = max(2, min(fold_counts))
        elif min(map(group_count, sources)) < FOLDS and not is_timed:
            changes["folds"] = "loo"
    return changes


def _baselines(data: Data) -> list[tuple[str, dict[str, Any]]]:
    sources, names = sources_of(data), list(BASELINES)
    if any(source.listed is not None for source in sources):
        names.insert(0, "plackett-luce")  # on choices, this is the conditional logit
    if any(source.line_scores is not None for source in sources):
        names[:0] = SCORE_BASELINES
    return [(name, {}) for name in names]


def _methods_of_the_papers(data: Data) -> list[tuple[str, dict[str, Any]]]:
    """PNN, or SGPNN where there are subgroups, and NCLOR. The seconds of an epoch were fitted to catalogue data."""
    sources = sources_of(data)
    rows = max(map(len, sources))
    labels = sum(sum(source.sizes) for source in sources)
    features = sum(map(_wide_features, sources))
    pnn_seconds = 6e-9 * rows * (features + labels)
    nclor_seconds = 2e-7 * labels * (rows * (1 + features / 100) + 15 * features)  # an ensemble for each label
    pnn = {"epochs": min(_PNN_EPOCHS, int(_FIT_SECONDS / pnn_seconds)), "boundary": _PNN_BOUNDARY}
    nclor_epochs = int(_FIT_SECONDS / nclor_seconds)
    return [
        ("sgpnn" if len(data.subgroups) > 1 else "pnn", pnn),
        ("nclor-ft", {"epochs": nclor_epochs} if nclor_epochs < _NCLOR_EPOCHS else {}),
    ]


def _wide_features(source: Dataset) -> int:
    line_features = 0 if source.lines is None else source.lines.values.shape[1]
    return source.X.shape[1] + line_features * sum(source.sizes)
