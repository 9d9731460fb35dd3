"""Molecules, written as SMILES or InChI: RDKit's descriptors as features, and the structure as a key."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError, listed, missing_extra
from sgpnn_cli.reading.layout import Layout
from sgpnn_cli.tables.column import Column, Declared
from sgpnn_cli.tables.table import Columns

MAX_ATOMS = 500  # some descriptors take cubic time

_ANY_GROUP = re.compile(r"\[R\d*'*\]")  # as drawing programs write it; SMILES has *
_NO_MOLECULE = "none"  # as in an `additive` column; it counts as a molecule without atoms
_CACHED_MOLECULES = 20_000
# An InChI leaves open where a mobile hydrogen sits, and RDKit then draws an amide as an imidic acid.
_TO_AMIDES = """primary\t[O,S;X2H1:1]-[C:2]=[NX2H1:3]>>[*H0:1]=[C:2]-[NH2:3]
secondary\t[O,S;X2H1:1]-[C:2]=[NX2H0:3]>>[*H0:1]=[C:2]-[NH1:3]
pyridone\t[OX2H1:1]-[c:2]:[nX2:3]>>[OH0:1]=[c:2]:[nH1:3]
"""


@dataclass(frozen=True)
class Molecules:
    """The descriptors that a column of molecules becomes. Each molecule is described as it is drawn."""

    name: str
    descriptors: Sequence[str] = ()

    @classmethod
    def fit(cls, name: str, column: Column) -> "Molecules":
        """The descriptors in which the column's molecules differ."""
        table = cls(name)._table(column)
        return cls(name, list(compress(_functions(), (table != table[:1]).any(axis=0))))

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}.{descriptor}" for descriptor in self.descriptors]

    def transform(self, column: Column) -> dict[str, np.ndarray]:
        """Each descriptor of each row, under its feature's name. An empty cell gives NaN."""
        if lacking := [descriptor for descriptor in self.descriptors if descriptor not in _functions()]:
            raise InputError(f"The model needs descriptors that this RDKit lacks: {listed(lacking)}. Upgrade rdkit.")
        values = dict(zip(_functions(), self._table(column).T, strict=True))
        return {f"{self.name}.{descriptor}": column.per_row(values[descriptor]) for descriptor in self.descriptors}

    def drawing(self, text: str) -> str:
        """The SMILES that is described for a cell."""
        return structure(text) or ""

    def _table(self, column: Column) -> np.ndarray:
        """The column's distinct cells × all descriptors."""
        column.refuse_cells(
            pd.isna(list(map(structure, column.texts))),
            f"is not a molecule in SMILES or InChI, or has over {MAX_ATOMS} atoms. Correct it, or leave it empty.",
        )
        return np.reshape([_descriptors(self.drawing(text)) for text in column.texts], (-1, len(_functions())))


def spelt_alike(columns: Columns, layout: Layout, spellings: dict[str, str]) -> Columns:
    """The columns as they are compared: by letter case under `--keep-case`, and molecules by their structure.

    `spellings` has that of each structure. One that it lacks keeps its first spelling, and is added.
    """
    columns = {name: column.keeping_case(layout.keep_case) for name, column in columns.items()}
    for name, column in columns.items():
        if name in layout.smiles:
            texts = [spellings.setdefault(structure(text) or text, text) for text in column.texts]
            columns[name] = replace(column.rewritten(texts), declared=Declared(keep_case=True))
    return columns


@lru_cache(maxsize=_CACHED_MOLECULES)
def structure(text: str) -> str | None:
    """The one SMILES of a molecule in any spelling. None if the text is no molecule, or one beyond the limit."""
    molecule = parsed(text)
    if molecule is None or molecule.GetNumAtoms() > MAX_ATOMS:
        return None
    from rdkit import Chem, rdBase
    from rdkit.Chem.MolStandardize.rdMolStandardize import CleanupParameters, NormalizerFromData

    if text.startswith("InChI="):
        with rdBase.BlockLogs():
            molecule = NormalizerFromData(_TO_AMIDES, CleanupParameters()).normalize(molecule)
    return Chem.MolToSmiles(molecule)


def parsed(text: str) -> Any:
    """RDKit's molecule, or None."""
    rdkit_version()  # which names the extra if RDKit is missing
    from rdkit import Chem, rdBase

    settings: Any = Chem.SmilesParserParams()
    settings.parseName = False  # or `CCO impure` would pass
    with rdBase.BlockLogs():
        if text.startswith("InChI="):
            return Chem.MolFromInchi(text)
        return Chem.MolFromSmiles("" if text.casefold() == _NO_MOLECULE else _ANY_GROUP.sub("*", text), settings)


def rdkit_version() -> str:
    try:
        import rdkit
    except ImportError:
        raise missing_extra("--smiles", "chem", "rdkit") from None
    return rdkit.__version__


@cache
def _functions() -> dict[str, Callable[[Any], float]]:
    rdkit_version()
    from rdkit.Chem import Descriptors

    # Ipc grows exponentially with a molecule's size. AvgIpc is the same quantity on a usable scale.
    return {name: function for name, function in Descriptors.descList if name != "Ipc"}


@lru_cache(maxsize=_CACHED_MOLECULES)
def _descriptors(smiles: str) -> np.ndarray:
    """All descriptors. One that RDKit cannot compute, such as the partial charges beside a metal, is 0."""
    from rdkit import rdBase

    molecule, values = parsed(smiles), np.zeros(len(_functions()))
    for position, function in enumerate(_functions().values() if smiles else ()):
        with rdBase.BlockLogs(), suppress(ArithmeticError, RuntimeError, ValueError):
            values[position] = function(molecule)
    return np.where(np.isfinite(values), values, 0).astype(np.float32)  # the last digits depend on the processor
