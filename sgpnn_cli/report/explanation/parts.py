"""An explanation's tables, one subgroup at a time and under the labels' own names."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.answers import Explanation
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading.dataset import label_columns


@dataclass(frozen=True)
class Part:
    """The compared labels of one subgroup, best first. `name` is empty where the data has a single subgroup."""

    name: str
    worths: pd.DataFrame
    beats: pd.DataFrame
    separated: pd.DataFrame
    segments: pd.DataFrame  # segments × labels: the worths
    uncompared: list[str]

    def titled(self, text: str) -> str:
        return f"{self.name}: {text[0].lower()}{text[1:]}" if self.name else text

    def named(self, part: str) -> str:
        return f"{part}-{self.name}" if self.name else part

    def rivals(self, label: str) -> list[str]:
        """The labels that the comparisons cannot separate from this one."""
        return [other for other in self.worths.index[~self.separated[label]] if other != label]


def parts(found: Explanation) -> list[Part]:
    columns, result = label_columns(found.subgroups), []
    for group, at in zip(found.subgroups, slices([len(group.labels) for group in found.subgroups]), strict=True):
        names = dict(zip(columns[at], group.labels, strict=True))
        worths = found.worths.iloc[at]
        compared = worths.index[worths["worth"].notna()]
        beats, separated = (
            matrix.loc[compared, compared].rename(index=names, columns=names)
            for matrix in (found.beats, found.separated)
        )
        segments = found.segments["worth." + compared].set_axis(beats.index, axis=1)
        uncompared = [names[label] for label in worths.index[np.isnan(worths["worth"])]]
        name = group.name if len(found.subgroups) > 1 else ""
        result.append(Part(name, worths.loc[compared].rename(index=names), beats, separated, segments, uncompared))
    return result


def percent(share: float) -> str:
    """Such as `23%` or `2.3%`, and never 0% or 100% for what is merely rare or likely."""
    return "<0.1%" if share < 0.0005 else ">99%" if share > 0.995 else f"{share:.{int(share < 0.0995)}%}"


def figure(value: float) -> str:
    """A number of any size, to about three digits."""
    return "" if np.isnan(value) else f"{value:z,.0f}" if 100 <= abs(value) < 1e12 else f"{value:z#.3g}"
