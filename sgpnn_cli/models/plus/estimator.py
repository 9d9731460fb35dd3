"""The SGPNN+ estimator."""

from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.plus.core import PlusCore


class SGPNNPlus(PlusCore, Ranker):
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
    share : let a subgroup learn from those with at least twice as many answered rows.

    Examples
    --------
    >>> X, yields = [[20], [25], [60], [70]] * 10, [[90, 40, 5], [80, 45, 10], [10, 50, 70], [5, 60, 85]] * 10
    >>> SGPNNPlus(target="scores", random_state=0).fit(X, yields, groups=range(40)).predict([[22], [65]])
    array([[1, 2, 3],
           [3, 2, 1]])
    """
