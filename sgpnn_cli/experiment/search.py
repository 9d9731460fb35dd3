"""The search and the final fit of one model, as a generator of the jobs that they need."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from itertools import product, takewhile
from math import inf, isnan, nan
from typing import Any, NamedTuple

from sgpnn_cli.experiment.jobs import Job, Outcome
from sgpnn_cli.experiment.plan import PlannedModel, probabilities_for
from sgpnn_cli.experiment.results import value_text
from sgpnn_cli.experiment.scorer import Scorer
from sgpnn_cli.rankings.metrics import RANKING_METRICS, needs_scores
from sgpnn_cli.training.splits import Split

NOT_RUN: Outcome = {"cause": "not run"}


class Tuned(NamedTuple):
    """The outcome of the final fit, or the failure that came before it, and what the search tried.

    `trials` has the columns of search.csv from `parameter` on, for each parameter of each candidate.
    """

    outcome: Outcome
    trials: Sequence[tuple] = ()
    search_seconds: float = 0.0

    @property
    def failed(self) -> bool:
        return "cause" in self.outcome


def tune_and_fit(model: PlannedModel, scorer: Scorer) -> Generator[list[Job], list[Outcome], Tuned]:
    """Yield the jobs that can run side by side, receive their outcomes, and go on.

    Each stage tries every combination of its parameters, by cross-validation on the training rows. Until its turn
    comes, a parameter has the value that `params` gives, or its default. The first of the best candidates wins. One
    that fails on any fold is skipped.
    """
    job, method, folds = model.job, model.method, model.dataset.scheme["search_folds"]
    probabilities = probabilities_for(list(takewhile(_may_lack_a_value, model.search_metrics)))
    sizes = tuple(source.sizes[index] for source, index in model.subgroups)
    trials = []
    chosen: dict[str, Any] = {}
    seconds: dict[int, float] = {}  # by outcome: the store has one object per job, so a job that is reused counts once
    for stage in method.stages():
        fixed = job.learner.defaults(method.grid | method.search) | method.params | method.search_params | chosen
        candidates = [dict(zip(stage, values, strict=True)) for values in product(*stage.values())]
        learners = [job.learner.with_params(fixed | candidate).resolved(sizes) for candidate in candidates]
        splits = [replace(job.split, inner=(fold, folds), known=None) for fold in range(folds)]
        outcomes = yield [
            Job(job.pieces, split, learner, False, probabilities) for learner in learners for split in splits
        ]
        if any(outcome is NOT_RUN for outcome in outcomes):
            return Tuned(NOT_RUN)

        by_candidate = [outcomes[start : start + folds] for start in range(0, len(outcomes), folds)]
        causes = list(map(_cause, candidates, by_candidate))
        working = {n: dict(zip(splits, own, strict=True)) for n, own in enumerate(by_candidate) if not causes[n]}
        if not working:
            return Tuned({"cause": f"every candidate of the search failed, the first {causes[0]}"})
        metric, scores = _scores(model, working, scorer)
        sign = -1 if scorer.lower_is_better(metric) else 1
        best = max(scores, key=lambda number: -inf if isnan(scores[number]) else sign * scores[number])
        chosen |= candidates[best]
        for number, candidate in enumerate(candidates):
            verdict = scores.get(number, nan), int(number == best), metric, causes[number]
            trials += [(name, value_text(value), *verdict) for name, value in candidate.items()]
        finished = (outcome for outcome in outcomes if "cause" not in outcome)
        seconds |= {id(outcome): outcome["fit_seconds"] + outcome["predict_seconds"] for outcome in finished}
    [outcome] = yield [replace(job, learner=job.learner.with_params(chosen).resolved(sizes))]
    return Tuned(outcome, trials, sum(seconds.values()))


def _may_lack_a_value(metric: str) -> bool:
    """False for a metric of ranks alone. A search stops at that one, and needs no probabilities for those after it."""
    return metric not in RANKING_METRICS or needs_scores(metric)


def _cause(candidate: dict[str, Any], outcomes: Iterable[Outcome]) -> str:
    """Why the candidate's first failed fit failed. Empty if none did."""
    tried = ", ".join(f"{name}={value}" for name, value in candidate.items())
    return next((f"with {tried}: {outcome['cause']}" for outcome in outcomes if "cause" in outcome), "")


def _scores(model: PlannedModel, fits: dict[int, dict[Split, Outcome]], scorer: Scorer) -> tuple[str, dict[int, float]]:
    """The first of the search's metrics that some candidate has a value of, and each candidate's value."""
    for metric in model.search_metrics:
        scores = {number: scorer.pooled(model, own, metric) for number, own in fits.items()}
        if not all(map(isnan, scores.values())):
            return metric, scores
    return model.search_metrics[0], scores  # no row could be scored
