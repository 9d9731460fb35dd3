"""Whether a number counts differently for each label, as an hour on a bus may weigh more than one in a car."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from sgpnn_cli.explanation.covariance import Sandwich
from sgpnn_cli.explanation.model import WorthModel
from sgpnn_cli.explanation.terms import LineTerms

_LEVEL = 0.01  # the chance that any feature's slopes seem to differ where none do
_MOST_LABELS, _MOST_SLOPES = 12, 120  # more are too many to read, and each costs a pass over the data
_FEWEST_IDS = 20  # behind a label's slope; with fewer, its sandwich error is too small for the test
_COLUMNS = ["attribute", "label", "slope", "low", "high"]


def slopes_by_label(model: WorthModel) -> pd.DataFrame:
    """The table of `Explanation.slopes`, from a model in which every number has a slope for each label."""
    sample, line_terms, records = model.sample, model.line_terms, []
    labels = np.flatnonzero(model.likelihood.counts)
    numbers = [term for term in line_terms.features if term.level is None]
    if sample.nameless or len(labels) > _MOST_LABELS or not 0 < len(numbers) * len(labels) <= _MOST_SLOPES:
        return pd.DataFrame(columns=_COLUMNS)
    common = [term for term in line_terms.terms if term not in numbers]
    own = [replace(term, label=label) for term in numbers for label in labels.tolist()]
    wide = WorthModel.fit(sample, LineTerms.among(sample, common + own))
    sandwich = Sandwich(wide)
    contrasts, terms = sandwich.contrasts(), wide.line_terms.terms
    per_unit = np.eye(len(wide.estimate))[wide.slopes] / wide.units[:, None]
    is_measured = sandwich.effective_ids[wide.slopes] >= _FEWEST_IDS

    for number in numbers:
        at = np.flatnonzero(is_measured & [term.feature == number.feature for term in terms])
        if len(at) < 2:
            continue
        # Wald's test that all are equal to the first.
        gaps = per_unit[at[1:]] - per_unit[at[0]]
        sizes, covariance = gaps @ wide.estimate, gaps @ contrasts.covariance @ gaps.T
        statistic = sizes @ np.linalg.solve(covariance, sizes) / len(gaps)
        if fdtrc(len(gaps), contrasts.freedom[wide.slopes][at].min(), statistic) < _LEVEL / len(numbers):
            for term, row in zip(at, contrasts.intervals(per_unit[at]).to_numpy(), strict=True):
                records.append([number.feature, sample.labels[terms[term].label], *row])
    return pd.DataFrame(records, columns=_COLUMNS)
