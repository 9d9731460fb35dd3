"""The recipe of any release as today's, with what that release took for granted spelt out."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.features.molecules import Molecules, parsed
from sgpnn_cli.reading.recipe import VERSION, Recipe

_MOBILE_HYDROGEN = "(H"  # in an InChI


def recipe_of(stored: Mapping[str, Any]) -> Recipe:
    """A model that is trained on old prepared data keeps that data's recipe, so the recipe has a version of its own."""
    try:
        version = stored.get("version", 1 if stored else VERSION)
        if version == VERSION:
            return Recipe.from_json(stored)
        values = _as_version_3(stored, version) if version < 3 else dict(stored)
        molecules = [
            (_OneTautomer if step.get("one_tautomer") else _AsParsed)(step["name"], step.get("descriptors", ()))
            for step in values.pop("molecules", ())
        ]
        return replace(Recipe.from_json(values), molecules=molecules)
    except (TypeError, KeyError, AttributeError):
        raise InputError("The model's record of its training file is damaged. Train it again.") from None


def _as_version_3(stored: Mapping[str, Any], version: int) -> dict[str, Any]:
    values = {name: value for name, value in stored.items() if name != "notes"}
    if version == 1:
        values.setdefault("parentheses", "negative")
    kinds, units = stored.get("kinds", {}), stored.get("units", {})
    values["molecules"] = [{"name": name, "descriptors": each} for name, each in stored.get("molecules", {}).items()]
    values["lines"] = [
        {
            "name": name,
            "columns": [name],
            "kind": "category" if categories else kinds.get(name, "number"),
            "unit": units.get(name, ""),
            "categories": categories,
        }
        for name, categories in stored.get("lines", {}).items()
    ]
    return values


class _AsParsed(Molecules):
    """Versions 1 and 2 described an InChI as RDKit drew it."""

    def drawing(self, text: str) -> str:
        from rdkit import Chem

        return Chem.MolToSmiles(parsed(text))


class _OneTautomer(_AsParsed):
    """Version 3 described all molecules with the same InChI in the same form."""

    def drawing(self, text: str) -> str:
        return _usual_tautomer(super().drawing(text))


@lru_cache(maxsize=20_000)
def _usual_tautomer(smiles: str) -> str:
    """Of the tautomers that share the molecule's InChI, the one that RDKit scores best."""
    from rdkit import Chem, rdBase
    from rdkit.Chem.MolStandardize import rdMolStandardize

    def inchi_of(molecule: Any) -> str:
        return Chem.MolToInchi(molecule, options="/SNon")  # without stereochemistry

    with rdBase.BlockLogs():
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
