"""The columns that hold each subgroup, and how they pair: picks with each other, and values with the shown labels."""

from collections.abc import Collection, Sequence

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.reading.layout import NUMBER_FORMS, GroupColumns, Layout
from sgpnn_cli.reading.names import distinct_parts, named_after, shared_ends, words_of
from sgpnn_cli.reading.options import Group, LabelOptions
from sgpnn_cli.reading.wide import SEPARATORS, columns_of_alternatives
from sgpnn_cli.tables.dialect import Names, split_names
from sgpnn_cli.tables.headings import is_glob
from sgpnn_cli.tables.limits import MAX_LABELS, check_limit
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import fold_name, shown


def find_shown(table: Table, options: LabelOptions, taken: set[str]) -> list[str]:
    """A glob such as `team*` passes over the columns of picks and values, such as `team1_goals`."""
    if not options.shown:
        return []
    values = [table.find(group.columns, f"--{group.form}", taken) for group in options.groups()]
    return table.find(options.shown, "--shown", taken.union(*values))


def find_groups(
    table: Table, options: LabelOptions, shown_columns: list[str], taken: set[str]
) -> dict[str, GroupColumns]:
    """Each subgroup's columns, under its name."""
    declared = [Group(name if len(table.rankings) > 1 else "ranking", "ordering", [name]) for name in table.rankings]
    traits, groups = _traits(table, options, taken), []
    for name, form, names in options.groups() or declared:
        if form == "best":
            continue
        columns = table.find(names, f"--{form}", taken)
        one_for_each = len(columns) == len(shown_columns)
        # Beside picks, numbers may have labels of their own.
        may_be_per_shown = not traits or (one_for_each and form != "ranks")
        if shown_columns and form in NUMBER_FORMS and may_be_per_shown:
            if one_for_each and (_has_glob(names) or _has_glob(options.shown)):
                [columns] = _paired(columns, shown_columns, f"--{form}", names)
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


def _has_glob(names: Names | None) -> bool:
    return any(map(is_glob, split_names(names)))


def _paired(columns: list[str], shown_columns: Sequence[str], option: str, names: Names | None) -> list[list[str]]:
    """Series with a column for each shown column: by name, as `home_elo` for `home_team`, or else in their order.

    A glob among the option's `names` says nothing of an order, unless its columns are numbered.
    """
    count, by_name = len(shown_columns), named_after(columns, shown_columns)
    if len(by_name) * count == len(columns):
        return by_name
    in_order = [columns[start : start + count] for start in range(0, len(columns), count)]
    is_numbered = all(part.isdecimal() for series in in_order for part in distinct_parts(series))
    if (_has_glob(names) and not is_numbered) or any(_names_another(series, shown_columns) for series in in_order):
        raise InputError(f"{option} has {listed(columns)}. List a column for each of {listed(shown_columns)}, in turn.")
    return in_order


def _names_another(series: Sequence[str], shown_columns: Sequence[str]) -> bool:
    """Whether a column has a word of another shown column and none of its own, as `winner_age` for `loser` has."""
    words = list(map(words_of, shown_columns))
    marks = set(filter(str.isalpha, frozenset.union(*words) - frozenset.intersection(*words)))
    found = [words_of(column) & marks for column in series]
    return any(each and not each & own for each, own in zip(found, words, strict=True))


def _item_names(table: Table, columns: list[str]) -> list[str]:
    """The items that a survey's second header row gives the columns, if it tells them apart: `Bus` for `Q2_1`."""
    items = [table.items.get(column, column) for column in columns]
    are_distinct = len(set(map(fold_name, items))) == len(items)
    return items if are_distinct and items != columns else []


