"""Which members are tried on every dataset, and how much work goes into them."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from sgpnn_cli.models.plus import process
from sgpnn_cli.models.plus.forests import CellForestDesign, ForestDesign
from sgpnn_cli.models.plus.networks import NetworkDesign
from sgpnn_cli.models.plus.problem import Aim, Problem, Task


@dataclass(frozen=True)
class ProcessDesign:
    """The Gaussian process. Its few variances are set once, and serve all folds."""

    aim: Aim = "both"
    most_rows: int = 3000  # beyond this it adds something only where it knows more of the labels than others do
    lines_only: bool = False  # then it is a conditional logit in effect: a constant per label, a slope per line feature

    copies: ClassVar[bool] = False
    sees_labels: ClassVar[bool] = True

    def suits(self, problem: Problem) -> bool:
        wanted = (
            problem.lines is not None
            if self.lines_only
            else problem.describes_labels or len(problem.X) <= self.most_rows
        )
        return (
            wanted and (self.aim != "scores" or problem.scores is not None) and process.suits(problem.targets.shape[1])
        )

    def train(self, problem: Problem, task: Task) -> process.Process:
        X, targets, about = problem.X, problem.aim(self.aim), (problem.label_features, problem.lines)
        if self.lines_only and (lines := problem.lines) is not None:
            X = problem.shared("lines", lambda: problem.X * np.isin(np.arange(problem.X.shape[1]), lines))
        rng = np.random.default_rng(problem.seed)
        settings = problem.shared(self, lambda: process.tune(X, targets, *about, problem.groups, rng))
        return process.fit(
            settings, X[task.rows], targets[task.rows], *about, problem.weights[task.rows], problem.repeats
        )


Design = NetworkDesign | ForestDesign | ProcessDesign


class Entry(NamedTuple):
    """A design, with the weight and the scale that it has until held-out rows say otherwise."""

    design: Design
    weight: float
    scale: float

    def usual_weight(self, problem: Problem) -> float:
        """Gaps cost least to those that share among the labels, and a network needs more rows than features."""
        rows, features = problem.X.shape
        fed = rows / (rows + features) if isinstance(self.design, NetworkDesign) else 1
        return self.weight * fed * (1 if self.design.sees_labels else problem.density)

    def score_weight(self, problem: Problem) -> float:
        """Its weight in the expected scores. With label features, only those that use them have one."""
        suits = self.design.sees_labels if problem.describes_labels else self.design.aim == "scores"
        if problem.scores is None or not suits:
            return 0
        return 1 if self.design.sees_labels else 2.5 * problem.density + 0.1


@dataclass(frozen=True)
class Plan:
    entries: dict[str, Entry]
    held_out: int  # folds are added until they hold this many rows, or all
    trial_length: float  # of training, for the members that are scored on the folds
    final_length: float
    networks: int  # a design with the weight w gets w times this many final networks, rounded up

    def suited(self, problem: Problem) -> list[str]:
        """The designs to try. Only those that see the labels' features can place a label that no row ranks."""
        designs = {name: entry.design for name, entry in self.entries.items() if entry.design.suits(problem)}
        unseen = problem.label_features is not None and np.isnan(problem.aim("both")).all(axis=0).any()
        if unseen or not np.ptp(problem.sample, axis=0).any():
            return [name for name in designs if designs[name].sees_labels and (unseen or problem.scores is not None)]
        return list(designs)


ENTRIES = {
    "linear": Entry(NetworkDesign(rate=0.05, decay=0.03, whiten=0.3), 0.35, 0.45),
    "additive": Entry(NetworkDesign(ramps=8, gain=2, rate=0.1, decay=0.03), 0, 0.2),
    "shallow": Entry(NetworkDesign((32,), ramps=16, gain=1.5, decay=0.2, sparsity=0.25), 0, 0.2),
    "sparse": Entry(NetworkDesign((64,), ramps=8, gain=3, rate=0.05, decay=0.03, sparsity=1, dropout=0.15), 0, 0.2),
    "deep": Entry(NetworkDesign((64, 64), ramps=8, gain=0.7, whiten=0.003, decay=0.1, grows=True), 0, 0.1),
    "forest": Entry(ForestDesign(tries=0.5, focus=0.3, shrink=3), 0.2, 0.9),
    "focused": Entry(ForestDesign(tries=0.4, least_tries=3, focus=0.95, power=1.6, shrink=14), 0.05, 1.1),
    "smooth": Entry(ForestDesign(trees=128, tries=0.15, leaf=2, focus=0, shrink=25), 0.05, 1.2),
    "mixed-forest": Entry(ForestDesign(aim="both", focus=0.3, shrink=1), 0.35, 1.8),
    "score-forest": Entry(ForestDesign(aim="scores", trees=96, focus=0.3, shrink=1), 0, 1.3),
    "cell-forest": Entry(CellForestDesign(aim="both", tries=0.02, least_tries=4, leaf=2, focus=0, shrink=4), 0.35, 1.8),
    "process": Entry(ProcessDesign(), 0.45, 2),
    "score-process": Entry(ProcessDesign(aim="scores"), 0, 1.4),
    "line-process": Entry(ProcessDesign(lines_only=True), 3, 2),
}

FULL = Plan(ENTRIES, held_out=1500, trial_length=0.4, final_length=1.0, networks=4)
FAST = Plan(
    {name: ENTRIES[name] for name in ("linear", "shallow", "score-forest", "cell-forest", "line-process")}
    | {
        "focused": Entry(ForestDesign(tries=0.3, most_tries=8, leaf=2, focus=0.9, power=1.7, shrink=8), 0.2, 1.1),
        "process": Entry(ProcessDesign(most_rows=100), 0.45, 2),
    },
    held_out=150,
    trial_length=0.25,
    final_length=0.5,
    networks=1,
)
