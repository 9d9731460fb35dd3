"""Which column plays which part: the options' names, looked up in the header."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sgpnn_cli.errors import InputError, counted, listed, suggest
from sgpnn_cli.reading.declared_options import Groups
from sgpnn_cli.reading.layout import NUMBER_FORMS, Form, GroupColumns, Layout
from sgpnn_cli.reading.names import named_after, shared_ends, words_of
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.options import Group, LabelOptions, split_group
from sgpnn_cli.tables.dialect import Names, split_names
from sgpnn_cli.tables.limits import MAX_LABELS, check_limit
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import fold_name, name_order, shown


@dataclass(frozen=True)
class Roles:
    """The layout, and the parts that only training needs to know.

    Attributes
    ----------
    subgroups : each subgroup's name and the labels or levels given for it, in the order of `layout.groups`.
    features : the columns that may become features of a row or a label.
    line_features : each line feature's column in long form, or else its column for each shown column.
    ignored, categorical, smiles : these may name the columns of sheets too.
    """

    layout: Layout
    subgroups: dict[str, list[str]]
    features: list[str]
    line_features: dict[str, list[str]]
    ignored: set[str]
    categorical: set[str]
    smiles: set[str]

    def columns(self) -> list[str]:
        """The columns of the data that are read."""
        layout = self.layout
        of_lines = [column for columns in self.line_features.values() for column in columns]
        of_rows = [*layout.id, *layout.long_key, *layout.weight, *layout.fold]
        return list(dict.fromkeys([*self.features, *layout.label_columns(), *of_rows, *of_lines]))


def wanted_names(options: LabelOptions) -> list[str]:
    """The column names and globs in the options."""
    named = [group.columns for group in options.groups()]
    named += filter(None, [options.long_key, options.long_label, options.id, options.shown, options.weight])
    return [name for names in named for name in split_names(names)] + split_names(options.fold)


def assign_roles(table: Table, sheets: Sequence[Table], options: LabelOptions, notes: Notes) -> Roles:
    """Give each column its part. A column that holds labels can have no other."""
    by_name = [name for names in (options.id, options.ignore, options.long_key) for name in split_names(names)]
    taken = {column for name in by_name if (column := table.lookup(name))}  # which globs pass over
    traits = _traits(table, options, taken)
    shown_columns = _shown_columns(table, options, taken)
    groups = _groups(table, options, traits, shown_columns, taken)
    layout = _layout(table, options, list(groups.values()), shown_columns)
    of_lines = table.find(options.line_features, "--line-features", taken)
    ignored = _find_anywhere([table, *sheets], options.ignore, "--ignore")
    categorical = _find_anywhere([table, *sheets], options.categorical, "--categorical")
    smiles = _find_anywhere([table, *sheets], options.smiles, "--smiles")
    other_parts = {
        "--long-key": layout.long_key,
        "--id": layout.id,
        "--ignore": ignored,
        "--weight": layout.weight,
        "--fold": layout.fold,
        "--smiles": smiles - set(layout.long_label),
    }
    _refuse_second_parts(table, layout, of_lines, categorical, other_parts)
    _check_column_counts(table, layout)

    no_features = {*layout.label_columns(), *ignored, *table.rankings, *layout.weight, *layout.fold, *of_lines}
    no_features |= set(layout.id) - smiles  # a molecule that is the id still describes its row
    features = []
    for name in table.names:
        if name in no_features:
            continue
        if name in table.export_fields and name not in categorical:
            notes.about(name, "left out, since the survey tool added them")
        else:
            features.append(name)
    return Roles(
        layout,
        _given_labels(table, options, groups, layout),
        [features[i] for i in name_order(features)],
        _line_features(of_lines, layout),
        ignored,
        categorical,
        smiles,
    )


def _layout(table: Table, options: LabelOptions, groups: list[GroupColumns], shown_columns: list[str]) -> Layout:
    return Layout(
        groups,
        id=table.find(options.id, "--id"),
        weight=_find_one(table, options.weight, "--weight") or ([table.weight] if table.weight else []),
        fold=_find_one(table, options.fold, "--fold"),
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
        top_k=options.top_k,
        keep_case=options.keep_case,
        parentheses=options.parentheses,
    )


def _shown_columns(table: Table, options: LabelOptions, taken: set[str]) -> list[str]:
    """A glob such as `team*` passes over the columns of picks and values, such as `team1_goals`."""
    if not options.shown:
        return []
    values = [table.find(group.columns, f"--{group.form}", taken) for group in options.groups()]
    return table.find(options.shown, "--shown", taken.union(*values))


def _groups(
    table: Table,
    options: LabelOptions,
    traits: list[tuple[str | None, list[str]]],
    shown_columns: list[str],
    taken: set[str],
) -> dict[str, GroupColumns]:
    """Each subgroup's columns, under its name."""
    declared = [Group(name if len(table.rankings) > 1 else "ranking", "ordering", [name]) for name in table.rankings]
    groups = []
    for name, form, names in options.groups() or declared:
        if form == "best":
            continue
        columns = table.find(names, f"--{form}", taken)
        if shown_columns and _are_per_shown(form, len(columns) == len(shown_columns), bool(traits)):
            groups.append((name, GroupColumns(form, columns, per_shown=True)))
        elif form in NUMBER_FORMS and not options.long_key:
            groups.append((name, GroupColumns(form, columns, _item_names(table, columns))))
        else:
            groups.append((name, GroupColumns(form, columns)))
    is_alone = len(traits) == 1 and not groups
    for given_name, columns in traits:
        name = given_name or ("ranking" if is_alone else _trait_name(columns))
        groups.append((name, GroupColumns("best", columns)))
    if len({name.casefold() for name, _ in groups}) < len(groups):
        raise InputError("Two subgroups have the same name. Name each, as in --best taste=taste_best.")
    return dict(groups)


