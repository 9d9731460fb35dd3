"""Which column plays which part: the options' names, looked up in the header."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from sgpnn_cli.errors import InputError, listed, suggest
from sgpnn_cli.reading.declared_options import Groups
from sgpnn_cli.reading.features.sentences import DEFAULT_MODEL
from sgpnn_cli.reading.label_columns import (
    check_layout,
    find_available,
    find_groups,
    find_shown,
    pair_line_features,
)
from sgpnn_cli.reading.layout import GroupColumns, Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.options import LabelOptions, split_group
from sgpnn_cli.reading.wide import wide_layout
from sgpnn_cli.tables.dialect import Names, split_names
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import fold_name, shown, tidy

UNNAMED = "--features does not name them"


@dataclass(frozen=True)
class Roles:
    """The layout, and the parts that only training needs to know.

    Attributes
    ----------
    subgroups : each subgroup's name and the labels or levels given for it, in the order of `layout.groups`.
    features : the data's columns that may become features of a row or a label.
    line_features : each line feature's column in long form, or else its column for each slot, or ''.
    named : the columns that `--features`, `--categorical`, `--smiles` or `--text` call features. No guess doubts them.
    is_closed, takes_all : whether `--features` lists the features, and whether it says `*`.
    ignored, categorical, smiles, text : these may name the columns of sheets too, as `named` may.
    is_top_k_open : whether the user has not said what a label that a row leaves out is: last, or unknown.
    """

    layout: Layout
    subgroups: dict[str, list[str]]
    features: list[str]
    line_features: dict[str, list[str]]
    named: set[str]
    is_closed: bool
    takes_all: bool
    ignored: set[str]
    categorical: set[str]
    smiles: set[str]
    text: set[str]
    text_model: str
    is_top_k_open: bool

    @property
    def described(self) -> set[str]:
        """The columns whose cells become many numbers. They do so even where they also name a row or a label."""
        return self.smiles | self.text

    def columns(self) -> list[str]:
        """The columns of the data that are read."""
        of_lines = [column for columns in self.line_features.values() for column in columns if column]
        return [*self.layout.row_columns(), *self.layout.label_columns(), *self.features, *of_lines]


def wanted_names(options: LabelOptions) -> list[str]:
    """The column names and globs in the options."""
    named = [group.columns for group in options.groups()]
    named += [
        getattr(options, key)
        for key in ("long_key", "long_label", "id", "shown", "weight", "available", "fold", "time")
    ]
    of_wide_file = None if options.shown or options.long_key else options.line_features
    return [name for names in (*named, of_wide_file) for name in split_names(names)]


def assign_roles(table: Table, sheets: Sequence[Table], options: LabelOptions, notes: Notes) -> Roles:
    """Give each column its part. A column that holds labels can have no other."""
    ignored, categorical, smiles, text = (
        set(table.find(getattr(options, key), f"--{key}", sheets=sheets))
        for key in ("ignore", "categorical", "smiles", "text")
    )
    layout, groups, line_features = _find_layout(table, options, ignored)
    layout = replace(layout, smiles=sorted(smiles))
    of_lines = [column for columns in line_features.values() for column in columns if column]

    no_features = {*layout.label_columns(), *layout.weight, *layout.fold, *layout.time, *ignored, *of_lines}
    no_features |= set(table.rankings)
    no_features |= set(layout.id) - smiles - text  # a molecule or text that is the id still describes its row
    takes_all = "*" in split_names(options.features)
    asked_for = [name for name in split_names(options.features) if name != "*"]
    chosen = set(table.find(asked_for if takes_all else options.features, "--features", no_features, sheets))
    other_parts = {
        "--long-key": layout.long_key,
        "--id": layout.id,
        "--ignore": ignored,
        "--weight": layout.weight,
        "--fold": layout.fold,
        "--time": layout.time,
        "--smiles": smiles - set(layout.long_label),
        "--text": text - set(layout.long_label),
        "--categorical": categorical - set(of_lines),
        "--features": chosen,
    }
    _refuse_second_parts(table, layout, of_lines, other_parts)
    check_layout(table, layout, line_features)

    # A file of results has columns that are known only afterwards, under any name.
    holds_results = layout.shown or any(group.is_pair for group in layout.groups)
    named, is_closed = chosen | categorical | smiles | text, bool(chosen) and not takes_all
    needs_name = (is_closed and not layout.long_key) or (holds_results and not takes_all)
    features = []
    for name in (name for name in table.names if name not in no_features):
        if name in named or not (needs_name or name in table.export_fields):
            features.append(name)
        else:
            notes.leave_out(name, "the survey tool added them" if name in table.export_fields else UNNAMED)
    return Roles(
        layout,
        subgroups=_given_labels(table, options, groups, layout),
        features=features,
        line_features=line_features,
        named=named,
        is_closed=is_closed,
        takes_all=takes_all,
        ignored=ignored,
        categorical=categorical,
        smiles=smiles,
        text=text,
        text_model=options.text_model or DEFAULT_MODEL,
        is_top_k_open=options.top_k is None,
    )


def _find_layout(
    table: Table, options: LabelOptions, ignored: set[str]
) -> tuple[Layout, list[str], dict[str, list[str]]]:
    """The layout, the names of its subgroups, and each line feature's columns."""
    spoken_for = chain(*map(split_names, (options.id, options.ignore, options.long_key, options.time)))
    taken = set(filter(None, map(table.lookup, spoken_for)))  # which globs pass over
    available = table.find(options.available, "--available", taken)
    taken.update(available)
    shown_columns = find_shown(table, options, taken)
    named_groups = find_groups(table, options, shown_columns, taken)

    # An ordering such as `winner,loser` names its row's offer. With line features, its columns are shown columns.
    pairs = [group.columns for group in named_groups.values() if group.is_pair]
    if pairs and options.line_features:
        shown_columns = shown_columns or list(pairs[0])
    is_wide = bool(options.best or options.line_features) and not (shown_columns or options.long_key)
    pair_is_offer = len(pairs) == 1 and not (shown_columns or is_wide or options.top_k)
    groups = [
        replace(
            each, per_shown=each.per_shown or each.columns == shown_columns, is_offer=pair_is_offer and each.is_pair
        )
        for each in named_groups.values()
    ]
    layout = _layout(table, options, groups, shown_columns)
    taken.update(layout.label_columns())

    if is_wide:
        layout, line_features = wide_layout(table, layout, options, taken.union(ignored, layout.row_columns()))
    else:
        layout = replace(layout, places=bool(shown_columns) and shown_columns not in pairs)
        columns = table.find(options.line_features, "--line-features", taken)
        line_features = pair_line_features(columns, layout, options.line_features)
    return replace(layout, available=find_available(available, layout)), list(named_groups), line_features


