"""Installed fonts for the scripts that matplotlib's own font lacks."""

from contextlib import suppress
from functools import cache

_BUNDLED = "DejaVu Sans"


@cache
def _characters(family: str) -> frozenset[int]:
    """None for a font that cannot be drawn at any size, such as one of bitmap emoji."""
    from matplotlib.font_manager import FontProperties, findfont
    from matplotlib.ft2font import FT2Font

    with suppress(OSError, RuntimeError, ValueError):
        font = FT2Font(findfont(FontProperties(family=[family]), fallback_to_default=False))
        if font.scalable:
            return frozenset(font.get_charmap())
    return frozenset()


def fonts_for(text: str) -> tuple[list[str], str]:
    """The font families that together show the text, and the characters that no installed font has."""
    from matplotlib.font_manager import fontManager

    families, lacking = [_BUNDLED], {ord(char) for char in text if char.isprintable()} - _characters(_BUNDLED)
    installed = {font.name for font in fontManager.ttflist if font.style == "normal" and font.weight == 400}
    for family in sorted(installed, key=lambda name: ("Sans" not in name, "Mono" in name, name)):
        if lacking and not family.startswith("Last Resort") and lacking & _characters(family):  # that one draws boxes
            families.append(family)
            lacking -= _characters(family)
    return families, "".join(map(chr, sorted(lacking)))
