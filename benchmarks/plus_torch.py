"""Training throughput of sgpnn-plus's networks against the same networks in PyTorch, on one thread.

pip install torch && python benchmarks/plus_torch.py

Both sides get the same inputs, layers, batch size, steps, loss and optimiser. PyTorch runs eagerly with its fused
AdamW. The ramps are computed beforehand for both.
"""

import time
from dataclasses import replace
from threading import Event

import numpy as np
import torch
from plus_data import teacher

from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.plus.networks import schedule
from sgpnn_cli.models.plus.plans import ENTRIES
from sgpnn_cli.models.plus.problem import Problem, Ranking, Task
from sgpnn_cli.models.plus.workers import one_blas_thread
from sgpnn_cli.rankings.pairs import pair_signs

CASES = [("shallow", 500, 10, 6), ("deep", 500, 10, 6), ("shallow", 20_000, 16, 10), ("deep", 20_000, 16, 10)]
REPEATS = 3


def in_torch(design, network, X, Y):
    """The seconds that training takes, and the share of training pairs that the result orders rightly."""
    first, second = np.triu_indices(Y.shape[1], 1)
    inputs, truth = torch.tensor(network.ramps.beside(X, X)[:, 1:]), torch.tensor(pair_signs(Y, first, second)).float()
    margins = (torch.eye(Y.shape[1])[first] - torch.eye(Y.shape[1])[second]).T
    layers = torch.nn.Sequential(torch.nn.Linear(inputs.shape[1], network.layers[0].shape[1]))
    for layer in network.layers[1:]:
        layers.extend([torch.nn.ReLU(), torch.nn.Linear(*layer.shape)])
    sharpness = torch.zeros(len(first), requires_grad=True)
    parameters = [*layers.parameters(), sharpness]
    optimiser = torch.optim.AdamW(parameters, betas=(0.9, 0.99), weight_decay=design.decay, fused=True)

    def agreement(rows):
        return truth[rows] * (layers(inputs[rows]) @ margins) * sharpness.exp()

    size, steps = schedule(len(X), 1)
    start = time.process_time()
    for step, rows in enumerate(torch.randint(len(X), (steps, size))):
        optimiser.param_groups[0]["lr"] = design.rate * min(20 * (step + 0.5) / steps, (1 - step / steps) / 0.95)
        optimiser.zero_grad()
        torch.nn.functional.softplus(-agreement(rows)).sum().backward()
        optimiser.step()
    return time.process_time() - start, (agreement(slice(None)) > 0).float().mean().item()


def in_numba(design, X, Y):
    """The least seconds, the share of pairs as above, and the network."""
    rng, rows, (first, second) = np.random.default_rng(0), np.arange(len(X)), np.triu_indices(Y.shape[1], 1)
    about = {"n_numbers": X.shape[1], "origins": np.arange(X.shape[1]), "code_levels": (), "ordinal": (False,)}
    data = Training(X=X, codes=np.zeros((len(X), 0), int), ranks=Y, widths=Y.shape[1:], groups=rows, **about)
    problem = Problem(data, Ranking(Y, rng), None, rng)
    task, seconds = Task(rows, problem.prior(rows), 1.0, 0, Event()), []
    for _ in range(REPEATS):
        start = time.process_time()
        network = design.train(problem, task)
        seconds.append(time.process_time() - start)
    return min(seconds), np.mean(network.utilities(X)[:, first, second] * pair_signs(Y, first, second) > 0), network


def main():
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    print("| network | data | rows/s | PyTorch's rows/s | ratio | pairs right | PyTorch's |\n" + "|---" * 7 + "|")
    for name, rows, features, labels in CASES:
        design, (X, Y) = replace(ENTRIES[name].design, sparsity=0, whiten=0), teacher(rows, features, labels)
        ours, right, network = in_numba(design, X, Y)
        theirs, their_right = min(in_torch(design, network, X, Y) for _ in range(REPEATS))
        seen, hidden = np.prod(schedule(rows, 1)), " + ".join(str(len(w)) for w in network.layers[1:])
        print(
            f"| {name}, {hidden} units | {rows:,} × {features}, {labels} labels | {seen / ours:,.0f} "
            f"| {seen / theirs:,.0f} | {theirs / ours:.1f} | {right:.3f} | {their_right:.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    with one_blas_thread():
        main()
