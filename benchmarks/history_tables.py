"""Predictions with each row's own history, as tables of rows × labels."""

import numpy as np

from sgpnn_cli.models.fitted import History
from sgpnn_cli.rankings.offers import Offer


def predicted_tables(fitted, X, wanted, offered=None, ranks=None, scores=None, measured=None):
    """A prediction as rows × labels, with 0 where a label is not `offered`. `ranks` are each row's own history."""
    everything, ids, history = Offer(fitted.sizes, len(X)), np.arange(len(X)), None
    if ranks is not None:
        scores, measured = (None if table is None else table.ravel() for table in (scores, measured))
        history = History(X, ranks.ravel(), scores, everything, ids, ids, measured)
    offer = everything if offered is None else everything.only(offered.ravel())
    found = fitted.predict(X, wanted, offer=offer, history=history)
    for name in ("ranks", "first", "scores", "interval"):
        if (values := getattr(found, name)) is not None:
            setattr(found, name, offer.table(values, 0))
    return found
