"""`--join`: more features for the rows, from a sheet that a model names but does not store."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.reading.features.sheets import Sheet, has_unnamed_key
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.tables.table import Columns, Table
from sgpnn_cli.tables.text import fold_name, shown


@dataclass(frozen=True)
class Join:
    """A sheet's file name, the data's column that it matches, its own name for that, and each feature's column in it.

    A first column without a name is called ''.
    """

    file: str
    key: str = ""
    heading: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)

    def taking(self, columns: Sequence[str], names_in_use: Sequence[str]) -> "Join":
        """The join that takes some of the sheet's columns. A feature is called `site.rain` if `rain` is in use."""
        taken, features = set(map(fold_name, names_in_use)), {}
        for column in columns:
            name, prefix = column, self.key or Path(self.file).stem
            while fold_name(name) in taken:
                name, prefix = f"{prefix}.{column}", f"{Path(self.file).stem}.{prefix}"
            features[name] = column
        return replace(self, columns=features)

    def only(self, features: Collection[str]) -> "Join":
        return replace(self, columns={name: column for name, column in self.columns.items() if name in features})

    def transform(self, rows: Columns, sheet: Sheet) -> Columns:
        """The sheet's cells for each row, under the features' names."""
        joined = sheet.joined(rows[self.key])
        return {name: joined[column] for name, column in self.columns.items()}

    def key_in(self, sheet: Table) -> str | None:
        """The column of a sheet that holds this join's keys, if it has one."""
        if not self.heading and has_unnamed_key(sheet):
            return ""
        found = (sheet.lookup(name) for name in (self.heading, self.key) if name)
        return next(filter(None, found), None)


def match_join(data: Table, sheet: Columns, label_columns: Collection[str], notes: Notes) -> Join:
    """The two columns on which a sheet is joined.

    The sheet's first column matches the data's column of the same name, or else the only one that has
    its keys. Failing that, the key is the only other column that both have.
    """
    heading = next(iter(sheet))
    file = sheet[heading].file
    key = data.lookup(heading) if heading else None
    if not heading and has_unnamed_key(data):
        key = ""
    if key is None:
        with_keys = _columns_with_keys(data, sheet[heading].texts)
        in_both = [(name, found) for name in sheet if (found := data.lookup(name)) and found not in label_columns]
        if len(with_keys) == 1:
            key = with_keys[0]
        elif len(in_both) == 1:
            heading, key = in_both[0]
        else:
            raise InputError(
                f"--join matches {file} on its first column, {shown(heading)}, which {data.file} lacks. "
                f"{suggest(heading, with_keys or data.names)} Give both columns the same name."
            )
        notes.add(f"{Path(file).name} is joined on {key}")
    if key in label_columns:
        raise InputError(f"{file} describes {shown(key)}, which holds labels. Give it as --label-features.")
    return Join(Path(file).name, key, heading)


def _columns_with_keys(data: Table, keys: Sequence[str]) -> list[str]:
    """The columns in which most of the first cells are keys. Numbers would match by chance, so they do not count."""
    folded = {fold_name(key) for key in keys}
    found = []
    for name, column in data.peek().items():
        texts = column.texts
        matches = sum(fold_name(text) in folded for text in texts)
        if name and matches > len(texts) / 2 and not all(map(str.isdecimal, texts)):
            found.append(name)
    return found
