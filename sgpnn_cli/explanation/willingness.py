"""Willingness to pay: the rise in price that leaves a product as attractive as it was before a change."""

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.explanation.attributes import Attribute
from sgpnn_cli.explanation.covariance import Contrasts
from sgpnn_cli.explanation.variables import line_features, variable
from sgpnn_cli.reading.dataset import Dataset

_ONE_UNIT = "+1"
_COLUMNS = ["attribute", "level", "value", "low", "high", "against"]


def require_price(data: Dataset, price: str) -> None:
    features = line_features(data)
    if price not in features:
        advice = suggest(price, features) if features else "Name it in --line-features too."
        raise InputError(f"--price must name a line feature, and '{price}' is not one. {advice}")
    if variable(data, data.offer.values[price]).levels:
        raise InputError(f"--price must name a number, but '{price}' holds categories.")


def willingness_to_pay(attributes: list[Attribute], price: str | None, contrasts: Contrasts) -> pd.DataFrame:
    """The table of `Explanation.willingness_to_pay`. It is empty unless a higher price clearly puts people off."""
    changes = {attribute.name: _changes(attribute) for attribute in attributes if attribute.known.sum() > 1}
    if price not in changes or len(changes) == 1:
        return pd.DataFrame(columns=_COLUMNS)
    saving = -changes.pop(price)[1][0]
    if contrasts.intervals(saving[None])["low"].item() <= 0:
        return pd.DataFrame(columns=_COLUMNS)
    tables = [names.join(contrasts.ratios(gains, saving)) for names, gains in changes.values()]
    return pd.concat(tables, ignore_index=True)[_COLUMNS]


def _changes(attribute: Attribute) -> tuple[pd.DataFrame, np.ndarray]:
    """The names and contrasts of one unit of a number, or of each level against the most common one."""
    design, levels = attribute.design, np.array(attribute.levels, object)
    if attribute.is_number:
        is_step = len(levels) == 2 and np.ptp(attribute.numbers) == 1  # such as from no to yes
        level, against = ([levels[1]], levels[0]) if is_step else ([_ONE_UNIT], "")
        gains = (design[-1:] - design[0]) / np.ptp(attribute.numbers)
    else:
        reference = np.where(attribute.known, attribute.offered, 0).argmax()
        others = attribute.known & (np.arange(len(levels)) != reference)
        level, against = list(levels[others]), levels[reference]
        gains = design[others] - design[reference]
    return pd.DataFrame({"attribute": attribute.name, "level": level, "against": against}), gains
