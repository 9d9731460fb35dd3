"""How well the confidence of sgpnn-plus matches what happens on test rows.

python benchmarks/plus_calibration.py [--fast]
"""

import sys

import numpy as np
from plus_data import splits

from sgpnn_cli import SGPNNPlus
from sgpnn_cli.rankings.metrics import row_metrics

SETS = [
    "bodyfat",
    "calhousing",
    "cold",
    "glass",
    "housing",
    "iris",
    "segment",
    "vehicle",
    "vowel",
    "wisconsin",
    "noise",
]


def outcomes(name):
    """Over the test rows: each pair's probability and outcome, and each row's expected and real tau."""
    parts = []
    for X, Y, test_X, test_Y in splits(name, test_rows=2500):
        model = SGPNNPlus(fast="--fast" in sys.argv, random_state=0).fit(X, Y)
        first, second = np.triu_indices(Y.shape[1], 1)
        pairs = model.predict_pairwise(test_X)[:, first, second], test_Y[:, first] < test_Y[:, second]
        rows = model.expected_tau(test_X), row_metrics(test_Y, model.predict(test_X), None, ["tau"])[:, 0]
        parts.append([array.ravel() for array in (*pairs, *rows)])
    return map(np.concatenate, zip(*parts, strict=True))


def main():
    print("| set | pair error | all rows | least sure third | surest third | outside |\n" + "|---" * 6 + "|")
    for name in SETS:
        probability, happened, expected, real = outcomes(name)
        error = np.abs(np.bincount((probability * 10).astype(int).clip(max=9), probability - happened)).sum()
        outside = np.isnan(expected)  # the training data: such rows get no confidence
        expected, real = expected[~outside], real[~outside]
        low, _, high = np.array_split(np.argsort(expected), 3)
        taus = [f"{expected[rows].mean():.3f} / {real[rows].mean():.3f}" for rows in (slice(None), low, high)]
        print(f"| {name} | {error / len(probability):.3f} |", " | ".join(taus), f"| {outside.mean():.1%} |", flush=True)


if __name__ == "__main__":
    main()
