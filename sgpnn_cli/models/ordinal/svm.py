"""Support vector machines for ordinal targets."""

import numpy as np
from sklearn.svm import SVC

from sgpnn_cli.models.ordinal.method import OrdinalRanker, kernel_gamma
from sgpnn_cli.models.ordinal.states import KernelExpansion, Predictor, Thresholded
from sgpnn_cli.models.parameters import Positive, with_parameters


@with_parameters
class _SVM(OrdinalRanker):
    holds_rows = True
    max_rows = 10_000

    C: Positive = 3.0
    gamma: Positive = 0.3

    def _solve(
        self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray, gamma: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows' dual coefficients (one column, or one for each threshold), and the thresholds."""
        raise NotImplementedError

    def _learn(self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Predictor:
        gamma = kernel_gamma(X, self.gamma)
        coefficients, thresholds = self._solve(X.astype(float), levels, weights, gamma)
        support = coefficients.any(axis=1)
        # Machines give no probabilities. For ranking, a row on the margin counts as logistic(2) = 88% certain.
        return Thresholded(KernelExpansion(X[support], coefficients[support], gamma), thresholds, slope=2.0)


class MCOSVM(_SVM):
    """One Gaussian-kernel machine for each "is the level above j?"; the level is the number that say yes.

    After Waegeman and Boullart, "An ensemble of weighted support vector machines for ordinal regression" (2009). A row
    weighs its level's distance from the threshold, scaled to a mean of 1 on each side.
    """

    def _solve(
        self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray, gamma: float
    ) -> tuple[np.ndarray, np.ndarray]:
        coefficients, thresholds = np.zeros((len(X), levels.max())), np.zeros(levels.max())
        for j in range(levels.max()):
            above, distances = levels > j, np.abs(levels - j - 0.5) + 0.5
            distances /= np.where(
                above, *(np.average(distances[side], weights=weights[side]) for side in (above, ~above))
            )
            machine = SVC(C=self.C, gamma=gamma).fit(X, above, sample_weight=weights * distances)
            coefficients[machine.support_, j], thresholds[j] = machine.dual_coef_[0], -machine.intercept_[0]
        return coefficients, thresholds


class SVOR(_SVM):
    """One Gaussian-kernel projection with ordered thresholds, under implicit constraints, fitted by skordinal.

    Chu and Keerthi, "Support vector ordinal regression", Neural Computation 19 (2007).
    """

    uses_weights = False

    def _solve(
        self, X: np.ndarray, levels: np.ndarray, weights: np.ndarray, gamma: float
    ) -> tuple[np.ndarray, np.ndarray]:
        from skordinal import classifiers

        fitted = classifiers.SVOR(C=self.C, gamma=gamma).fit(X, levels)
        return np.array(fitted.model_["alpha"])[:, None], fitted.thresholds_ - fitted.model_["bias"]
