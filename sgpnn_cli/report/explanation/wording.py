"""How the page writes names, shares and figures."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from sgpnn_cli.errors import listed
from sgpnn_cli.report.document import decimal
from sgpnn_cli.report.figures.canvas import short

MOST_NAMES, _LONGEST_NAME = 4, 60
OPEN_LABELS = 60  # rows of a table of labels


def name(value: object) -> str:
    """The name, in quotes unless it is one word. "None" would read as part of the sentence."""
    text = short(value, _LONGEST_NAME)
    return text if re.fullmatch(r"[^\W\d][\w.-]*", text) and text.lower() != "none" else f"“{text}”"


def names(values: Sequence[str]) -> str:
    """Such as `a, b and c`. Of many names, or long ones, only the first."""
    shown = [name(value) for value in values]
    most = MOST_NAMES if sum(map(len, shown[:MOST_NAMES])) < 2 * _LONGEST_NAME else 2
    if len(shown) == 1 or len(shown) > most:
        return listed(shown, most)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def percent(share: float) -> str:
    """Such as `23%` or `2.3%`, and never 0% or 100% for what is merely rare or likely. Empty for NaN."""
    if np.isnan(share):
        return ""
    if share in (0, 1):
        return f"{share:.0%}"
    if share < 0.0005:
        return "<0.1%"
    if share > 0.995:
        return ">99%"
    return f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"


def figure(value: float) -> str:
    """A number of any size, to about three digits. Empty for NaN."""
    if np.isnan(value):
        return ""
    return f"{value:z,.0f}" if 100 <= abs(value) < 1e12 else f"{value:z#.3g}"


def interval(low: float, high: float, show: Callable[[float], str] = decimal) -> str:
    return "" if np.isnan(low) else f"{show(low)} to {show(high)}"


def cut(table: pd.DataFrame, shown: int) -> list[str]:
    """The note below a table of which only the first rows are shown."""
    return [f"The first {shown} of {len(table):,}. The CSV has all."] if len(table) > shown else []
