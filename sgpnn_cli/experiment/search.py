"""The search and the final fit of one model, as a generator of the jobs that they need."""

from collections.abc import Generator
from dataclasses import dataclass, field, replace
from itertools import product
from math import isnan
from typing import Any

from sgpnn_cli.experiment.jobs import Job, Outcome
from sgpnn_cli.experiment.spec import MethodEntry
from sgpnn_cli.rankings.metrics import headline

NOT_RUN: Outcome = {"cause": "not run"}


@dataclass
class Tuned:
    """The final fit's outcome, or the failure that came before it, and (parameter, value, score, chosen) per trial."""

    outcome: Outcome = field(default_factory=dict)
    trials: list[tuple[str, Any, float, bool]] = field(default_factory=list)
    search_seconds: float = 0.0


def tune_and_fit(job: Job, method: MethodEntry, folds: int) -> Generator[list[Job], list[Outcome], Tuned]:
    """Yield the jobs that can run side by side, receive their outcomes, and go on.

    Each stage tries every combination of its parameters, by `folds`-fold cross-validation on the training rows. Until
    its turn comes, a parameter has the value that `params` gives, or its default. The first of the best values wins.
    """
    tuned = Tuned()
    chosen: dict[str, Any] = {}
    timed: dict[int, float] = {}
    for stage in method.stages():
        start = job.learner.defaults(method.grid | method.search) | method.params | method.search_params | chosen
        settings = [dict(zip(stage, values, strict=True)) for values in product(*stage.values())]
        learners = [job.learner.with_params(start | setting) for setting in settings]
        splits = [replace(job.split, inner=(fold, folds)) for fold in range(folds)]
        outcomes = yield [Job(job.pieces, split, learner) for learner in learners for split in splits]
        for i, outcome in enumerate(outcomes):
            if "cause" in outcome and outcome is not NOT_RUN:
                tried = ", ".join(f"{name}={value}" for name, value in settings[i // folds].items())
                return Tuned({"cause": f"in the search, with {tried}: {outcome['cause']}"})
        if NOT_RUN in outcomes:
            return Tuned(NOT_RUN)
        # The store hands out one object per job, so a job that a later round reuses counts once.
        timed |= {id(outcome): outcome["fit_seconds"] + outcome["predict_seconds"] for outcome in outcomes}
        scores = [
            headline(
                [result for outcome in outcomes[i : i + folds] for result in outcome["scores"]], method.criterion()
            )
            for i in range(0, len(outcomes), folds)
        ]
        best = max(range(len(settings)), key=lambda i: (not isnan(scores[i]), scores[i]))
        chosen |= settings[best]
        tuned.trials += [
            (*pair, scores[i], i == best) for i, setting in enumerate(settings) for pair in setting.items()
        ]
    tuned.search_seconds = sum(timed.values())
    [tuned.outcome] = yield [replace(job, learner=job.learner.with_params(chosen))]
    return tuned
