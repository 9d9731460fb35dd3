"""Molecules, written as SMILES or InChI, as RDKit's descriptors."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from sgpnn_cli.errors import InputError, listed, missing_extra
from sgpnn_cli.tables.column import Column

MAX_ATOMS = 500  # some descriptors take cubic time

_ANY_GROUP = re.compile(r"\[R\d*'*\]")  # as drawing programs write it; SMILES has *
_NO_MOLECULE = "none"  # as in an `additive` column; it counts as a molecule without atoms


@cache
def _functions() -> dict[str, Callable[[Any], float]]:
    try:
        from rdkit.Chem import Descriptors
    except ImportError:
        raise missing_extra("--smiles", "chem", "rdkit") from None
    # Ipc grows exponentially with a molecule's size. AvgIpc is the same quantity on a usable scale.
    return {name: function for name, function in Descriptors.descList if name != "Ipc"}


def _canonical(column: Column, index: int) -> str:
    """One spelling for each molecule."""
    from rdkit import Chem

    text = column.distinct[1][index]
    if text.casefold() == _NO_MOLECULE:
        return ""
    settings: Any = Chem.SmilesParserParams()
    settings.parseName = False  # or `CCO impure` would pass
    molecule = (
        Chem.MolFromInchi(text)
        if text.startswith("InChI=")
        else Chem.MolFromSmiles(_ANY_GROUP.sub("*", text), settings)
    )
    if molecule is None:
        raise column.cell_error(index, "is not a molecule in SMILES or InChI. Correct it, or leave it empty.")
    if molecule.GetNumAtoms() > MAX_ATOMS:
        raise column.cell_error(index, f"has {molecule.GetNumAtoms():,} atoms; the limit is {MAX_ATOMS:,}.")
    return Chem.MolToSmiles(molecule)


@lru_cache(maxsize=20_000)
def _described(smiles: str) -> np.ndarray:
    """A descriptor that RDKit cannot compute, such as the partial charges beside a metal, is 0."""
    from rdkit import Chem

    molecule, values = Chem.MolFromSmiles(smiles), np.zeros(len(_functions()))
    for position, function in enumerate(_functions().values() if smiles else ()):
        try:
            values[position] = function(molecule)
        except (ArithmeticError, RuntimeError, ValueError):
            continue
    return np.where(np.isfinite(values), values, 0).astype(np.float32)  # the last digits depend on the processor


def describe_molecules(column: Column, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
    """The named descriptors of each row, or else those in which the molecules differ. An empty cell gives NaN."""
    positions = {name: position for position, name in enumerate(_functions())}
    from rdkit import rdBase

    if lacking := [name for name in names or () if name not in positions]:
        raise InputError(f"The model needs descriptors that this RDKit lacks: {listed(lacking)}. Upgrade rdkit.")
    codes, texts = column.distinct
    table = np.full((len(texts) + 1, len(positions)), np.nan)
    with rdBase.BlockLogs():
        spellings = [_canonical(column, index) for index in range(len(texts))]
        computed = {smiles: _described(smiles) for smiles in set(spellings)}
    for index, smiles in enumerate(spellings):
        table[index] = computed[smiles]
    if names is None:
        differ = (table[:-1] != table[0]).any(axis=0)
        names = [name for name, position in positions.items() if differ[position]]
    return {name: table[codes, positions[name]] for name in names}
