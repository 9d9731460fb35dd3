"""One prediction from the parts of a model. Each part is a method that was fitted on one or more subgroups."""

from collections.abc import Sequence, Set

import numpy as np

from sgpnn_cli.models.contract import Output
from sgpnn_cli.models.fitted import Fitted, History, Prediction
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.training.contents import ModelContents
from sgpnn_cli.training.history import Matches
from sgpnn_cli.training.rows import PredictionRows

_PER_LINE = ("ranks", "first", "scores", "interval")


def predict_parts(
    model: ModelContents, rows: PredictionRows, wanted: Set[Output], matches: Matches | None
) -> Prediction:
    """The predictions of all parts, as one."""
    predictions, runs = [], [len(part.sizes) for part in model.parts]
    for part, subgroups in zip(model.parts, slices(runs), strict=True):
        offer = _offer_for(part, rows.offer, subgroups)
        history = None if matches is None else _history_for(part, matches, subgroups, rows.offer)
        predictions.append(part.predict(rows.X, wanted, judge=True, offer=offer, history=history))
    return predictions[0] if len(predictions) == 1 else _joined(predictions, rows.offer, runs)


def _offer_for(part: Fitted, offer: Offer, subgroups: slice) -> Offer:
    """The offer of a part's subgroups. A part that does not read lines finds their values in the columns of `X`."""
    return (offer if part.reads_lines else offer.bare()).subgroups(subgroups)


def _history_for(part: Fitted, matches: Matches, subgroups: slice, new_offer: Offer) -> History:
    """The known answers in a part's subgroups, and the scores that they have `measured` for lines of the new rows."""
    known = matches.rows
    assert known.ranks is not None and known.scores is not None
    ranks, scores = (known.offer.of_subgroups(values, subgroups) for values in (known.ranks, known.scores))
    offer = _offer_for(part, known.offer, subgroups)
    measured = new_offer.of_subgroups(matches.measured.scores, subgroups)
    return History(known.X, ranks, scores, offer, matches.ids, matches.new_ids, measured, known.times)


def _joined(predictions: Sequence[Prediction], offer: Offer, runs: Sequence[int]) -> Prediction:
    """An output that some part lacks is left out."""
    result = Prediction(informed=np.any([np.asarray(prediction.informed) for prediction in predictions], axis=0))
    for name in (*_PER_LINE, "confidence"):
        blocks = [getattr(prediction, name) for prediction in predictions]
        if all(block is not None for block in blocks):
            setattr(result, name, offer.interleaved(blocks, runs) if name in _PER_LINE else np.hstack(blocks))
    for prediction in predictions:
        result.unseen |= prediction.unseen
        result.outside |= prediction.outside
    return result