def _traits(table: Table, options: LabelOptions, taken: set[str]) -> list[tuple[str | None, list[str]]]:
    """Each best column with its worst: the one given the same subgroup name, or else with the most in common."""
    traits = [(name, [column]) for name, column in _pick_columns(table, options, "best", taken)]
    for name, column in _pick_columns(table, options, "worst", taken):
        unpaired = [columns for _, columns in traits if len(columns) == 1]
        namesakes = [columns for trait, columns in traits if name and trait == name and columns in unpaired]
        if not unpaired:
            raise InputError(f"--worst has {shown(column)}, for which --best has no column.")
        partner = max(namesakes or unpaired, key=lambda best: len("".join(shared_ends([*best, column]))))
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
    start, end = shared_ends(columns)
    for shared in (start, end, end.partition("_")[2]):  # `winner_age` and `loser_age` end in `er_age`
        name = shared.strip(SEPARATORS)
        if name and words_of(name) <= words_of(columns[0]):  # whole words, not the `st` of best and worst
            return name
    return columns[0]


def pair_line_features(columns: list[str], layout: Layout, names: Names | None) -> dict[str, list[str]]:
    """Each line feature's columns, in long form or beside shown columns."""
    if layout.long_key or not columns:
        return {column: [column] for column in columns}
    if len(columns) % len(layout.shown):
        raise InputError(f"Each of the --line-features needs a column for each of {listed(layout.shown)}.")
    features = {_trait_name(series): series for series in _paired(columns, layout.shown, "--line-features", names)}
    if len(features) * len(layout.shown) < len(columns):
        raise InputError(f"Two --line-features have the same name: {listed(columns)}. Reorder or rename them.")
    return features


def find_available(columns: list[str], layout: Layout) -> list[str]:
    """The columns of `--available`, as the layout has them."""
    if layout.long_key and len(columns) > 1:
        raise InputError(f"--available takes one column in long form, not {listed(columns)}.")
    if layout.long_key or not columns:
        return columns
    if len(columns) == len(layout.shown):
        return _paired(columns, layout.shown, "--available", columns)[0]
    return columns_of_alternatives(columns, layout.alternatives or distinct_parts(layout.shown), "--available")


def check_layout(table: Table, layout: Layout, line_features: Collection[str]) -> None:
    """Refuse options whose columns are too few or too many, or do not go together."""
    if line_features and not all(map(layout.is_listed, layout.groups)):
        raise InputError(f"With --line-features, each subgroup must rank the labels of {listed(layout.slots)}.")
    if layout.nameless and layout.none in line_features:
        raise InputError(f"--none adds a line feature {shown(layout.none)}, but there is one. Give it another word.")
    if layout.shown and not any(map(layout.is_listed, layout.groups)):
        raise InputError("Beside --shown, an --ordering must have the same two columns, in the same order.")
    if len(layout.shown) == 1:
        raise InputError(f"--shown needs a column for each label on offer, but has only {shown(layout.shown[0])}.")
    for_each = f"for each of {listed(layout.slots)}, in that order"
    if layout.pick_codes and len(layout.pick_codes) != len(layout.slots):
        raise InputError(f"--pick-codes needs one code {for_each}. A draw goes in --tie, none of these in --none.")
    for group in layout.groups:
        count, option = len(group.columns), f"--{group.form}"
        check_limit(count, MAX_LABELS, table.file, f"columns for one {option}")
        if group.per_shown and count != len(layout.slots):
            raise InputError(f"{option} needs one column {for_each}, but has {listed(group.columns)}.")
        if count > 1 and (layout.long_key or group.form == "ordinal"):
            where = " in long form" if layout.long_key else ""
            raise InputError(f"{option} takes one column{where}, not {listed(group.columns)}.")
        if count == 1 and not layout.long_key and group.form in NUMBER_FORMS:
            raise InputError(
                f"{option} needs a column for each of at least two labels, as in {option} a,b,c, but has only "
                f"{shown(group.columns[0])}. For one line per label, add --long-key and --long-label. "
                "For text such as a>b>c, use --ordering. For one ordered target, use --ordinal."
            )
