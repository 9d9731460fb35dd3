"""Which column plays which part: the options' names, looked up in the header."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sgpnn_cli.errors import InputError, listed, suggest
from sgpnn_cli.reading.declared_options import Groups
from sgpnn_cli.reading.features.sentences import DEFAULT_MODEL
from sgpnn_cli.reading.label_columns import (
    check_column_counts,
    check_line_feature_names,
    find_available,
    find_groups,
    find_shown,
    pair_line_features,
)
from sgpnn_cli.reading.layout import GroupColumns, Layout
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.options import LabelOptions, split_group
from sgpnn_cli.reading.wide import find_wide_columns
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

    def allows(self, column: str) -> bool:
        return not self.is_closed or column in self.named

    def columns(self) -> list[str]:
        """The columns of the data that are read."""
        of_lines = [column for columns in self.line_features.values() for column in columns if column]
        return [*self.layout.row_columns(), *self.layout.label_columns(), *self.features, *of_lines]


def wanted_names(options: LabelOptions) -> list[str]:
    """The column names and globs in the options."""
    named = [group.columns for group in options.groups()]
    named += filter(None, [options.long_key, options.long_label, options.id, options.shown, options.weight])
    named += filter(None, [options.available, None if options.shown or options.long_key else options.line_features])
    named += filter(None, [options.fold, options.time])
    return [name for names in named for name in split_names(names)]


def assign_roles(table: Table, sheets: Sequence[Table], options: LabelOptions, notes: Notes) -> Roles:
    """Give each column its part. A column that holds labels can have no other."""
    by_name = [
        name for names in (options.id, options.ignore, options.long_key, options.time) for name in split_names(names)
    ]
    taken = {column for name in by_name if (column := table.lookup(name))}  # which globs pass over
    tables = [table, *sheets]
    ignored = _find_anywhere(tables, options.ignore, "--ignore")
    categorical = _find_anywhere(tables, options.categorical, "--categorical")
    smiles = _find_anywhere(tables, options.smiles, "--smiles")
    text = _find_anywhere(tables, options.text, "--text")
    available = table.find(options.available, "--available", taken)
    taken.update(available)
    shown_columns = find_shown(table, options, taken)
    groups = find_groups(table, options, shown_columns, taken)
    # A file of results has columns that are known only afterwards, under any name.
    pairs = [group.columns for group in groups.values() if group.form == "ordering" and len(group.columns) == 2]
    holds_results = bool(shown_columns or pairs)
    if pairs and options.line_features:
        shown_columns = shown_columns or list(pairs[0])
    groups = {
        name: replace(each, per_shown=True) if each.columns == shown_columns else each for name, each in groups.items()
    }
    is_wide = bool(options.best or options.line_features) and not (shown_columns or options.long_key)
    if len(pairs) == 1 and not (shown_columns or is_wide or options.top_k):
        groups = {name: replace(each, is_offer=each.columns is pairs[0]) for name, each in groups.items()}
    layout = _layout(table, options, list(groups.values()), shown_columns, sorted(smiles))
    taken.update(layout.label_columns())
    if is_wide:
        wide = find_wide_columns(table, options.line_features, taken.union(ignored, layout.row_columns()))
        layout = replace(layout, groups=list(map(wide.paired, layout.groups)), alternatives=wide.alternatives)
        of_lines = wide.columns()
        if layout.nameless and (options.labels or options.label_features):
            raise InputError("--labels and --label-features need names, but the columns only number the alternatives.")
    else:
        of_lines = table.find(options.line_features, "--line-features", taken)
    has_places = layout.nameless if is_wide else bool(shown_columns) and shown_columns not in pairs
    layout = replace(layout, available=find_available(available, layout), places=has_places)

    no_features = {*layout.label_columns(), *ignored, *table.rankings, *layout.weight, *layout.fold, *of_lines}
    no_features |= set(layout.time)
    no_features |= set(layout.id) - smiles - text  # a molecule or text that is the id still describes its row
    takes_all = "*" in split_names(options.features)
    asked_for = [name for name in split_names(options.features) if name != "*"]
    chosen = _find_anywhere(tables, asked_for if takes_all else options.features, "--features", no_features)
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
    check_column_counts(table, layout)

    named, is_closed = chosen | categorical | smiles | text, bool(chosen) and not takes_all
    needs_name = (is_closed and not layout.long_key) or (holds_results and not takes_all)
    features = []
    for name in (name for name in table.names if name not in no_features):
        if name in table.export_fields and name not in named:
            notes.leave_out(name, "the survey tool added them")
        elif needs_name and name not in named:
            notes.leave_out(name, UNNAMED)
        else:
            features.append(name)
    subgroups = _given_labels(table, options, groups, layout)
    line_features = wide.features if is_wide else pair_line_features(of_lines, layout, options.line_features)
    check_line_feature_names(line_features, layout)
    kinds = ignored, categorical, smiles, text, options.text_model or DEFAULT_MODEL
    return Roles(layout, subgroups, features, line_features, named, is_closed, takes_all, *kinds, options.top_k is None)


def _layout(
    table: Table, options: LabelOptions, groups: list[GroupColumns], shown_columns: list[str], smiles: list[str]
) -> Layout:
    if options.time and options.fold:
        raise InputError("--time holds out the latest rows, and --fold those that you chose. Give one of them.")
    return Layout(
        groups,
        id=table.find(options.id, "--id"),
        weight=_find_one(table, options.weight, "--weight") or ([table.weight] if table.weight else []),
        fold=_find_one(table, options.fold, "--fold"),
        time=_find_one(table, options.time, "--time"),
        long_key=table.find(options.long_key, "--long-key"),
        long_label=table.find(options.long_label, "--long-label"),
        shown=shown_columns,
        smiles=smiles,
        pick_by=options.pick_by,
        pick_codes=split_names(options.pick_codes),
        tie=split_names(options.tie),
        aggregate=bool(options.aggregate),
        zero=options.zero,
        no_answer=split_names(options.no_answer),
        last=split_names(options.last),
        top_k=bool(options.top_k),
        levels=[] if options.ordinal else _one_scale(options.levels),
        keep_case=options.keep_case,
        parentheses=options.parentheses,
        none=tidy(options.none or ""),
    )


def _one_scale(levels: Groups | None) -> list[str]:
    if isinstance(levels, dict):
        raise InputError("All --scores and --costs share one list of --levels.")
    return split_names(levels)


def _given_labels(
    table: Table, options: LabelOptions, groups: dict[str, GroupColumns], layout: Layout
) -> dict[str, list[str]]:
    """Each subgroup's `--levels` or `--labels`, or those that the file declares. Empty where the cells tell."""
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


def _find_anywhere(tables: Sequence[Table], names: Names | None, option: str, taken: Collection[str] = ()) -> set[str]:
    """The columns that some names stand for, in any of the tables."""
    if len(tables) == 1:
        return set(tables[0].find(names, option, taken))
    found: set[str] = set()
    for name in split_names(names):
        errors = []
        for table in tables:
            try:
                found.update(table.find([name], option, taken))
            except InputError as error:
                errors.append(error)
        if len(errors) == len(tables):
            raise errors[0]
    return found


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
