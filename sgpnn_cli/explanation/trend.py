"""How the worths have moved over time."""

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.model import ROUGH, WorthModel
from sgpnn_cli.explanation.ratings import fit_with_ratings
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.stats.periods import Recency
from sgpnn_cli.training.learners import Learner

_MOMENTS = 16


def recency_of(sample: Sample) -> Recency | None:
    """The half-life that `train` chooses. None without times."""
    if sample.data.times is None:
        return None
    return Learner("plackett-luce").fit([sample.data], seed=0, history=False).fitted_.recency


def trend(sample: Sample, present: WorthModel, recency: Recency | None) -> pd.DataFrame:
    """The table of `Explanation.trend`. Its moments divide the rows evenly."""
    times = sample.data.times
    if recency is None or times is None or sample.nameless or times.min() == recency.now:
        return pd.DataFrame()
    moments = np.unique(np.quantile(times, np.arange(1, _MOMENTS + 1) / _MOMENTS, method="higher"))
    samples = (
        sample.take(np.flatnonzero(times <= moment)).faded(Recency(recency.half_life, min(moment, recency.now)))
        for moment in moments
    )
    worths = [fit_with_ratings(each, present.line_terms, ROUGH).worths[present.leading] for each in samples]
    index = pd.to_datetime(moments, unit="D").round("s") if sample.data.recipe.get("dated") else pd.Index(moments)
    return pd.DataFrame(worths, index.rename(sample.data.time_column), sample.labels[present.leading])
