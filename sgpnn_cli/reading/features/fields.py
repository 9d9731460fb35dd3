"""The kind that training gives a column: a feature of the rows, of the labels or of the lines."""

from collections.abc import Iterable
from dataclasses import replace

from sgpnn_cli.errors import Question
from sgpnn_cli.reading.features.personal import ADDRESS
from sgpnn_cli.reading.roles import Roles
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.field import Field
from sgpnn_cli.tables.text import fold


def fit_field(name: str, column: Column, roles: Roles) -> Field:
    """The feature `name`, of the kind that the options, its file or else its cells give a column."""
    if column.name in roles.categorical:
        column = replace(column, declared=replace(column.declared, category=True))
    return Field.of(name, column, ", or name the column in --categorical or --ignore")


def refuse_addresses(categories: Iterable[str], column: Column, roles: Roles) -> None:
    """A model holds its features' categories, and a page shows them."""
    if column.name not in roles.categorical and any(map(ADDRESS.search, categories)):
        raise Question(
            f"{column.where} holds e-mail addresses or phone numbers, which a model would give away.",
            "Name it in --ignore alone, or in --categorical if they are none.",
        )


def first_spellings(column: Column) -> dict[str, str]:
    """How the file first wrote each category: `North` for `north`."""
    return {fold(text, column.declared.keep_case): text for text in reversed(column.texts)}
