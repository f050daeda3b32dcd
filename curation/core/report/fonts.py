"""Find installed fonts that have a text's characters, so that no figure shows empty boxes."""

import unicodedata
from collections.abc import Iterator
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FaceFlags

# matplotlib ships it, so figures are alike on every machine.
BASE_FONT = "DejaVu Sans"
# These have a placeholder for each character, or letters in the place of others.
_UNUSABLE = ("Last Resort", "LastResort", "Adobe Blank", "cm", "STIX")


def fonts_for(text: str) -> list[str] | None:
    """The families that together draw the text, or None where a character is in no font."""
    missing = {ord(c) for c in text if unicodedata.category(c)[0] not in "CZ"}
    families = []
    for family in _families():
        if family == BASE_FONT or missing & _characters(family):
            families.append(family)
            missing -= _characters(family)
        if not missing:
            return families
    return None


def _families() -> Iterator[str]:
    yield BASE_FONT
    yield from _installed()


@cache
def _installed() -> list[str]:
    """Sans-serif families come first."""
    manager = font_manager.fontManager
    # matplotlib's own list is cached on disk, and lacks the fonts that were installed since.
    for path in sorted(set(font_manager.findSystemFonts()) - {f.fname for f in manager.ttflist}):
        try:
            manager.addfont(path)
        except (OSError, RuntimeError, NotImplementedError):  # such as a bitmap font
            continue
    # matplotlib warns of each family that it is asked for and that has no regular weight.
    regular = (font for font in manager.ttflist if font.weight in (400, "normal"))
    names = {font.name for font in regular if not font.name.startswith(_UNUSABLE)}
    return sorted(names - {BASE_FONT}, key=lambda name: ("Sans" not in name, "Mono" in name, name))


@cache
def _characters(family: str) -> frozenset[int]:
    try:
        properties = font_manager.FontProperties(family=[family])
        font = font_manager.get_font(font_manager.findfont(properties, fallback_to_default=False))
    except (OSError, RuntimeError, ValueError):
        return frozenset()
    is_outline = FaceFlags.SCALABLE in font.face_flags and FaceFlags.COLOR not in font.face_flags
    return frozenset(font.get_charmap()) if is_outline else frozenset()
