"""Which columns become features of the rows. Fixed rules leave some out, and a guess only asks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, Question, listed
from sgpnn_cli.reading.features.embeddings import Embedding
from sgpnn_cli.reading.features.fields import first_spellings, fit_field, refuse_addresses
from sgpnn_cli.reading.features.molecules import Molecules
from sgpnn_cli.reading.features.personal import holds_addresses, is_named_after_people
from sgpnn_cli.reading.notes import Notes
from sgpnn_cli.reading.roles import UNNAMED, Roles
from sgpnn_cli.tables.column import Column, combined
from sgpnn_cli.tables.field import Field
from sgpnn_cli.tables.limits import MAX_CATEGORIES, check_limit
from sgpnn_cli.tables.table import Columns
from sgpnn_cli.tables.text import fold_name

_FEW_VALUES = 10  # up to which text is a category, however few rows share each value and however long it is
_FEW_REPEATS = 0.99  # distinct texts per row, from which on the repeats could not move a score
_SENTENCE = re.compile(r"(?:\S+ ){3}|[\u3040-\u9fff]{8}")  # four words, or as much in Chinese or Japanese
_COUNT_WORDS = {"count", "counts", "weight", "weights", "freq", "frequency", "votes", "voters", "ballots", "n"}

_ONE_VALUE = "they are empty or have one value"
_ADDRESSES = "they hold e-mail addresses or phone numbers"
_COUNTING = "they only number the tasks (see --categorical)"
_LINK = "they only link each row to a sheet (see --categorical)"
_ALIAS = "they only name a molecule"
_OR_ELSE = "in --ignore to leave it out, or in --categorical if it is a feature."
_FREE_TEXT = "they seem to be free text (see --text)"
_UNSHARED = "hardly any rows or ids share a value (see --id and --categorical)"


@dataclass
class RowFeatures:
    """Fits the features of the rows.

    Attributes
    ----------
    ids : each row's id, or None.
    links : the columns on which sheets are joined.
    people : numbers each row's person, where a column suggests that people repeat. It may decide folds, and no more.
    """

    roles: Roles
    ids: np.ndarray | None
    links: Sequence[str]
    notes: Notes
    fields: list[Field] = field(default_factory=list)
    molecules: list[Molecules] = field(default_factory=list)
    embeddings: list[Embedding] = field(default_factory=list)
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)
    people: np.ndarray | None = None

    def fit(self, columns: Columns) -> None:
        """`columns` have a cell for each row. All that is unclear about them is asked at once."""
        unclear = {}
        for name, column in columns.items():
            try:
                if reason := self._add(name, column, columns):
                    self.notes.leave_out(name, reason)
            except InputError as error:
                if isinstance(error, Question) and error.answer:  # an option for the whole file
                    raise
                unclear[column.name] = error.args[0]
        if unclear:
            raise Question("\n".join(unclear.values()), ignore=list(unclear))

    def _add(self, name: str, column: Column, columns: Columns) -> str:
        """Make a column a feature, or return why it is none."""
        roles, is_named = self.roles, column.name in self.roles.named
        if roles.is_closed and not is_named:
            return UNNAMED
        if column.has_one_value:
            return _ONE_VALUE
        if column.name in roles.smiles:
            self.molecules.append(Molecules.fit(name, column))
            _refuse_clash(self.molecules[-1].feature_names, columns)
            return ""
        if embedding := Embedding.fit(name, column, roles, self.notes):
            self.embeddings.append(embedding)
            _refuse_clash(embedding.feature_names, columns)
            if len(column.texts) < _FEW_REPEATS * column.is_filled.sum():
                self._suspect_people(column.identities)  # a model would know a repeated text's answer by heart
            return ""

        if not is_named:
            is_personal = holds_addresses(column)
            if is_personal or is_named_after_people(name, column):
                self._suspect_people(column.identities)
            if is_personal:
                return _ADDRESSES
        feature = fit_field(name, column, roles)
        if not is_named and (reason := self._only_names(feature, column, columns)):
            return reason
        if name in roles.layout.long_key and _counts(feature, column):
            self._suspect_replicates(name, columns)
        if feature.categories:
            self._review_text(feature, column, may_ask=not (is_named or roles.takes_all))
            self.spellings[name] = first_spellings(column)
        if fold_name(name) in _COUNT_WORDS and not (is_named or roles.layout.weight):
            self.notes.add(f"{name} is a feature; if it says how many rows each stands for, name it in --weight")
        if self.people is not None and not is_named and is_named_after_people(name, column):
            self.notes.add(f"{name} is a feature; if it says who answered, name it in --id")
        self.fields.append(feature)
        return ""

    def _only_names(self, feature: Field, column: Column, columns: Columns) -> str:
        """Why a column says nothing about new rows, if it only names a task, a row or a molecule."""
        if self._numbers_tasks(feature, column):
            return _COUNTING
        if feature.name in self.links and pd.Index(column.identities).is_unique:
            return _LINK
        molecules = (other.identities for other in columns.values() if other.name in self.roles.smiles)
        # Any yes/no would fit two molecules.
        if len(feature.categories) > 2 and any(np.array_equal(column.identities, each) for each in molecules):
            return _ALIAS
        if self._is_unshared(feature, column, is_alone=len(columns) == 1):
            return _FREE_TEXT if _are_sentences(feature.categories) else _UNSHARED
        return ""

    def _is_unshared(self, feature: Field, column: Column, is_alone: bool) -> bool:
        """Whether it has many categories, and under two rows or ids hold each. A key need only repeat somewhere."""
        count, is_key = len(feature.categories), feature.name in self.roles.layout.long_key
        # With nothing but the key to go by, a model can still complete the rankings of the keys that it has seen.
        is_all_there_is = is_key and is_alone and not self.roles.line_features and self.ids is None
        most = MAX_CATEGORIES if is_all_there_is and not is_named_after_people(feature.name, column) else _FEW_VALUES
        if count <= most:
            return False
        owners = np.arange(len(column.cells)) if self.ids is None else pd.factorize(self.ids)[0]
        holders = len(pd.unique(combined([column.identities, owners])[column.is_filled]))
        return holders == count if is_key else holders < 2 * count

    def _numbers_tasks(self, feature: Field, column: Column) -> bool:
        """Whether it counts a study's tasks: as a key or, in a wide file, through all rows or those of each id."""
        layout = self.roles.layout
        if feature.name in layout.long_key:
            return bool(layout.id or self.roles.line_features) and _counts(feature, column)
        if not (layout.alternatives and _counts(feature, column)):
            return False
        values = pd.Series(feature.read(column))
        is_unique = values.dropna().is_unique
        if is_unique or self.ids is None:
            return is_unique
        steps = values.groupby(self.ids).diff().dropna()
        return 2 * len(steps) >= len(values) and (steps > 0).all()

    def _review_text(self, feature: Field, column: Column, may_ask: bool) -> None:
        name, texts = feature.name, feature.categories
        refuse_addresses(feature.categories, column, self.roles)
        if may_ask and is_named_after_people(name, column):
            raise Question(f"{column.where} may identify people.", f"Name it in --id if it does, {_OR_ELSE}")
        if may_ask and _are_sentences(texts):
            advice = f"Name it in --text to read its words, in --id to hold each text out with all its rows, {_OR_ELSE}"
            raise Question(f"{column.where} may be free text, whose new sentences a model would not know.", advice)
        check_limit(len(texts), MAX_CATEGORIES, column.where, "categories", "Name it in --id or --ignore.")
        if re.search("(?i)smiles|inchi", name):
            self.notes.about(name, "not read as molecules (see --smiles)")
        if len(texts) < len(column.texts):
            self.notes.about(name, "spellings that differ only in case or form are one category (see --keep-case) in")

    def _suspect_replicates(self, counter: str, columns: Columns) -> None:
        """A key column that counts 1, 2, 3, ... may number the runs of what the rest of the key names."""
        others = [name for name in self.roles.layout.long_key if name != counter and name in columns]
        if others:
            self._suspect_people(combined([columns[name].identities for name in others]))

    def _suspect_people(self, codes: np.ndarray) -> None:
        """Take a column's values for people if they are many and repeat. An empty cell is a person of its own."""
        layout = self.roles.layout
        is_guess_needed = self.people is None and not (layout.id or layout.fold)
        if is_guess_needed and _FEW_VALUES <= codes.max() < np.count_nonzero(codes >= 0) - 1:
            self.people = np.where(codes >= 0, codes, codes.max() + np.cumsum(codes < 0))


def _refuse_clash(derived: Sequence[str], columns: Columns) -> None:
    if clash := columns.keys() & derived:
        raise InputError(f"The columns {listed(sorted(clash))} have the names of descriptors. Rename them.")


def _are_sentences(texts: Sequence[str]) -> bool:
    """A list that a program wrote into a cell is none."""
    sentences = sum(text[:1] != "[" and bool(_SENTENCE.search(text)) for text in texts)
    return len(texts) > _FEW_VALUES and 2 * sentences > len(texts)


def _counts(feature: Field, column: Column) -> bool:
    """Whether it holds 1, 2, 3, ..., with few gaps. They start at 0 or 1, unless they run through all rows."""
    if feature.kind != "number":
        return False
    values = feature.read(column)[column.is_filled]
    numbers = np.unique(values)
    if len(numbers) < 2 or (numbers % 1).any() or numbers.tolist() == [0, 1]:
        return False
    return np.median(np.diff(numbers)) == 1 and (numbers[0] in (0, 1) or len(numbers) == len(values))
