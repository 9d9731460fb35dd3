"""A Gaussian process on the cells of the rows × labels table, for small data and for labels that have features.

The covariance of two cells is Σ variance[a, b] · (row kernel a) · (label kernel b). On each side the kernels are a
constant, similarity and identity; the product of the two identities is the noise. Line features add a linear term.

Row similarity is a product of finite features: the columns themselves, and parities of random cuts, whose mean product
is exp(−L1 distance between the rows' quantiles). So the fitted process is a weight per feature and label, and holds no
training row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sgpnn_cli.rankings.pairs import logistic

_MOST_ROWS = 3000  # of one fit; beyond this the networks and trees leave little to gain
_MOST_CELLS = 100_000
_MOST_LABELS = 400
_TUNING_ROWS = 256  # an eigendecomposition of this size takes about 8 ms
_FEATURE_BUDGET = 1_000_000  # rows × parities
_PARITIES = (512, 4096)
_CUTS_PER_PARITY = 2.3  # the mean of a Poisson law: typical rows have a similarity of about exp(−1.5)
_LINEAR_SHARES = (0.02, 0.5, 0.98)  # of row similarity
_SHARE_PRIOR = (1.0, 0.15, 0.1)
_CLIP = 3.0  # a far row's linear term grows no further
_ROW_PRIOR = (0.5, 0.6, 0.5)  # the variances expected of the constant, similarity and identity
_BESIDE_LINES = 0.03  # with line features, start near the conditional logit, in which the rows' own features do little
_PRIOR_WEIGHT = 2.0  # in observations
_EFFECT = 8.0  # the variance of a useful column's z-score, beyond that of chance
_USEFUL_COLUMNS = 5.0  # how many are expected
_FLOOR = 10.0  # the relevance that all columns share, counted in useful columns
_TOLERANCE = 0.02
_MOST_STEPS = 100
_BATCH = 1024


@dataclass(frozen=True)
class Settings:
    """The variances (row kernels × label kernels), the linear share of row similarity, and the seed of the cuts."""

    variances: np.ndarray
    linear_share: float
    seed: int


@dataclass
class Features:
    """Clipped columns, then parities. Layer k of the cuts flips the first `layers[k]` parities."""

    linear: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    layers: np.ndarray

    def of(self, X: np.ndarray) -> np.ndarray:
        """Features × rows."""
        by_column = np.ascontiguousarray(X.T)
        odd, *others = np.split(by_column[self.columns] > self.thresholds[:, None], np.cumsum(self.layers)[:-1])
        for layer in others:
            odd[: len(layer)] ^= layer
        return np.concatenate([by_column[self.linear].clip(-_CLIP, _CLIP), odd], dtype=np.float32)


@dataclass
class Process:
    """utility = offset of the label + features · weights + line features · slopes."""

    features: Features
    weights: np.ndarray  # features × labels
    offsets: np.ndarray
    lines: np.ndarray  # line features × labels: columns of X
    slopes: np.ndarray

    kind: ClassVar[str] = "process"

    def utilities(self, X: np.ndarray) -> np.ndarray:
        """Rows × labels, in the units of the targets."""
        batches = np.split(X, range(_BATCH, len(X), _BATCH))
        similar = np.vstack([self.features.of(batch).T @ self.weights for batch in batches])
        return similar + self.offsets + np.einsum("rkl,k->rl", X[:, self.lines], self.slopes)


def suits(labels: int) -> bool:
    """Rows are sampled and features cost little, but time grows with the cube of the labels."""
    return labels <= _MOST_LABELS


def tune(
    X: np.ndarray,
    targets: np.ndarray,
    label_features: np.ndarray | None,
    lines: np.ndarray | None,
    groups: np.ndarray,
    rng: np.random.Generator,
) -> Settings:
    """The most probable variances, on a sample of rows. The rows' weights play no part."""
    label_kernels = _label_kernels(label_features, targets.shape[1])
    label_prior = [0.5, *[0.5 / (len(label_kernels) - 1)] * (len(label_kernels) - 1)]
    prior, seed = np.outer(_ROW_PRIOR, label_prior), int(rng.integers(2**32))
    if lines is not None:
        prior[1, 1:] *= _BESIDE_LINES
    rows = rng.permutation(np.flatnonzero(~np.isnan(targets).all(axis=1)))
    # Rows of one group share more than their features explain, which would pass for signal.
    apart = rows[np.sort(np.unique(groups[rows], return_index=True)[1])]
    if len(apart) < 2:
        return Settings(prior, 0.5, seed)
    relevance = _relevance(X[rows[:_MOST_ROWS]], targets[rows[:_MOST_ROWS]], lines)
    seen = ~np.isnan(targets[apart[:_TUNING_ROWS]]).all(axis=0)
    X, targets = X[apart[:_TUNING_ROWS]], targets[apart[:_TUNING_ROWS]][:, seen]
    Y, known, _, _ = _standardised(targets)
    label_basis, label_spectra = _spectra(label_kernels[:, seen][:, :, seen])
    if np.abs(Y.sum(axis=1)).max() < 0.01:  # centred rows say nothing about their levels
        label_basis, label_spectra = label_basis[:, :-1], label_spectra[:, :-1]
    if lines is not None:
        design = _line_values(X, lines[:, seen], known)[0].reshape(len(lines), -1).T
        Y -= (design @ np.linalg.lstsq(design, Y.ravel())[0]).reshape(Y.shape)
    features = _draw_features(X, relevance, _PARITIES[1] // 2, np.random.default_rng(seed))
    values, _, scales = _scaled(features, X, relevance)
    linear, parities = (part.T @ part for part in np.split(values * scales[:, None], [len(features.linear)]))
    found = []
    for share in _LINEAR_SHARES:
        # Similarity is centred, so the added constant is one of its eigenvectors, and the last.
        spectrum, basis = np.linalg.eigh(share * linear + (1 - share) * parities + 2.0)
        constant = np.square(basis.sum(axis=0))
        row_spectra = np.array([constant, (spectrum - 2 * constant).clip(0), np.ones(len(X))])
        found.append(_most_probable(basis.T @ Y @ label_basis, row_spectra, label_spectra, known.mean(), prior))
    variances, evidence = map(np.array, zip(*found, strict=True))
    # The evidence is tempered, the more so the emptier the table, for which it is only approximate.
    chances = np.exp((evidence - evidence.max()) * known.mean() / 2) * _SHARE_PRIOR
    chances /= chances.sum()
    return Settings(np.tensordot(chances, variances, 1), float(chances @ _LINEAR_SHARES), seed)


def fit(
    settings: Settings,
    X: np.ndarray,
    targets: np.ndarray,
    label_features: np.ndarray | None,
    lines: np.ndarray | None,
    weights: np.ndarray | None,
    repeats: float = 1.0,
) -> Process:
    """The posterior mean. `targets` is rows × labels, NaN where unknown. So many `repeats` count as one row."""
    rng, labels = np.random.default_rng(settings.seed), targets.shape[1]
    rows = np.flatnonzero(~np.isnan(targets).all(axis=1))
    if len(rows) > (most := min(_MOST_ROWS, _MOST_CELLS // labels)):
        rows = rng.choice(rows, most, replace=False)
    lines = np.zeros((0, labels), int) if lines is None else lines
    if not len(rows):
        none = np.zeros(0, int)
        nothing = Features(none, none, none, np.zeros(1, int))
        return Process(nothing, np.zeros((0, labels)), np.zeros(labels), lines, np.zeros(len(lines)))
    X, targets = X[rows], targets[rows]
    Y, known, mean, spread = _standardised(targets)
    relevance = _relevance(X, targets, lines)
    features = _draw_features(X, relevance, int(np.clip(_FEATURE_BUDGET // len(X), *_PARITIES)), rng)
    values, centres, scales = _scaled(features, X, relevance)
    scales[: len(features.linear)] *= settings.linear_share**0.5
    scales[len(features.linear) :] *= (1 - settings.linear_share) ** 0.5
    values *= scales[:, None]
    gram = values.T @ values if len(X) < 2 * len(values) else None
    covariances = np.tensordot(settings.variances, _label_kernels(label_features, labels), 1)
    shared, similar, own = covariances.astype(np.float32)
    noise = 1 if weights is None else (weights[rows].mean() / weights[rows, None]).astype(np.float32)
    line_values, line_centres, line_scales = _line_values(X, lines, known)
    flat_lines = line_values.reshape(len(lines), Y.size)

    def covariance(cells: np.ndarray) -> np.ndarray:
        product = (values.T @ (values @ cells) if gram is None else gram @ cells) @ similar
        product += cells.sum(axis=0) @ shared + noise * (cells @ own) * repeats
        if len(lines):
            product += (flat_lines @ cells.ravel() @ flat_lines).reshape(cells.shape)
        return product * known

    dual = _conjugate_residuals(covariance, Y) * spread
    primal = (values @ dual @ similar) * scales[:, None]
    slopes = flat_lines @ dual.ravel() * line_scales
    return Process(
        features, primal, mean + dual.sum(axis=0) @ shared - centres @ primal - slopes @ line_centres, lines, slopes
    )


def _standardised(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The targets with 0 for unknown cells, which cells are known, and the mean and spread that were taken out."""
    known = ~np.isnan(targets)
    mean, spread = float(targets[known].mean()), float(targets[known].std()) or 1.0
    return np.where(known, (targets - mean) / spread, 0).astype(np.float32), known, mean, spread


def _line_values(X: np.ndarray, lines: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Line features × rows × labels, their centres, and the scale at which their variances sum to ¼."""
    values = X[:, lines].transpose(1, 0, 2)
    centres = values.mean(axis=1)
    values = (values - centres[:, None]) * known
    scales = (known.sum() / (4 * len(lines) * np.square(values).sum(axis=(1, 2))).clip(1e-6)).astype(np.float32) ** 0.5
    return values * scales[:, None, None], centres, scales


def _label_kernels(described: np.ndarray | None, labels: int) -> np.ndarray:
    """The constant; with features, an additive kernel and one with interactions; and identity."""
    kernels = [np.ones((labels, labels))]
    if described is not None and np.ptp(described, axis=0).any():
        distances = np.zeros((labels, labels))
        for column, weight in zip(described.T, _uniqueness(described), strict=True):
            ordered = np.sort(column)
            places = (ordered.searchsorted(column) + ordered.searchsorted(column, "right")) * weight
            distances += np.abs(places[:, None] - places)
        distances /= distances.mean()
        for kernel in (-distances, np.exp(-distances)):
            centred = kernel - kernel.mean(axis=0) - kernel.mean(axis=1, keepdims=True) + kernel.mean()
            kernels.append(centred / centred.diagonal().mean())
    return np.array([*kernels, np.eye(labels)])


def _relevance(X: np.ndarray, targets: np.ndarray, lines: np.ndarray | None) -> np.ndarray:
    """Each column's share of row similarity: its chance of bearing on the order, plus a floor for joint effects."""
    Y, known, _, _ = _standardised(targets)
    for axis in (0, 1):
        Y -= known * (Y.sum(axis, keepdims=True) / known.sum(axis, keepdims=True).clip(1)).astype(np.float32)
    usable = X.max(axis=0) > X.min(axis=0)
    if lines is not None:
        usable[lines] = False
    centred = X.clip(-_CLIP, _CLIP)
    centred -= centred.mean(axis=0)
    by_chance = np.square(Y).sum(axis=1) @ np.square(centred) + 1e-9
    excess = np.square(Y.T @ centred).sum(axis=0) / by_chance
    gram = Y.T @ Y
    freedom = np.trace(gram) ** 2 / (np.square(gram).sum() + 1e-9)
    count = max(usable.sum(), 1)
    odds = freedom / 2 * (excess * _EFFECT / (1 + _EFFECT) - np.log1p(_EFFECT)) + np.log(_USEFUL_COLUMNS / count)
    return usable * (logistic(odds) * _uniqueness(centred[:_TUNING_ROWS] * usable) + _FLOOR / count)


def _uniqueness(X: np.ndarray) -> np.ndarray:
    """Each column's ridge leverage, as a share of the largest: about 1/k for each of k copies.

    It keeps a molecule's hundred descriptors from drowning the one column for a base or a temperature.
    """
    X = X - X.mean(axis=0)
    X /= np.linalg.norm(X, axis=0).clip(1e-6)
    if len(X) > X.shape[1]:
        X = np.asarray(np.linalg.qr(X, mode="r"))  # the same leverages, from fewer rows
    leverages = (X * (np.linalg.inv(X @ X.T + np.eye(len(X), dtype=X.dtype)) @ X)).sum(axis=0)
    return leverages / max(leverages.max(), 1e-6)


def _draw_features(X: np.ndarray, relevance: np.ndarray, parities: int, rng: np.random.Generator) -> Features:
    """A cut lies anywhere between the values of two random rows, so cuts follow the quantiles."""
    linear = np.flatnonzero(relevance)
    chances = np.cumprod(_CUTS_PER_PARITY / np.arange(1, 8))
    layers = (parities * np.cumsum(chances[::-1])[::-1] / chances.sum()).round().astype(int)
    draws = 4 * layers.sum() if len(linear) else 0
    columns = rng.choice(len(relevance), draws, p=relevance / relevance.sum()) if draws else linear
    ends = X[rng.integers(len(X), size=(2, draws)), columns]
    kept = np.flatnonzero(ends[0] != ends[1])[: layers.sum()]
    thresholds = ends[0, kept] + (ends[1] - ends[0])[kept] * rng.uniform(0.05, 0.95, len(kept)).astype(np.float32)
    layers = layers * len(kept) // layers.sum()
    return Features(linear, columns[kept][: layers.sum()].astype(np.int32), thresholds[: layers.sum()], layers)


def _scaled(features: Features, X: np.ndarray, relevance: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centred features × rows, their centres, and scales that give each of the two kinds a total variance of 1."""
    values = features.of(X)
    centres = values.mean(axis=1)
    values -= centres[:, None]
    variances, count = np.einsum("fr,fr->f", values, values) / len(X), len(features.linear)
    scales = np.ones(len(values), np.float32)
    scales[:count] = relevance[features.linear]
    for part in (slice(count), slice(count, None)):
        scales[part] /= max(scales[part] @ variances[part], 1e-6)
    return values, centres, np.sqrt(scales)


def _spectra(kernels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A basis in which the label kernels are nearly diagonal, and their diagonals. The constant comes last."""
    basis = np.linalg.eigh(kernels.sum(axis=0) + 2)[1]
    return basis, (kernels @ basis * basis).sum(axis=1).clip(0)


def _most_probable(
    rotated: np.ndarray, rows: np.ndarray, labels: np.ndarray, density: float, prior: np.ndarray
) -> tuple[np.ndarray, float]:
    """Variances by MacKay's fixed point under inverse-gamma priors, and their log posterior.

    In the kernels' eigenbases the cells of a full table are independent. Unknown cells, taken as 0 at random places,
    spread the share 1 − density of each term evenly.
    """
    squares, variances = np.square(rotated) / density, prior
    for _ in range(25):
        precision = 1 / (density * rows.T @ variances @ labels + (1 - density) * variances.sum())
        found, expected = (
            variances * (density * rows @ cells @ labels.T + (1 - density) * cells.sum())
            for cells in (squares * precision**2, precision)
        )
        variances = variances * ((found + _PRIOR_WEIGHT * prior / variances) / (expected + _PRIOR_WEIGHT)) ** 0.8
    penalty = _PRIOR_WEIGHT * (prior / variances + np.log(variances / prior)).sum()
    return variances, float((np.log(precision) - squares * precision).sum() - penalty) / 2


def _conjugate_residuals(multiply: Callable[[np.ndarray], np.ndarray], target: np.ndarray) -> np.ndarray:
    """Solve multiply(x) = target. The residual is the error of the fitted values, and each step makes it least."""
    solution, direction, image = np.zeros((3, *target.shape), target.dtype)
    residual, before, enough = target.copy(), np.inf, _TOLERANCE**2 * np.vdot(target, target)
    for _ in range(_MOST_STEPS):
        if np.vdot(residual, residual) <= enough:
            break
        product = multiply(residual)
        size = float(np.vdot(residual, product))
        direction, image, before = residual + size / before * direction, product + size / before * image, size
        step = size / np.vdot(image, image)
        solution += step * direction
        residual -= step * image
    return solution
