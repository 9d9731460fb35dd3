"""Instance-based label ranking with the Plackett–Luce model."""

from sgpnn_cli.models.baselines.iblr import IBLR
from sgpnn_cli.models.baselines.local_worths import LocalWorths


class IBPL(IBLR):
    """The labels by their Plackett–Luce worths among the rankings of a row's nearest neighbours.

    After Cheng, Dembczyński and Hüllermeier, "Label ranking methods based on the Plackett–Luce model", ICML 2010. The
    parameters are those of `IBLR`, and are chosen in the same way.
    """

    state = LocalWorths
    candidates = (3, 5, 10, 20, 50)  # fewer than IBLR's, since each costs a fit for every held-out row
