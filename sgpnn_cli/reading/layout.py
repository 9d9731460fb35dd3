"""Which columns of a file play which part, and what its special cells mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from sgpnn_cli.tables.text import EMPTY

Form = Literal["ranks", "scores", "costs", "ordering", "ordinal", "best"]
FORMS: tuple[Form, ...] = get_args(Form)
NUMBER_FORMS = ("ranks", "scores", "costs")


@dataclass(frozen=True)
class GroupColumns:
    """The columns that hold one subgroup. Picks have the best's column, and perhaps the worst's."""

    form: Form
    columns: Sequence[str]
    labels: Sequence[str] = ()  # of each column, where labels are not called after their columns
    per_shown: bool = False  # each column is about the label in the same place of `--shown`
    optional: Sequence[str] = ()  # columns that new rows need not have to be scored
    is_offer: bool = False  # a row offers just the labels that this ordering names, as with `winner,loser`

    @property
    def is_pair(self) -> bool:
        return self.form == "ordering" and len(self.columns) == 2


@dataclass(frozen=True)
class Layout:
    """The data options of the same names, with the columns as the file's header spells them.

    Attributes
    ----------
    alternatives : in a wide file, what the globs of `--line-features` matched.
    available : one column in long form, and otherwise one for each of the `slots`, or '' where there is none.
    places : whether the slot in which a line stands is a feature.
    levels : the words that scores and costs are written in, for 1, 2, 3, ...
    dated : whether the `time` is a date. Otherwise it is a number.
    """

    groups: Sequence[GroupColumns] = ()
    id: Sequence[str] = ()
    weight: Sequence[str] = ()
    fold: Sequence[str] = ()
    long_key: Sequence[str] = ()
    long_label: Sequence[str] = ()
    shown: Sequence[str] = ()
    smiles: Sequence[str] = ()
    pick_by: str | None = None
    pick_codes: Sequence[str] = ()
    tie: Sequence[str] = ()
    aggregate: bool = False
    zero: str | None = None
    no_answer: Sequence[str] = ()
    last: Sequence[str] = ()
    top_k: bool = False
    keep_case: bool = False
    parentheses: str | None = None
    alternatives: Sequence[str] = ()
    available: Sequence[str] = ()
    none: str = ""
    places: bool = False
    time: Sequence[str] = ()
    dated: bool = False
    levels: Sequence[str] = ()

    @property
    def slots(self) -> Sequence[str]:
        """Outside long form, where a row has its lines: the shown columns, or the alternatives of a wide file."""
        return self.shown or self.alternatives

    @property
    def nameless(self) -> bool:
        if self.alternatives:
            return all(map(str.isdecimal, self.alternatives))
        return bool(self.long_key) and not self.long_label

    def is_listed(self, group: GroupColumns) -> bool:
        """Whether each row lists its labels of this subgroup: in the lines of long form, or in its columns."""
        return bool(self.long_key) or group.form == "best" or group.per_shown or group.is_offer

    def label_columns(self) -> list[str]:
        """The columns that name labels, hold their values, or say whether they are on offer."""
        of_groups = [column for group in self.groups for column in group.columns]
        return [*of_groups, *self.long_label, *self.shown, *filter(None, self.available)]

    def row_columns(self) -> list[str]:
        """The columns that say which row it is, and how it counts."""
        return [*self.id, *self.long_key, *self.weight, *self.fold, *self.time]

    def text_columns(self) -> set[str]:
        """The columns whose cells must be kept as typed, even if they look like numbers or like empty cells."""
        last_looks_empty = not EMPTY.isdisjoint(self.last)  # such as `--last -`
        groups = [group for group in self.groups if group.form not in NUMBER_FORMS or last_looks_empty]
        holding_labels = [column for group in groups for column in group.columns]
        return {*holding_labels, *self.id, *self.fold, *self.long_key, *self.long_label, *self.shown, *self.smiles}
