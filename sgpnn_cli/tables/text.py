"""When two spellings are the same name or the same category."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from unicodedata import normalize

from sgpnn_cli.spreadsheet import as_typed

ERRORS = frozenset({"#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"})  # of spreadsheets
# `Na` is sodium and `None` is an answer, so neither is here.
EMPTY = frozenset({"", "NA", "na", "N/A", "N/a", "n/a", "n.a.", "#N/A", "NaN", "nan", "NAN", "NULL", "null", *"?-–—"})
EMPTY |= ERRORS
YES_NO = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}
ORDINALS = (
    *("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"),
    *("eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth"),
)
# Units that differ from another only in their capital M, which is mega or molar: MW is not mW, and mM is not mm.
CAPITAL_M_UNITS = frozenset({"MW", "MWh", "MJ", "MV", "MHz", "MPa", "MΩ", "M", "mM", "μM", "uM", "nM", "pM"})

_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---", "\u200b\ufeff")
_WHOLE = re.compile(r"(-?\d+)[.,]00?")
_DIGITS = re.compile(r"(\d+)")
_LONGEST_MOLECULE = 1000  # characters; the pattern below is slow on longer text
# A molecule with a ring, in SMILES notation: c1ccccc1 is benzene, and C1CCCCC1 is cyclohexane.
_RING = re.compile(r"(?=.*([1-9])\D.{2,}\1)(?=(?:.*?[Cc]){2})(?:Cl|Br|[BCNOPSFIbcnops1-9()=#/\\.-]|\[[^]]+\])+")


def tidy(cell: str) -> str:
    """A cell without stray spaces, or the apostrophe that guards it in a spreadsheet."""
    cell = " ".join(cell.split())
    if not cell.isascii():
        cell = normalize("NFC", cell).strip("\u200b\ufeff ")
    return as_typed(cell)


def all_tidy(cells: Sequence[str]) -> bool:
    """A quick test, for a million ids, that `tidy` would change no cell and that none stands for an empty one."""
    joined = f"|{'|'.join(cells)}|"
    spaced = (" " in joined or "'" in joined) and any(part in joined for part in ("  ", "| ", " |", "|'"))
    return joined.isascii() and joined.isprintable() and not spaced and EMPTY.isdisjoint(cells)


def plain(text: str) -> str:
    """Text with keyboard characters in place of full-width and typographic ones."""
    return text if text.isascii() else normalize("NFKC", text).translate(_TYPOGRAPHY)


def fold(text: str, keep_case: bool = False) -> str:
    """The one spelling of a tidy cell under which it is compared with others."""
    text = plain(text)
    if text.endswith("0") and (whole := _WHOLE.fullmatch(text)):
        return whole[1]
    if text.endswith(".") and text[-2:-1].isalpha():
        text = text[:-1]
    return text if keep_case or _needs_its_case(text) else text.casefold()


def _needs_its_case(text: str) -> bool:
    """Whether text is an amount such as `5 MW`, or a molecule with a ring."""
    if text[:1].isdigit():
        return text.rpartition(" ")[2] in CAPITAL_M_UNITS
    return len(text) < _LONGEST_MOLECULE and bool(_RING.fullmatch(text))


@lru_cache(1 << 18)  # more than there may be labels, each of which reading folds several times
def fold_name(name: str, keep_case: bool = False) -> str:
    """`fold` for the name of a column or a label, where an underscore is as good as a space."""
    return fold(tidy(name.replace("_", " ")) or name, keep_case)


def by_name(names: Iterable[str]) -> list[str]:
    """Names in alphabetical order, with L2 before L10.

    Labels and features are always put in this order, so that a model does not depend on the layout of its file.
    """

    def key(name: str) -> str:
        parts = _DIGITS.split(fold_name(name))
        parts[1::2] = [digits.zfill(20) for digits in parts[1::2]]
        return "\1".join(parts) + "\0" + name  # one text sorts much sooner than a list

    return sorted(names, key=key)


def shown(cell: object) -> str:
    """A cell in quotes, short enough for a message."""
    text = "".join(character if character.isprintable() else " " for character in str(cell)[:61])
    return f"'{text[:57]}...'" if len(text) > 60 else f"'{text}'"
