"""Crowd platforms behind one interface. `Provider` says what may be repeated after a failure."""

import os
from collections.abc import Mapping
from typing import Any

from annotation.core.providers._calls import Patience
from annotation.core.providers.errors import Busy, MaybeDone, NotDone, ProviderError
from annotation.core.providers.interface import (
    Arrival,
    Bonus,
    Ending,
    Listing,
    ListingState,
    Offer,
    PreparedBonus,
    Provider,
    Screeners,
    Status,
    Submission,
)
from annotation.core.providers.link import LinkProvider, SheetRow, payment_sheet
from annotation.core.providers.mturk import CLOSURE_NOTICE, MTurkProvider
from annotation.core.providers.mturk_client import MTurkSettings
from annotation.core.providers.prolific import PROLIFIC_MIN_HOURLY_CENTS, ProlificProvider
from annotation.core.providers.prolific_client import ProlificSettings

__all__ = [
    "CLOSURE_NOTICE",
    "PROLIFIC_MIN_HOURLY_CENTS",
    "Arrival",
    "Bonus",
    "Busy",
    "Ending",
    "LinkProvider",
    "Listing",
    "ListingState",
    "MTurkProvider",
    "MTurkSettings",
    "MaybeDone",
    "NotDone",
    "Offer",
    "Patience",
    "PreparedBonus",
    "ProlificProvider",
    "ProlificSettings",
    "Provider",
    "ProviderError",
    "Screeners",
    "SheetRow",
    "Status",
    "Submission",
    "open_provider",
    "payment_sheet",
]


def open_provider(
    name: str,
    environment: Mapping[str, str] = os.environ,
    patience: Patience | None = None,
    **link_options: Any,
) -> Provider:
    """Checks the settings and calls nobody. `link_options` are `LinkProvider`'s fields."""
    if name == "mturk":
        return MTurkProvider(MTurkSettings.from_environment(environment), patience)
    if name == "prolific":
        return ProlificProvider(ProlificSettings.from_environment(environment), patience)
    if name == "link":
        return LinkProvider(**link_options)
    raise NotDone(f"There is no provider {name!r:.40}. Choose mturk, prolific or link.")
