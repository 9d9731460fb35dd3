"""Which column plays which part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sgpnn_cli.errors import InputError, listed, suggest
from sgpnn_cli.reading.names import shared_ends, words_of
from sgpnn_cli.reading.options import Group, Groups, LabelOptions, split_group
from sgpnn_cli.reading.recipe import NUMBER_FORMS, VERSION, GroupRecipe, Recipe
from sgpnn_cli.tables.dialect import Names, split_names
from sgpnn_cli.tables.limits import MAX_LABELS, check_limit
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import fold_name, name_order, shown

_COUNTS = {"count", "counts", "weight", "weights", "freq", "frequency", "votes", "voters", "ballots", "n"}


@dataclass
class Roles:
    """`subgroups` has each subgroup's name and the labels or levels given for it, in the order of `recipe.groups`.

    `ignored`, `categorical` and `smiles` may name the columns of joined sheets and of label features too.
    """

    recipe: Recipe
    subgroups: dict[str, list[str]]
    features: list[str]
    line_features: list[str]
    ignored: set[str]
    categorical: set[str]
    smiles: set[str]

    def columns(self) -> list[str]:
        """The columns of the data that are read."""
        recipe = self.recipe
        labelled = [*(column for group in recipe.groups for column in group.columns), *recipe.long_label, *recipe.shown]
        others = [*recipe.id, *recipe.long_key, *recipe.weight, *recipe.fold, *self.line_features]
        return list(dict.fromkeys([*self.features, *labelled, *others, *(join.key for join in recipe.joins)]))


def wanted_names(options: LabelOptions) -> list[str]:
    """The column names and globs in the options."""
    named = [options.long_key, options.long_label, options.id, options.shown, options.weight, options.fold]
    return [name for names in (*(group.columns for group in options.groups()), *named) for name in split_names(names)]


def assign_roles(table: Table, sheets: Sequence[Table], options: LabelOptions) -> Roles:
    """Look the options' names up in the header. No column gets two parts."""
    by_name = [name for names in (options.id, options.ignore, options.long_key) for name in split_names(names)]
    taken = {column for name in by_name if (column := table.lookup(name))}
    groups = _groups(table, options, taken)
    taken |= {column for _, group in groups for column in group.columns if group.form == "best"}
    recipe = Recipe(
        VERSION,
        [group for _, group in groups],
        id=table.find(options.id, "--id"),
        weight=_one(table, options.weight, "--weight") or ([table.weight] if table.weight else []),
        fold=_one(table, options.fold, "--fold"),
        long_key=table.find(options.long_key, "--long-key"),
        long_label=table.find(options.long_label, "--long-label"),
        shown=table.find(options.shown, "--shown", taken),
        pick_by=options.pick_by,
        aggregate=bool(options.aggregate),
        zero=options.zero,
        no_answer=split_names(options.no_answer),
        last=split_names(options.last),
        top_k=options.top_k,
        keep_case=options.keep_case,
        parentheses=options.parentheses,
    )
    lines = table.find(options.line_features, "--line-features", taken)
    ignored, categorical, smiles = (
        _anywhere([table, *sheets], getattr(options, key), f"--{key}") for key in ("ignore", "categorical", "smiles")
    )
    labelled: dict[str, str] = {}
    holding = [(f"--{group.form}", group.columns) for group in recipe.groups]
    for option, columns in [*holding, ("--shown", recipe.shown), ("--long-label", recipe.long_label)]:
        for column in columns:
            _refuse_second_part(table, labelled, column, option)
            labelled[column] = option
    others = {"--long-key": recipe.long_key, "--id": recipe.id, "--ignore": ignored, "--categorical": categorical}
    others |= {"--weight": recipe.weight, "--fold": recipe.fold, "--line-features": lines}
    for option, columns in (others | {"--smiles": [name for name in smiles if name not in recipe.long_label]}).items():
        for column in columns:
            _refuse_second_part(table, labelled, column, option)
    for column in {*lines} & {*recipe.long_key, *recipe.id, *recipe.weight, *recipe.fold, *ignored, *smiles}:
        raise InputError(
            f"{table.file}: column {shown(column)} is named by --line-features, and can have no other part."
        )
    _check_counts(table, recipe)

    # A molecule that is the id still describes its row.
    unused = {*labelled, *ignored, *table.rankings, *recipe.weight, *recipe.fold, *lines, *{*recipe.id} - {*smiles}}
    exported = [n for n in table.names if n in table.export_fields and n not in unused and n not in categorical]
    features = [name for name in table.names if name not in unused and name not in exported]
    _refuse_twins(table, labelled, features, options.keep_case)
    if exported:
        recipe.notes.append(f"left out, since the survey tool added them: {listed(exported)}")
    if not recipe.weight and (counts := [name for name in features if fold_name(name) in _COUNTS]):
        recipe.notes.append(f"{counts[0]} is a feature; if it says how many rows each stands for, name it in --weight")
    levels = _per_subgroup(options.levels, "--levels", [name for name, g in groups if g.form == "ordinal"])
    open_ended = [name for name, g in groups if g.form in ("ordering", "best") or recipe.long_key]
    given = levels | _per_subgroup(options.labels, "--labels", open_ended)
    return Roles(
        recipe,
        {name: given.get(name) or table.rankings.get(group.columns[0], []) for name, group in groups},
        [features[i] for i in name_order(features)],
        [lines[i] for i in name_order(lines)],
        set(ignored),
        set(categorical),
        set(smiles),
    )


