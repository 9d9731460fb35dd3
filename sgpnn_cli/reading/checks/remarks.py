"""What is worth a look, but has one reading. It goes into the description of the data."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sgpnn_cli.reading.labels.subgroup import Labels
from sgpnn_cli.reading.layout import NUMBER_FORMS
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.tables.text import fold_name

_COUNT_WORDS = {"count", "counts", "weight", "weights", "freq", "frequency", "votes", "voters", "ballots", "n"}
_NEAR_SUM = 1e-4  # of the sum
_NEAR_MEAN = 0.05  # standard deviations, since means are often saved rounded
_SAMPLE_ROWS = 1000
_ENOUGH_ROWS = 4


def remark_on_counts(features: Iterable[str], notes: Notes) -> None:
    """A feature called `count` or the like may be meant as the weight."""
    for name in features:
        if fold_name(name) in _COUNT_WORDS:
            notes.add(f"{name} is a feature; if it says how many rows each stands for, name it in --weight")


def remark_on_summary_row(labels: Labels, notes: Notes) -> None:
    """A last row that equals the sums or the means of the others may be no data."""
    table = labels.offer.table(labels.written)
    above, last = table[:-1], table[-1]
    if labels.form not in NUMBER_FORMS or len(above) < _ENOUGH_ROWS or np.isnan(last).any():
        return
    sums = np.nansum(above, axis=0, dtype=float)
    means = sums / np.maximum(np.count_nonzero(~np.isnan(above), axis=0), 1)
    spread = pd.DataFrame(above[:_SAMPLE_ROWS]).std().to_numpy()
    for what, values, margin in (("sums", sums, _NEAR_SUM * np.abs(sums)), ("means", means, _NEAR_MEAN * spread)):
        if (np.abs(last - values) <= margin).all() and not (above == last).all(axis=1).any():
            notes.add(f"the last row is close to the {what} of the rows above; delete it if it is a summary")