def _are_per_shown(form: Form, one_for_each: bool, has_picks: bool) -> bool:
    """Whether columns of numbers belong to the shown labels. Beside picks, they may have labels of their own."""
    if has_picks:
        return form in ("scores", "costs") and one_for_each
    return form in NUMBER_FORMS


def _item_names(table: Table, columns: list[str]) -> list[str]:
    """The items that a survey's second header row gives the columns, if it tells them apart: `Bus` for `Q2_1`."""
    items = [table.items.get(column, column) for column in columns]
    are_distinct = len(set(map(fold_name, items))) == len(items)
    return items if are_distinct and items != columns else []


def _traits(table: Table, options: LabelOptions, taken: set[str]) -> list[tuple[str | None, list[str]]]:
    """Each best column with its worst: the one given the same subgroup name, or else with most words in common."""
    traits = [(name, [column]) for name, column in _pick_columns(table, options, "best", taken)]
    for name, column in _pick_columns(table, options, "worst", taken):
        unpaired = [(trait, columns) for trait, columns in traits if len(columns) == 1]
        if not unpaired:
            raise InputError(f"--worst has {shown(column)}, for which --best has no column.")
        likeness = [
            (name is not None and trait == name, len(words_of(columns[0]) & words_of(column)))
            for trait, columns in unpaired
        ]
        _, partner = unpaired[likeness.index(max(likeness))]
        partner.append(column)
    return traits


def _pick_columns(table: Table, options: LabelOptions, option: str, taken: set[str]) -> list[tuple[str | None, str]]:
    """The columns of `--best` or `--worst`, each with the name that the user gave its subgroup, if any."""
    found = []
    for name, names in options.uses(option):
        columns = table.find(names, f"--{option}", taken)
        # The command line calls an unnamed subgroup after its column.
        is_given = name is not None and len(columns) == 1 and fold_name(name) != fold_name(columns[0])
        found += [(name if is_given else None, column) for column in columns]
    return found


def _trait_name(columns: Sequence[str]) -> str:
    """`taste` for `taste_best` and `taste_worst`, or for `best taste` and `worst taste`."""
    for end in shared_ends(columns):
        name = end.strip(" _.-:")
        if name and words_of(name) <= words_of(columns[0]):  # whole words, not the `st` of best and worst
            return name
    return columns[0]


