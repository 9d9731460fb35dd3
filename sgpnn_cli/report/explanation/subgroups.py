"""An explanation's tables, one subgroup at a time and under the labels' own names."""

from dataclasses import dataclass

import pandas as pd

from sgpnn_cli.explanation.answers import Explanation
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.reading.dataset import label_columns

_NAMED_FEATURES = 2  # more would not fit a title


@dataclass(frozen=True)
class SubgroupTables:
    """The compared labels of one subgroup, best first. `name` is empty where the data has a single subgroup."""

    name: str
    worths: pd.DataFrame
    beats: pd.DataFrame  # of very many labels, only the leading ones
    beats_counted: pd.DataFrame
    separated: pd.DataFrame  # labels × those of `beats`
    segments: pd.DataFrame  # segments × labels: the worths
    uncompared: list[str]
    trend: pd.DataFrame  # moments × the labels of `beats`; empty without times

    @property
    def first_heading(self) -> str:
        """Empty where the data does not show the first choices."""
        if self.worths["first"].isna().all():
            return ""
        return "first choice" if self.worths["counted"].all() else "first, if all on offer"

    def titled(self, text: str) -> str:
        """A caption or a sentence, behind the subgroup's name."""
        return f"{self.name}: {text}" if self.name and text else text

    def named(self, part: str) -> str:
        """What `--part` calls one of this subgroup's tables or pictures."""
        return f"{part}-{self.name}" if self.name else part

    def rivals(self, label: str) -> list[str]:
        """The labels that the comparisons cannot separate from this one."""
        return [other for other in self.worths.index[~self.separated[label]] if other != label]

    def possible_places(self, label: str) -> tuple[int, int]:
        """The label's best and worst place, given those that are clearly ahead of it and clearly behind it."""
        place, separated = self.worths.index.get_indexer([label])[0], self.separated[label].to_numpy()
        return 1 + separated[:place].sum(), len(separated) - separated[place:].sum()


def subgroup_tables(found: Explanation) -> list[SubgroupTables]:
    """One for each subgroup, and none where the alternatives have no names."""
    if found.nameless:
        return []
    columns, result = label_columns(found.subgroups), []
    for group, at in zip(found.subgroups, slices([len(group.labels) for group in found.subgroups]), strict=True):
        names = dict(zip(columns[at], group.labels, strict=True))
        worths = found.worths.iloc[at]
        compared = worths.index[worths["worth"].notna()]
        leading = compared[compared.isin(found.beats.index)]
        beats, counted, separated = (
            matrix.loc[rows, leading].rename(index=names, columns=names)
            for matrix, rows in ((found.beats, leading), (found.beats_counted, leading), (found.separated, compared))
        )
        tables = SubgroupTables(
            name=group.name if len(found.subgroups) > 1 else "",
            worths=worths.loc[compared].rename(index=names),
            beats=beats,
            beats_counted=counted,
            separated=separated,
            segments=found.segments["worth." + compared].set_axis(separated.index, axis=1),
            uncompared=[names[label] for label in worths.index[worths["worth"].isna()]],
            trend=found.trend.reindex(columns=leading).rename(columns=names),
        )
        result.append(tables)
    return result


def at_equal(found: Explanation) -> str:
    """The condition under which the worths hold, such as ` at equal price and size`. Empty where there is none."""
    names = found.line_features if found.has_line_terms else []
    places = ["places"] if found.places else []
    if len(names + places) > _NAMED_FEATURES:
        names = ["line features"]
    return f" at equal {' and '.join(names + places)}" if names or places else ""


def baseline(found: Explanation) -> str:
    """What the held-out predictions are measured against."""
    if found.held_out and found.held_out.with_places:
        return "a ranking without features"
    return "a random order" if found.nameless else "the constant ranking"


def segment_coefficients(found: Explanation) -> pd.DataFrame:
    """Segments × the terms of line features and places: their coefficients."""
    table = found.segments.loc[:, found.segments.columns.str.startswith("coefficient.")]
    return table.rename(columns=lambda name: name.removeprefix("coefficient."))
