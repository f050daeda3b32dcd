"""Write a campaign's tasks in short transactions, as a draft that nobody sees until it is whole."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db import IntegrityError
from django.utils import timezone

from annotation.models import Campaign, Task
from curation.services.rows import insert_rows
from groupcap_common.batches import chunks
from groupcap_common.errors import Conflict
from jobs.fence import giving_way, writing

_TASKS_PER_WRITE = 2000
_TASKS_PER_DELETE = 500
_DELETES_PER_CALL = 40
# Longer than a writer waits for the database.
_LEASE = timedelta(minutes=2)
_ABANDONED = datetime(2000, 1, 1, tzinfo=UTC)


class Outdated(Conflict):
    """The draft cannot be opened as it was planned."""

    def __init__(self) -> None:
        super().__init__("The collection kept changing while the campaign was opened. Try again.")


class Wanted(NamedTuple):
    """The `target` and `quota` of a task that is to be written, and its `decoys`."""

    target: int
    quota: int
    decoys: list[int] | None = None


def write_draft(campaign: Campaign, wanted: Mapping[int, Wanted]) -> Campaign:
    """Write a hidden row with the tasks of the unsaved `campaign`, by what each one shows."""
    with writing():
        draft = Campaign.with_drafts.create(
            collection=campaign.collection,
            name=campaign.code,
            code=campaign.code,
            state=Campaign.State.CLOSED,
            draft_until=timezone.now() + _LEASE,
        )
    columns = (
        "campaign_id",
        f"{campaign.task_field}_id",
        "position",
        "target",
        "quota",
        "taken",
        "decoys",
    )
    rows = (
        (draft.pk, pk, place, target, quota, 0, json.dumps(decoys) if decoys else None)
        for place, (pk, (target, quota, decoys)) in enumerate(wanted.items())
    )
    try:
        for some in chunks(rows, _TASKS_PER_WRITE):
            with writing():
                _renew(draft)
                insert_rows(Task, columns, some)
    except IntegrityError:
        # A group was deleted after it was chosen.
        abandon(draft)
        raise Outdated from None
    return draft


def _renew(draft: Campaign) -> None:
    now = timezone.now()
    held = Campaign.with_drafts.filter(pk=draft.pk, draft_until__gt=now)
    if not held.update(draft_until=now + _LEASE):
        raise Outdated


def reveal(draft: Campaign, campaign: Campaign) -> None:
    """Save `campaign` in the draft's place. Call it within a transaction."""
    _renew(draft)
    campaign.pk, campaign.created_at = draft.pk, timezone.now()
    campaign.save(force_update=True)


def abandon(draft: Campaign) -> None:
    with writing():
        Campaign.with_drafts.filter(pk=draft.pk).update(draft_until=_ABANDONED)


def discard_abandoned_drafts() -> None:
    """Delete what a killed or outdated opening left. A large draft takes several calls."""
    overdue = Campaign.with_drafts.filter(draft_until__lt=timezone.now())
    deletes = 0
    with giving_way():
        for draft in overdue.order_by("pk"):
            with writing():
                # A miss means that its writer has just come back.
                if not overdue.filter(pk=draft.pk).update(draft_until=_ABANDONED):
                    continue
            while some := list(draft.tasks.values_list("pk", flat=True)[:_TASKS_PER_DELETE]):
                if (deletes := deletes + 1) > _DELETES_PER_CALL:
                    return
                with writing():
                    Task.objects.filter(pk__in=some).only("pk").delete()
            with writing():
                draft.delete()