def _line_features(columns: list[str], layout: Layout) -> dict[str, list[str]]:
    """Each line feature's columns, in the order of the features' names."""
    if layout.shown and columns:
        features = {_trait_name(series): series for series in _series_per_shown(columns, layout)}
        if len(features) * len(layout.shown) < len(columns):
            raise InputError(f"Two of the --line-features have the same name: {listed(columns)}. Rename one.")
    else:
        features = {column: [column] for column in columns}
    names = list(features)
    return {names[i]: features[names[i]] for i in name_order(names)}


def _series_per_shown(columns: list[str], layout: Layout) -> list[list[str]]:
    """Columns such as `home_elo` and `away_elo`: matched to the shown columns by name, or else in their order."""
    count = len(layout.shown)
    if len(columns) % count or not all(map(layout.is_listed, layout.groups)):
        raise InputError(
            f"With --shown, each of the --line-features needs a column for each of {listed(layout.shown)}, and each "
            "subgroup must rank the shown labels."
        )
    by_name = named_after(columns, layout.shown)
    if len(by_name) * count == len(columns):
        return by_name
    return [columns[start : start + count] for start in range(0, len(columns), count)]


def _given_labels(
    table: Table, options: LabelOptions, groups: dict[str, GroupColumns], layout: Layout
) -> dict[str, list[str]]:
    """Each subgroup's `--levels` or `--labels`, or those that the file declares. Empty where the cells tell."""
    ordinal = [name for name, group in groups.items() if group.form == "ordinal"]
    named_in_cells = [name for name, group in groups.items() if group.form == "ordering" or layout.is_listed(group)]
    given = _per_subgroup(options.levels, "--levels", ordinal)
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


def _find_anywhere(tables: Sequence[Table], names: Names | None, option: str) -> set[str]:
    """The columns that some names stand for, in any of the tables."""
    if len(tables) == 1:
        return set(tables[0].find(names, option))
    found: set[str] = set()
    for name in split_names(names):
        errors = []
        for table in tables:
            try:
                found.update(table.find([name], option))
            except InputError as error:
                errors.append(error)
        if len(errors) == len(tables):
            raise errors[0]
    return found


def _refuse_second_parts(
    table: Table, layout: Layout, of_lines: list[str], categorical: set[str], others: dict[str, Collection[str]]
) -> None:
    """A column that holds labels has no other part, and a line feature none but `--categorical`."""
    exclusive = [(f"--{group.form}", group.columns) for group in layout.groups]
    exclusive += [("--shown", layout.shown), ("--long-label", layout.long_label), ("--line-features", of_lines)]
    shareable = others | {"--categorical": categorical - set(of_lines)}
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


def _check_column_counts(table: Table, layout: Layout) -> None:
    if len(layout.shown) == 1:
        raise InputError(f"--shown needs a column for each label on offer, but has only {shown(layout.shown[0])}.")
    for_each_shown = f"for each of the {counted(len(layout.shown), 'column')} of --shown, in the same order"
    if layout.pick_codes and len(layout.pick_codes) != len(layout.shown):
        raise InputError(f"--pick-codes needs one code {for_each_shown}. A code for a draw goes in --tie.")
    for group in layout.groups:
        count, option = len(group.columns), f"--{group.form}"
        check_limit(count, MAX_LABELS, table.file, f"columns for one {option}")
        if group.per_shown and count != len(layout.shown):
            raise InputError(f"{option} needs one column {for_each_shown}, but has {listed(group.columns)}.")
        if count > 1 and layout.long_key:
            raise InputError(f"{option} takes one column in long form, not {listed(group.columns)}.")
        if count > 1 and group.form == "ordinal":
            raise InputError(f"{option} takes one column, not {listed(group.columns)}.")
        if count == 1 and not layout.long_key and group.form in NUMBER_FORMS:
            raise InputError(
                f"{option} needs a column for each of at least two labels, as in {option} a,b,c, but has only "
                f"{shown(group.columns[0])}. For one line per label, add --long-key and --long-label. "
                "For text such as a>b>c, use --ordering. For one ordered target, use --ordinal."
            )
