"""A `Dataset` as rows to predict for. Its offer and its lines are typed already, and only need the model's labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Offer
from sgpnn_cli.reading.dataset import Dataset, Subgroup, spread_lines
from sgpnn_cli.reading.new_rows import NewRows
from sgpnn_cli.training.on_offer import offered_cells


def dataset_rows(data: Dataset, trained: Sequence[Subgroup], features: Sequence[str]) -> NewRows:
    """The dataset as one block with the model's `features` and subgroups, in which new labels stand last."""
    if len(data.subgroups) != len(trained):
        raise InputError(f"The dataset has {len(data.subgroups)} subgroups, but the model has {len(trained)}.")
    subgroups = [
        replace(known, labels=tuple(dict.fromkeys(known.labels + given.labels)))
        for known, given in zip(trained, data.subgroups, strict=True)
    ]
    offer = _offer_over(data, subgroups)
    X = data.X
    if offer.lines is not None and not set(features) <= set(X.columns):  # the method reads lines as columns
        X = pd.concat([X, pd.DataFrame(spread_lines(offer.lines, len(data), subgroups)[0], X.index)], axis=1)
    if missing := [name for name in features if name not in X.columns]:
        raise InputError(f"The dataset lacks features that the model needs: {listed(missing)}.")
    new_labels = {
        label: "in the dataset"
        for known, group in zip(trained, subgroups, strict=True)
        for label in group.labels[len(known.labels) :]
        if not group.nameless
    }
    return NewRows(
        echo={},
        X=X[list(features)],
        truth={},
        weights=None,
        offer=offer,
        labels=tuple(group.labels for group in subgroups),
        new_labels=new_labels,
        file_lines=None,
        id_columns=(),
        key_columns=(),
        keep_case=False,
    )


def _offer_over(data: Dataset, subgroups: Sequence[Subgroup]) -> Offer:
    sizes = [len(group.labels) for group in subgroups]
    columns = np.concatenate(
        [
            at.start + pd.Index(group.labels).get_indexer(pd.Index(given.labels))
            for group, given, at in zip(subgroups, data.subgroups, slices(sizes), strict=True)
        ]
    )
    offered = np.zeros((len(data), sum(sizes)), bool)
    offered[:, columns] = offered_cells(data.offer, len(data))
    lines = None if data.lines is None else replace(data.lines, labels=columns[data.lines.labels])
    return Offer(sizes, offered, lines, data.offer.nameless)