def _groups(table: Table, options: LabelOptions, taken: set[str]) -> list[tuple[str, GroupRecipe]]:
    """Each subgroup's name and columns."""
    declared = [Group(name if len(table.rankings) > 1 else "ranking", "ordering", [name]) for name in table.rankings]
    groups = []
    for name, form, names in options.groups() or declared:
        if form != "best":
            columns = table.find(names, f"--{form}", taken)
            labels = [table.items.get(column, column) for column in columns]
            are_items = form in NUMBER_FORMS and not options.long_key and len({*map(fold_name, labels)}) == len(labels)
            groups.append((name, GroupRecipe(form, columns, labels if are_items and labels != columns else [])))
    traits = _traits(table, options, taken)
    for own, columns in traits:
        alone = len(traits) == 1 and not groups
        groups.append((own or ("ranking" if alone else _trait_name(columns)), GroupRecipe("best", columns)))
    if len({name.casefold() for name, _ in groups}) < len(groups):
        raise InputError("Two subgroups have the same name. Name each, as in --best taste=taste_best.")
    return groups


def _traits(table: Table, options: LabelOptions, taken: set[str]) -> list[tuple[str | None, list[str]]]:
    """Each best column with its worst: the one of the same subgroup, or else with most words in common."""
    best, worst = (
        [
            (name if len(found) == 1 and name and fold_name(name) != fold_name(column) else None, column)
            for name, names in options.uses(option)
            for found in [table.find(names, f"--{option}", taken)]
            for column in found
        ]
        for option in ("best", "worst")
    )
    traits = [(name, [column]) for name, column in best]
    for name, column in worst:
        free = [trait for trait in traits if len(trait[1]) == 1]
        if not free:
            raise InputError(f"--worst has {shown(column)}, for which --best has no column.")
        likeness = [(name is not None and own == name, len(words_of(at[0]) & words_of(column))) for own, at in free]
        free[likeness.index(max(likeness))][1].append(column)
    return traits


def _trait_name(columns: Sequence[str]) -> str:
    """`taste` for `taste_best` and `taste_worst`, or for `best taste` and `worst taste`."""
    shared = (part.strip(" _.-:") for part in shared_ends(columns))
    return next((part for part in shared if part and words_of(part) <= words_of(columns[0])), columns[0])


def _one(table: Table, names: Names | None, option: str) -> list[str]:
    columns = table.find(names, option)
    if len(columns) > 1:
        raise InputError(f"{option} takes one column, not {listed(columns)}.")
    return columns


def _anywhere(tables: Sequence[Table], names: Names | None, option: str) -> list[str]:
    """The columns that some names stand for, in any of the tables."""
    if len(tables) == 1:
        return tables[0].find(names, option)
    found = []
    for name in split_names(names):
        errors = []
        for table in tables:
            try:
                found += table.find([name], option)
            except InputError as error:
                errors.append(error)
        if len(errors) == len(tables):
            raise errors[0]
    return found


def _refuse_second_part(table: Table, labelled: Mapping[str, str], column: str, option: str) -> None:
    if column in labelled:
        raise InputError(
            f"{table.file}: column {shown(column)} is named by {labelled[column]} and again by {option}. "
            "A column that holds labels can have no other part."
        )


def _refuse_twins(table: Table, labelled: Mapping[str, str], features: Sequence[str], keep_case: bool) -> None:
    folded = {fold_name(column, keep_case): column for column in labelled}
    for feature in features:
        if twin := folded.get(fold_name(feature, keep_case)):
            raise InputError(
                f"{table.file}: {shown(twin)} is a label and {shown(feature)} would be a feature. "
                "Rename one, or name the feature in --ignore."
            )


def _check_counts(table: Table, recipe: Recipe) -> None:
    is_long = bool(recipe.long_key)
    if len(recipe.shown) == 1:
        raise InputError(f"--shown needs a column for each label on offer, but has only {shown(recipe.shown[0])}.")
    for group in recipe.groups:
        count, option = len(group.columns), f"--{group.form}"
        check_limit(count, MAX_LABELS, table.file, f"columns for one {option}")
        if count > 1 and (is_long or group.form == "ordinal"):
            raise InputError(f"{option} takes one column{' in long form' * is_long}, not {listed(group.columns)}.")
        if count == 1 and not is_long and group.form in NUMBER_FORMS:
            raise InputError(
                f"{option} needs a column for each of at least two labels, as in {option} a,b,c, but has only "
                f"{shown(group.columns[0])}. For one line per label, add --long-key and --long-label. "
                "For text such as a>b>c, use --ordering. For one ordered target, use --ordinal."
            )


def _per_subgroup(value: Groups | None, option: str, names: list[str]) -> dict[str, list[str]]:
    """A list for every subgroup in `names`, or lists for some of them by name."""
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
