"""The SGPNN+ estimator."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.parameters import Count, Seed
from sgpnn_cli.models.plus.fitting import fit_blend
from sgpnn_cli.models.plus.plans import FAST, FULL, Plan
from sgpnn_cli.models.plus.state import Blend
from sgpnn_cli.models.plus.workers import one_blas_thread, train_all

MAX_TIE_LABELS = 100


class SGPNNPlus(Ranker):
    """A blend of networks, forests and a Gaussian process that adapts to the data, with calibrated probabilities.

    Folds of the training rows decide each member's weight in each subgroup. The fitted model holds no training row.

    Parameters
    ----------
    subgroups : the sizes of the subgroups that stand side by side in y. None means one.
    fast : try fewer members, on fewer rows, for a fraction of the time and a little less accuracy.
    n_jobs : threads that train the members; -1 means all cores. The result is the same for any number.
    random_state : the seed.
    target : "scores" if y holds scores, where higher is better. Their sizes then count, too.
    ties : predict that labels tie, where that gives a higher expected `tau_x`.

    Examples
    --------
    >>> X, yields = [[20], [25], [60], [70]] * 10, [[90, 40, 5], [80, 45, 10], [10, 50, 70], [5, 60, 85]] * 10
    >>> SGPNNPlus(target="scores", random_state=0).fit(X, yields, groups=range(40)).predict([[22], [65]])
    array([[1, 2, 3],
           [3, 2, 1]])
    """

    state = Blend
    most_one_hot = 64
    uses_weights = True
    uses_scores = True

    def __init__(
        self,
        subgroups: Sequence[Count] | None = None,
        fast: bool = False,
        n_jobs: Count | Literal[-1] | None = 1,
        random_state: Seed = None,
        target: Literal["ranks", "scores"] = "ranks",
        ties: bool = False,
    ) -> None:
        self.subgroups = subgroups
        self.fast = fast
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.target = target
        self.ties = ties

    def check_shape(self, rows: int, labels: int) -> None:
        if self.ties and labels > MAX_TIE_LABELS:
            raise InputError(f"With ties, sgpnn-plus takes up to {MAX_TIE_LABELS} labels, not {labels:,}.")

    def _fit(self, data: Training) -> Blend:
        rng = self._rng()
        with one_blas_thread():
            return fit_blend(data, self._plan(), self.ties, partial(train_all, self.n_jobs, rng), rng)

    def _plan(self) -> Plan:
        return FAST if self.fast else FULL
