"""The search and the final fit of one model, as a generator of the jobs that they need."""

from collections.abc import Generator
from dataclasses import dataclass, field, replace
from itertools import product
from math import isnan
from typing import Any, NamedTuple

from sgpnn_cli.experiment.jobs import Job, Outcome
from sgpnn_cli.experiment.plan import PlannedModel
from sgpnn_cli.rankings.metrics import headline

NOT_RUN: Outcome = {"cause": "not run"}


class SearchRow(NamedTuple):
    """One parameter of one candidate of a search."""

    parameter: str
    value: Any
    score: float
    chosen: bool


@dataclass
class Tuned:
    """The outcome of the final fit, or the failure that came before it, and what the search tried."""

    outcome: Outcome = field(default_factory=dict)
    trials: list[SearchRow] = field(default_factory=list)
    search_seconds: float = 0.0

    @property
    def failed(self) -> bool:
        return "cause" in self.outcome


def tune_and_fit(model: PlannedModel) -> Generator[list[Job], list[Outcome], Tuned]:
    """Yield the jobs that can run side by side, receive their outcomes, and go on.

    Each stage tries every combination of its parameters, by cross-validation on the training rows. Until its turn
    comes, a parameter has the value that `params` gives, or its default. The first of the best candidates wins.
    """
    job, method, folds = model.job, model.method, model.dataset.scheme.search_folds
    splits = [replace(job.split, inner=(fold, folds), known=None) for fold in range(folds)] if method.stages() else []
    trials: list[SearchRow] = []
    chosen: dict[str, Any] = {}
    seconds: dict[int, float] = {}  # by outcome: the store has one object per job, so a job that is reused counts once
    for stage in method.stages():
        fixed = job.learner.defaults(method.grid | method.search) | method.params | method.search_params | chosen
        candidates = [dict(zip(stage, values, strict=True)) for values in product(*stage.values())]
        learners = [job.learner.with_params(fixed | candidate).resolved(model.sizes) for candidate in candidates]
        outcomes = yield [Job(job.pieces, split, learner) for learner in learners for split in splits]

        by_candidate = [outcomes[start : start + folds] for start in range(0, len(outcomes), folds)]
        if failure := _first_failure(candidates, by_candidate):
            return Tuned(failure)
        seconds |= {id(outcome): outcome["fit_seconds"] + outcome["predict_seconds"] for outcome in outcomes}
        scores = [_pooled_score(of_candidate, method.criterion()) for of_candidate in by_candidate]
        best = max(range(len(candidates)), key=lambda number: (not isnan(scores[number]), scores[number]))
        chosen |= candidates[best]
        for number, candidate in enumerate(candidates):
            trials += [SearchRow(name, value, scores[number], number == best) for name, value in candidate.items()]
    [outcome] = yield [replace(job, learner=job.learner.with_params(chosen).resolved(model.sizes))]
    return Tuned(outcome, trials, sum(seconds.values()))


def _first_failure(candidates: list[dict[str, Any]], by_candidate: list[list[Outcome]]) -> Outcome | None:
    """A failed fit, with the candidate that it tried. Failing that, `NOT_RUN` if some fit did not run."""
    failure = None
    for candidate, outcomes in zip(candidates, by_candidate, strict=True):
        for outcome in outcomes:
            if outcome is NOT_RUN:
                failure = NOT_RUN
            elif "cause" in outcome:
                tried = ", ".join(f"{name}={value}" for name, value in candidate.items())
                return {"cause": f"in the search, with {tried}: {outcome['cause']}"}
    return failure


def _pooled_score(outcomes: list[Outcome], metric: str) -> float:
    return headline([scores for outcome in outcomes for scores in outcome["scores"]], metric)
