"""What a new campaign would offer, for a page or a route that must answer at once."""

from dataclasses import asdict
from typing import Any

from annotation.models import Campaign
from annotation.services.campaigns.lifecycle import preview_campaign
from annotation.services.campaigns.selection import Selection, select_groups
from annotation.services.quality import likeness
from curation.models import Collection
from curation.services.deferred import deferred, find_row
from curation.services.releases.withholding import Readable

_SKIPPED_SHOWN = 5


def offer_of(
    readable: Readable, *, previous: Campaign | None = None, **options: Any
) -> tuple[Selection, int]:
    """The selection, and how many answers it would ask for. It may raise `Pending`."""
    # A study is a sample, which is small however large its collection is.
    if options.get("study") is not None:
        selection, quotas = preview_campaign(readable.collection, previous=previous, **options)
        return selection, sum(quotas.values())
    offer = _offer(readable, previous=previous and previous.pk, options=options)
    return Selection(**offer["selection"]), offer["answers"]


def _campaigns_and_builds(collection: Collection) -> list[Any]:
    builds = collection.groupings.filter(complete=True).order_by("pk").values_list("pk", flat=True)
    return [list(collection.campaigns.order_by("pk").values_list("pk", "state")), builds.last()]


@deferred("campaign-preview", "Choose what a campaign would offer", version=_campaigns_and_builds)
def _offer(readable: Readable, previous: int | None, options: dict[str, Any]) -> dict[str, Any]:
    collection = readable.collection
    before = find_row(collection.campaigns, previous) if previous else None
    selection, quotas = preview_campaign(collection, previous=before, **options)
    return {"selection": vars(selection), "answers": sum(quotas.values())}


@deferred("likeness-preview", "Measure the groups' likeness", version=_campaigns_and_builds)
def preview_likeness(readable: Readable, below: float | None) -> dict[str, Any]:
    """The fields of each of the `thresholds`, and the most alike groups that would be `skipped`."""
    collection = readable.collection
    values = likeness.group_likeness(collection)
    waiting = select_groups(collection).group_ids
    skipped = [] if below is None else [pk for pk in waiting if values.get(pk, 1) < below]
    best = sorted(skipped, key=values.__getitem__, reverse=True)[:_SKIPPED_SHOWN]
    thresholds = likeness.thresholds(collection, values, waiting, below)
    return {"thresholds": [*map(asdict, thresholds)], "skipped": [(pk, values[pk]) for pk in best]}
