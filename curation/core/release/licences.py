"""The licences that the Hub and Croissant know by name."""

# The Hub refuses a card whose licence is not on its list.
_ADDRESSES = {
    **{
        spdx.lower(): f"https://spdx.org/licenses/{spdx}.html"
        for spdx in ("Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "GPL-3.0", "MIT")
    },
    **{
        f"cc-by{terms}-4.0": f"https://creativecommons.org/licenses/by{terms}/4.0/"
        for terms in ("", "-sa", "-nd", "-nc", "-nc-sa", "-nc-nd")
    },
    "cc0-1.0": "https://creativecommons.org/publicdomain/zero/1.0/",
    "odbl": "https://opendatacommons.org/licenses/odbl/1-0/",
    "odc-by": "https://opendatacommons.org/licenses/by/1-0/",
}


def hub_licence(stated: str) -> str:
    """The Hub's name for it, which is "other" for one that it does not list."""
    name = "-".join(stated.lower().split())
    return name if name in _ADDRESSES else "other"


def licence_address(stated: str) -> str:
    """The address of its text. An unknown one stays as its owner wrote it."""
    return _ADDRESSES.get(hub_licence(stated), stated)
