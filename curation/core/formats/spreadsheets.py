"""Keep a spreadsheet from running a CSV file's text as a formula."""

import re

# Ids that a spreadsheet would trim, shorten or take for a number.
_ALTERED_ID = re.compile(r"[\t\r\n]|(0\d+|\d{12,}|\d+[eE]\d+)$")


def as_text(value: object) -> object:
    """The cell to write. Text that looks like a formula gets a leading apostrophe."""
    return f"'{value}" if isinstance(value, str) and _looks_like_formula(value) else value


def id_as_text(text: str) -> object:
    """As `as_text`, for an id that must also stay as it is spelt."""
    return f"'{text}" if _ALTERED_ID.match(text) else as_text(text)


def from_text(cell: str) -> str:
    """The text that `as_text` was given."""
    return cell[1:] if cell.startswith("'") and _looks_like_formula(cell[1:]) else cell


def _looks_like_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@"))
