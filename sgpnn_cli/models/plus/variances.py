"""The few settings of the Gaussian process, from the marginal likelihood of a sample of rows."""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.plus import similarity

_TUNING_ROWS = 256  # an eigendecomposition of this size takes about 8 ms
_TUNING_PARITIES = 1024
_LINEAR_SHARES = (0.02, 0.5, 0.98)  # of row similarity, that are tried
_LINEAR_SHARE_ODDS = (1.0, 0.15, 0.1)  # beforehand: other members already cover linear effects
_ROW_KERNEL_VARIANCES = (0.5, 0.6, 0.5)  # expected of the constant, similarity and identity
_PRIOR_OBSERVATIONS = 2.0  # what those expectations are worth
_STEPS, _DAMPING = 25, 0.8  # of the fixed point. It need not be exact: predictions change little with the variances
_CONSTANT = 2.0  # added to a centred kernel, it makes the constant vector the last eigenvector
_CENTRED = 0.01  # rows whose standardised targets sum to less than this are centred


@dataclass(frozen=True)
class ProcessSettings:
    variances: np.ndarray  # row kernels × label kernels
    linear_share: float  # of row similarity
    seed: int  # of the random features


def tune(
    X: np.ndarray, targets: np.ndarray, label_features: np.ndarray | None, groups: np.ndarray, seed: int
) -> ProcessSettings:
    """The most probable settings for rows in a random order, each with a known target. Weights play no part."""
    label_kernels = similarity.label_kernels(label_features, targets.shape[1])
    others = len(label_kernels) - 1
    expected = np.outer(_ROW_KERNEL_VARIANCES, [0.5, *[0.5 / others] * others])  # half for the labels' constant
    # One row of each group: its rows share more than their features explain, which would pass for signal.
    sample = np.sort(np.unique(groups, return_index=True)[1])[:_TUNING_ROWS]
    if len(sample) < 2:
        return ProcessSettings(expected, 0.5, seed)
    relevance = similarity.column_relevance(X, targets)
    linear_kernel, parity_kernel = _row_kernels(X[sample], relevance, np.random.default_rng(seed))

    seen = ~np.isnan(targets[sample]).all(axis=0)
    values, known, _, _ = similarity.standardised(targets[sample][:, seen])
    label_basis, label_spectra = _label_spectra(label_kernels[:, seen][:, :, seen])
    if np.abs(values.sum(axis=1)).max() < _CENTRED:  # then the rows say nothing about their levels
        label_basis, label_spectra = label_basis[:, :-1], label_spectra[:, :-1]

    variances, log_posteriors = [], []
    for share in _LINEAR_SHARES:
        row_basis, row_spectra = _row_spectra(share * linear_kernel + (1 - share) * parity_kernel)
        rotated = row_basis.T @ values @ label_basis
        found, log_posterior = _most_probable(rotated, row_spectra, label_spectra, known.mean(), expected)
        variances.append(found)
        log_posteriors.append(log_posterior)
    # The posterior is tempered, the more so the emptier the table, for which it is only approximate.
    chances = np.exp((np.array(log_posteriors) - max(log_posteriors)) * known.mean() / 2) * _LINEAR_SHARE_ODDS
    chances /= chances.sum()
    return ProcessSettings(np.tensordot(chances, variances, 1), float(chances @ _LINEAR_SHARES), seed)


def _row_kernels(X: np.ndarray, relevance: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays of rows × rows: the similarity by the columns themselves, and by parities."""
    features = similarity.draw_features(X, relevance, _TUNING_PARITIES, rng)
    centred, _, scales = similarity.feature_values(features, X, relevance)
    linear, parities = np.split(centred * scales[:, None], [len(features.linear)])
    return linear.T @ linear, parities.T @ parities


def _row_spectra(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvectors of a centred row similarity, and the eigenvalues of the constant, of itself and of identity."""
    eigenvalues, basis = np.linalg.eigh(kernel + _CONSTANT)
    of_constant = np.square(basis.sum(axis=0))
    return basis, np.array([of_constant, (eigenvalues - _CONSTANT * of_constant).clip(0), np.ones(len(kernel))])


def _label_spectra(kernels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A basis in which all label kernels are nearly diagonal, and their diagonals. The constant vector comes last."""
    basis = np.linalg.eigh(kernels.sum(axis=0) + _CONSTANT)[1]
    return basis, (kernels @ basis * basis).sum(axis=1).clip(0)


def _most_probable(
    rotated: np.ndarray, row_spectra: np.ndarray, label_spectra: np.ndarray, density: float, expected: np.ndarray
) -> tuple[np.ndarray, float]:
    """The variances by MacKay's fixed point, under inverse-gamma priors around the `expected`, and their log posterior.

    `rotated` is the table of targets in the kernels' eigenbases, where the cells of a full table are independent.
    Unknown cells, taken as 0 at random places, spread the share 1 − `density` of each term evenly over all cells.
    """

    def per_term(cells: np.ndarray) -> np.ndarray:
        """Row kernels × label kernels: the sum of some value per cell, weighted by that term's part in the cell."""
        return density * row_spectra @ cells @ label_spectra.T + (1 - density) * cells.sum()

    squares, variances = np.square(rotated) / density, expected
    for _ in range(_STEPS):
        precision = 1 / (density * row_spectra.T @ variances @ label_spectra + (1 - density) * variances.sum())
        # A variance grows where the cells show more of its term than it predicts.
        shown = variances * per_term(squares * precision**2) + _PRIOR_OBSERVATIONS * expected / variances
        predicted = variances * per_term(precision) + _PRIOR_OBSERVATIONS
        variances = variances * (shown / predicted) ** _DAMPING
    log_likelihood = (np.log(precision) - squares * precision).sum() / 2
    log_prior = -_PRIOR_OBSERVATIONS * (expected / variances + np.log(variances / expected)).sum() / 2
    return variances, float(log_likelihood + log_prior)
