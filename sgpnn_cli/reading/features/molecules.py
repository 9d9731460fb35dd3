"""Molecules, written as SMILES or InChI, as RDKit's descriptors."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from sgpnn_cli.errors import InputError, listed, missing_extra
from sgpnn_cli.tables.column import Column

MAX_ATOMS = 500  # some descriptors take cubic time

_ANY_GROUP = re.compile(r"\[R\d*'*\]")  # as drawing programs write it; SMILES has *
_NO_MOLECULE = "none"  # as in an `additive` column; it counts as a molecule without atoms
_MOBILE_HYDROGEN = "(H"  # in an InChI
_CACHED_MOLECULES = 20_000


@dataclass(frozen=True)
class Molecules:
    """The descriptors that a column of molecules becomes.

    With `one_tautomer`, molecules that have the same InChI are described in the same form. Models of formats 1 and 2
    learnt each as it was written.
    """

    name: str
    descriptors: Sequence[str] = ()
    one_tautomer: bool = False

    @classmethod
    def fit(cls, name: str, column: Column) -> "Molecules":
        """The descriptors in which the column's molecules differ."""
        table = _descriptor_table(column, one_tautomer=True)
        differ = (table != table[:1]).any(axis=0)
        return cls(name, [descriptor for descriptor, keep in zip(_functions(), differ, strict=True) if keep], True)

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}.{descriptor}" for descriptor in self.descriptors]

    def transform(self, column: Column) -> dict[str, np.ndarray]:
        """Each descriptor of each row, under its feature's name. An empty cell gives NaN."""
        positions = {descriptor: position for position, descriptor in enumerate(_functions())}
        if lacking := [descriptor for descriptor in self.descriptors if descriptor not in positions]:
            raise InputError(f"The model needs descriptors that this RDKit lacks: {listed(lacking)}. Upgrade rdkit.")
        table = np.vstack([_descriptor_table(column, self.one_tautomer), np.full(len(positions), np.nan)])
        values = table.T[[positions[descriptor] for descriptor in self.descriptors]][:, column.distinct[0]]
        return dict(zip(self.feature_names, values, strict=True))


def rdkit_version() -> str:
    try:
        import rdkit
    except ImportError:
        raise missing_extra("--smiles", "chem", "rdkit") from None
    return rdkit.__version__


@cache
def _functions() -> dict[str, Callable[[Any], float]]:
    rdkit_version()  # which names the extra if RDKit is missing
    from rdkit.Chem import Descriptors

    # Ipc grows exponentially with a molecule's size. AvgIpc is the same quantity on a usable scale.
    return {name: function for name, function in Descriptors.descList if name != "Ipc"}


def _descriptor_table(column: Column, one_tautomer: bool) -> np.ndarray:
    """The column's distinct cells × all descriptors."""
    table = np.empty((len(column.distinct[1]), len(_functions())))
    from rdkit import rdBase

    with rdBase.BlockLogs():
        spellings = [_canonical_smiles(column, index) for index in range(len(table))]  # first, to fail early
        for index, smiles in enumerate(spellings):
            table[index] = _descriptors(_usual_tautomer(smiles) if one_tautomer else smiles)
    return table


def _canonical_smiles(column: Column, index: int) -> str:
    """One spelling of the molecule in a distinct cell."""
    from rdkit import Chem

    text = column.distinct[1][index]
    if text.casefold() == _NO_MOLECULE:
        return ""
    if text.startswith("InChI="):
        molecule = Chem.MolFromInchi(text)
    else:
        settings: Any = Chem.SmilesParserParams()
        settings.parseName = False  # or `CCO impure` would pass
        molecule = Chem.MolFromSmiles(_ANY_GROUP.sub("*", text), settings)
    if molecule is None:
        raise column.cell_error(index, "is not a molecule in SMILES or InChI. Correct it, or leave it empty.")
    if molecule.GetNumAtoms() > MAX_ATOMS:
        raise column.cell_error(index, f"has {molecule.GetNumAtoms():,} atoms; the limit is {MAX_ATOMS:,}.")
    return Chem.MolToSmiles(molecule)


@lru_cache(maxsize=_CACHED_MOLECULES)
def _usual_tautomer(smiles: str) -> str:
    """Of the tautomers that share the molecule's InChI, the one that RDKit scores best.

    An InChI leaves open where a mobile hydrogen sits, so an amide may come back from it as an imidic acid.
    """
    from rdkit import Chem
    from rdkit.Chem.MolStandardize import rdMolStandardize

    def inchi_of(molecule: Any) -> str:
        return Chem.MolToInchi(molecule, options="/SNon")  # without stereochemistry

    molecule = Chem.MolFromSmiles(smiles)
    inchi = inchi_of(molecule) if smiles and molecule else ""
    if _MOBILE_HYDROGEN not in inchi:
        return smiles
    settings: Any = rdMolStandardize.CleanupParameters()
    settings.tautomerRemoveSp3Stereo = False
    enumerator = rdMolStandardize.TautomerEnumerator(settings)
    tautomers = list(enumerator.Enumerate(molecule).tautomers)
    tautomers.sort(key=lambda tautomer: (-enumerator.ScoreTautomer(tautomer), Chem.MolToSmiles(tautomer)))
    best = next((tautomer for tautomer in tautomers if inchi_of(tautomer) == inchi), molecule)
    return Chem.MolToSmiles(best)


@lru_cache(maxsize=_CACHED_MOLECULES)
def _descriptors(smiles: str) -> np.ndarray:
    """All descriptors. One that RDKit cannot compute, such as the partial charges beside a metal, is 0."""
    from rdkit import Chem

    molecule, values = Chem.MolFromSmiles(smiles), np.zeros(len(_functions()))
    for position, function in enumerate(_functions().values() if smiles else ()):
        try:
            values[position] = function(molecule)
        except (ArithmeticError, RuntimeError, ValueError):
            continue
    return np.where(np.isfinite(values), values, 0).astype(np.float32)  # the last digits depend on the processor