def _layout(table: Table, options: LabelOptions, groups: list[GroupColumns], shown_columns: list[str]) -> Layout:
    return Layout(
        groups,
        id=table.find(options.id, "--id"),
        weight=_find_one(table, options.weight, "--weight") or ([table.weight] if table.weight else []),
        fold=_find_one(table, options.fold, "--fold"),
        time=_find_one(table, options.time, "--time"),
        long_key=table.find(options.long_key, "--long-key"),
        long_label=table.find(options.long_label, "--long-label"),
        shown=shown_columns,
        pick_by=options.pick_by,
        pick_codes=split_names(options.pick_codes),
        tie=split_names(options.tie),
        aggregate=bool(options.aggregate),
        zero=options.zero,
        no_answer=split_names(options.no_answer),
        last=split_names(options.last),
        top_k=bool(options.top_k),
        levels=[] if options.ordinal or isinstance(options.levels, dict) else split_names(options.levels),
        keep_case=options.keep_case,
        parentheses=options.parentheses,
        none=tidy(options.none or ""),
    )


def _given_labels(table: Table, options: LabelOptions, names: list[str], layout: Layout) -> dict[str, list[str]]:
    """Each subgroup's `--levels` or `--labels`, or those that the file declares. Empty where the cells tell."""
    groups = dict(zip(names, layout.groups, strict=True))
    ordinal = [name for name, group in groups.items() if group.form == "ordinal"]
    named_in_cells = [name for name, group in groups.items() if group.form == "ordering" or layout.is_listed(group)]
    given = _per_subgroup(options.levels if ordinal else None, "--levels", ordinal)
    given |= _per_subgroup(options.labels, "--labels", named_in_cells)
    return {name: given.get(name) or table.rankings.get(group.columns[0], []) for name, group in groups.items()}


def _per_subgroup(value: Groups | None, option: str, names: list[str]) -> dict[str, list[str]]:
    """One list for every subgroup in `names`, or lists for some of them by name."""
    folded = {fold_name(name): name for name in names}
    if isinstance(value, str):
        name, rest = split_group(value)
        if name and fold_name(name) in folded:
            value = {name: rest}
    if not isinstance(value, dict):
        return dict.fromkeys(names, split_names(value)) if value else {}
    for name in value:
        if fold_name(name) not in folded:
            raise InputError(f"{option} names {shown(name)}, which is no subgroup for it. {suggest(name, names)}")
    return {folded[fold_name(name)]: split_names(items) for name, items in value.items()}


def _find_one(table: Table, names: Names | None, option: str) -> list[str]:
    columns = table.find(names, option)
    if len(columns) > 1:
        raise InputError(f"{option} takes one column, not {listed(columns)}.")
    return columns


def _refuse_second_parts(
    table: Table, layout: Layout, of_lines: list[str], shareable: dict[str, Collection[str]]
) -> None:
    """A column that holds labels has no other part, and a line feature none but `--categorical`."""
    exclusive = [(f"--{group.form}", group.columns) for group in layout.groups if group.columns != layout.shown]
    exclusive += [("--shown", layout.shown), ("--long-label", layout.long_label), ("--line-features", of_lines)]
    exclusive.append(("--available", list(filter(None, layout.available))))
    parts: dict[str, str] = {}
    for option, columns in [*exclusive, *shareable.items()]:
        for column in columns:
            if column in parts:
                raise InputError(
                    f"{table.file}: column {shown(column)} is named by {parts[column]} and again by {option}. "
                    "It can have only one of these parts."
                )
            if option not in shareable:
                parts[column] = option
