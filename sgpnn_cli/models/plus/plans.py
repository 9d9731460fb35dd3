"""Which members are tried on every dataset, and how much work goes into them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.plus import process
from sgpnn_cli.models.plus.forests import CellForestDesign, ForestDesign
from sgpnn_cli.models.plus.networks import NetworkDesign
from sgpnn_cli.models.plus.problem import Aim, Problem, Task


@dataclass(frozen=True)
class ProcessDesign:
    """The Gaussian process. Its few variances are set once, and serve all folds."""

    aim: Aim = "both"

    copies: ClassVar[bool] = False
    sees_labels: ClassVar[bool] = True

    def suits(self, problem: Problem) -> bool:
        return process.suits(*problem.X.shape, problem.targets.shape[1])

    def train(self, problem: Problem, task: Task) -> process.Process:
        X, targets, about = problem.X, problem.aim(self.aim), (problem.label_features, problem.lines)
        rng = np.random.default_rng(problem.seed)
        settings = problem.shared(self, lambda: process.tune(X, targets, *about, problem.weights, problem.groups, rng))
        return process.fit(settings, X[task.rows], targets[task.rows], *about, problem.weights[task.rows])


Design = NetworkDesign | ForestDesign | ProcessDesign


@dataclass(frozen=True)
class Plan:
    designs: dict[str, Design]
    held_out: int  # folds are added until they hold this many rows, or all
    trial_length: float  # of training, for the members that are scored on the folds
    final_length: float
    networks: int  # a design with the weight w gets w times this many final networks, rounded up

    def suited(self, problem: Problem) -> list[str]:
        """The designs to try. Only those that see the labels' features can place a label that no row ranks."""
        names = [name for name, design in self.designs.items() if design.suits(problem)]
        names = [name for name in names if self.designs[name].aim != "scores" or problem.scores is not None]
        if problem.label_features is not None and np.isnan(problem.targets).all(axis=0).any():
            return [name for name in names if self.designs[name].sees_labels]
        return names if np.ptp(problem.sample, axis=0).any() else []


DESIGNS: dict[str, Design] = {
    "linear": NetworkDesign(rate=0.05, decay=0.03, whiten=0.3),
    "additive": NetworkDesign(ramps=8, gain=2, rate=0.1, decay=0.03),
    "shallow": NetworkDesign(hidden=(32,), ramps=16, gain=1.5, decay=0.2, sparsity=0.25),
    "sparse": NetworkDesign(hidden=(64,), ramps=8, gain=3, rate=0.05, decay=0.03, sparsity=1, dropout=0.15),
    "deep": NetworkDesign(hidden=(64, 64), ramps=8, gain=0.7, whiten=0.003, decay=0.1, grows=True),
    "cautious": NetworkDesign(hidden=(32,), ramps=8, gain=2, decay=3, dropout=0.3, length=0.25),
    "forest": ForestDesign(tries=0.5, focus=0.3, shrink=3),
    "focused": ForestDesign(tries=0.4, focus=0.9, power=1.5, shrink=14),
    "score-forest": ForestDesign(aim="scores", focus=0.3, shrink=1),
    "cell-forest": CellForestDesign(aim="both"),
    "process": ProcessDesign(),
    "score-process": ProcessDesign(aim="scores"),
}

FULL = Plan(DESIGNS, held_out=1500, trial_length=0.4, final_length=1.0, networks=4)
FAST = Plan(
    {name: design for name, design in DESIGNS.items() if name not in ("additive", "sparse", "deep", "cautious")},
    held_out=400,
    trial_length=0.3,
    final_length=0.5,
    networks=1,
)
