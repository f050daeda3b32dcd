"""How a repository, and a version in it, are written."""

import re

from groupcap_common.errors import InputError

_PART = r"\w(?:[\w.-]{0,94}\w)?"
_ADDRESS = re.compile(rf"({_PART}/{_PART})(?:@v?([1-9]\d{{0,8}}))?", re.ASCII)
_TAG = re.compile(r"v([1-9]\d{0,8})", re.ASCII)


def parse_address(text: str) -> tuple[str, int | None]:
    """The repository and the version in `owner/name` or `owner/name@v2`."""
    found = _ADDRESS.fullmatch(text.strip())
    if not found or re.search(r"--|\.\.|\.git$", found[1]):
        raise InputError(
            f"{text!r:.120} is not a data set on the hub. Write owner/name, or owner/name@v2 for "
            "one version of it."
        )
    return found[1], int(found[2]) if found[2] else None


def tag_of(version: int) -> str:
    return f"v{version}"


def version_of(tag: str) -> int | None:
    found = _TAG.fullmatch(tag)
    return int(found[1]) if found else None
