"""What an explanation found, in a few plain sentences."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.explanation.answers import Explanation
from sgpnn_cli.explanation.importance import FEWEST_IDS
from sgpnn_cli.explanation.segments import SEGMENT_IDS
from sgpnn_cli.report.explanation.parts import Part, figure, percent
from sgpnn_cli.report.figures.canvas import short

_MOST_NAMES, _LONGEST_NAME = 4, 60


def findings(found: Explanation, parts: Sequence[Part]) -> list[str]:
    texts = [part.titled("Overall, ") + _leader(part) if len(part.worths) else "" for part in parts]
    texts += [text for part in parts for text in _gaps(part)]
    texts += [_coefficients(found.coefficients), _dependence(found), _division(found, parts)]
    if found.ordinal:
        texts.append(f"Ordinal targets have no labels to compare, and are left out: {listed(found.ordinal)}.")
    return [*filter(None, texts), "These are associations in this data, not causes."]


def _name(name: object) -> str:
    """In quotes, unless it is one word."""
    text = short(name, _LONGEST_NAME)
    return text if re.fullmatch(r"[^\W\d][\w.-]*", text) else f"“{text}”"


def _names(names: Sequence[str]) -> str:
    shown = [_name(name) for name in names]
    most = _MOST_NAMES if sum(map(len, shown[:_MOST_NAMES])) < 2 * _LONGEST_NAME else 2
    return listed(shown, most) if len(shown) == 1 or len(shown) > most else f"{', '.join(shown[:-1])} and {shown[-1]}"


def _leader(part: Part) -> str:
    best, worst = part.worths.index[[0, -1]]
    if not part.separated.to_numpy().any():
        return "the comparisons cannot separate any two labels."
    chance, rivals = percent(part.worths["first"].iloc[0]), part.rivals(best)
    others = _names(rivals) if 0 < len(rivals) <= _MOST_NAMES else counted(len(rivals), "other label")
    lead = f"but the comparisons cannot separate it from {others}" if rivals else "clearly ahead of the rest"
    last = f" {_name(worst)} comes last." if len(part.worths) > 2 else ""
    return f"{_name(best)} comes first (its chance of being first is {chance}), {lead}.{last}"


def _gaps(part: Part) -> Iterator[str]:
    if part.uncompared:
        yield part.titled("Never compared with another label, and so without a worth: ") + f"{_names(part.uncompared)}."
    if apart := list(part.worths.index[part.worths["component"] > 1]):
        which = f"{_names(apart)} with the other labels" if 2 * len(apart) < len(part.worths) else "all labels"
        yield part.titled(
            f"Wins and losses do not link {which} in both directions, so the gaps between them have no finite "
            "estimate. A weak prior sets their size."
        )


def _coefficients(table: pd.DataFrame) -> str:
    clear = table[(table["model"] == "joint") & ((table["low"] > 0) | (table["high"] < 0))]
    strongest = clear.iloc[np.argsort(-(clear["coefficient"] / clear["se"]).abs().to_numpy())[:2]]
    return " ".join(
        f"{_name(row.Index)} goes with a {'higher' if row.coefficient > 0 else 'lower'} worth: its coefficient is "
        f"{figure(row.coefficient)} (standard error {figure(row.se)})."
        for row in strongest.itertuples()
    )


def _dependence(found: Explanation) -> str:
    """Whether the features predict the rankings, and which of them."""
    held_out = found.held_out
    if not found.has_features:
        return "The data has no features, so nothing can be said on what the order depends on, or on subgroups."
    if held_out is None:
        return f"With fewer than {FEWEST_IDS} independent rows, nothing can be said on what the order depends on."
    taus = f"held-out tau {held_out.tau:z.3f} against {held_out.constant_tau:z.3f}"
    if not held_out.better:
        return f"The features do not beat the constant ranking beyond chance ({taus})."
    names = list(found.effects["feature"].unique())
    most = f"The order depends most on {_names(names)}." if names else "No single feature stands out."
    return f"The features predict the order better than one constant ranking does ({taus}). {most}"


def _division(found: Explanation, parts: Sequence[Part]) -> str:
    """The segments, and the label that differs most between them."""
    segments = found.segments
    if len(segments) == 1 and found.held_out and not found.people and found.ids < 2 * SEGMENT_IDS:
        return f"No subgroup was found, but a segment needs {SEGMENT_IDS} independent ids, and there are {found.ids}."
    if len(segments) == 1:
        return "No subgroup of the rows differs from the rest beyond chance." if found.held_out else ""
    by_depth = zip_longest(*segments["conditions"])
    used = list(dict.fromkeys(name for names in by_depth for name in names if name is not None))
    part = max((part for part in parts if len(part.worths)), key=lambda part: _ranges(part).max())
    label = _ranges(part).idxmax()
    text = f"The rows fall into {counted(len(segments), 'segment')} that differ, by {_names(used)}."
    ends = part.segments[label].idxmax(), part.segments[label].idxmin()
    high, low = (f"“{segments.loc[end, 'rule']}”" for end in ends)
    if max(len(high), len(low)) > 100:
        high, low = (f"segment {end}" for end in ends)
    name = f"{_name(label)} ({part.name})" if part.name else _name(label)
    return f"{text} {name} varies most: it does best in {high} and worst in {low}."


def _ranges(part: Part) -> pd.Series:
    return (part.segments.max() - part.segments.min()).fillna(0)
