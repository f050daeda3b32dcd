"""Offer groups to workers, and follow how far they have come."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.db import IntegrityError
from django.db.models import Aggregate, Count, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from accounts.models import User
from annotation.core.instructions import DEFAULT_INSTRUCTIONS, InstructionText
from annotation.models import Assignment, Campaign, Instructions, Task
from annotation.services.selection import Selection, select_groups
from curation.core.wording import counted, some_of
from curation.models import Caption, Collection, Group
from curation.services.collections import locked
from jobs.errors import UserError
from jobs.fence import writing

__all__ = [
    "LONGEST_RESERVATION_MINUTES",
    "MOST_ANSWERS",
    "Selection",
    "campaign_progress",
    "campaigns_of",
    "create_campaign",
    "current_instructions",
    "find_campaign",
    "instructions_shown",
    "reopen_sent_back",
    "replace_invitation",
    "select_groups",
    "set_campaign_state",
    "submitted_to",
]

MOST_ANSWERS = 100
LONGEST_RESERVATION_MINUTES = 24 * 60


def create_campaign(
    collection: Collection,
    user: User | None,
    *,
    name: str = "",
    answers_per_group: int = 1,
    sound: bool = False,
    reservation_minutes: int = 15,
    splits: Sequence[str] = (),
    include_captioned: bool = False,
    limit: int | None = None,
) -> tuple[Campaign, Selection]:
    """Open a campaign on the groups that need a caption."""
    name = name.strip()
    if len(name) > 100 or not name.isprintable():
        raise UserError("A campaign's name is one line of at most 100 characters.")
    if not 1 <= answers_per_group <= MOST_ANSWERS:
        raise UserError(f"Ask for 1 to {MOST_ANSWERS} answers a group.")
    if not 1 <= reservation_minutes <= LONGEST_RESERVATION_MINUTES:
        raise UserError("A reservation lasts from 1 minute to 24 hours.")
    try:
        with locked(collection):
            selection = select_groups(
                collection, splits=splits, include_captioned=include_captioned, limit=limit
            )
            if not selection.group_ids:
                why = selection.explain() or "it has no such groups yet, so build some first"
                raise UserError(f"No group of {collection} can be offered: {why}.")
            campaign = collection.campaigns.create(
                name=name or _unused_name(collection),
                code=_new_code(),
                answers_per_group=answers_per_group,
                sound=sound,
                reservation_minutes=reservation_minutes,
                created_by=user,
            )
            campaign.instructions.create(version=1, content=asdict(DEFAULT_INSTRUCTIONS))
            Task.objects.bulk_create(
                Task(campaign=campaign, group_id=pk, position=place, quota=answers_per_group)
                for place, pk in enumerate(selection.group_ids)
            )
    except IntegrityError:
        raise UserError(f"{collection} already has a campaign called {name}.") from None
    return campaign, selection


def _unused_name(collection: Collection) -> str:
    taken = set(collection.campaigns.values_list("name", flat=True))
    names = (f"round-{number}" for number in range(len(taken) + 1, 2 * len(taken) + 2))
    return next(name for name in names if name not in taken)


def find_campaign(collection: Collection, name: str = "") -> Campaign:
    """With no name, the only campaign, or the only one that is not closed."""
    campaigns = list(collection.campaigns.order_by("pk"))
    if name:
        matching = [campaign for campaign in campaigns if campaign.name == name]
    else:
        matching = [c for c in campaigns if c.state != Campaign.State.CLOSED] or campaigns
    if len(matching) == 1:
        return matching[0]
    if not campaigns:
        raise UserError(f"{collection} has no campaign. `groupcap campaign create` opens one.")
    names = some_of([campaign.name for campaign in campaigns], 10)
    raise UserError(f"{collection} has {counted(len(campaigns), 'campaign')}. Name one: {names}.")


def set_campaign_state(campaign: Campaign, state: str) -> None:
    """Workers may still send in the group that they hold. Closing is final."""
    if state not in Campaign.State.values:
        raise UserError("A campaign is open, paused or closed. Choose one of those.")
    still_running = Campaign.objects.filter(pk=campaign.pk).exclude(state=Campaign.State.CLOSED)
    if not still_running.update(state=state) and state != Campaign.State.CLOSED:
        raise UserError(f"{campaign} is closed. Open a new campaign on the groups that are left.")
    campaign.state = state


def replace_invitation(campaign: Campaign) -> None:
    """The old link stops working. Those who have joined keep their own addresses."""
    campaign.code = _new_code()
    campaign.save(update_fields=["code"])


def _new_code() -> str:
    return secrets.token_urlsafe(15)


def current_instructions(campaign: Campaign) -> InstructionText:
    return InstructionText.from_json(campaign.instructions.latest("version").content)


def campaigns_of(collection: Collection) -> QuerySet[Campaign]:
    """The newest first, each with `groups`, `answers_wanted` and `answers`."""

    def total(rows: QuerySet[Any], aggregate: Aggregate) -> Coalesce:
        own = rows.filter(campaign=OuterRef("pk")).values("campaign")
        return Coalesce(Subquery(own.annotate(total=aggregate).values("total")), 0)

    answers = Assignment.objects.filter(outcome__in=Assignment.ANSWERS, extra=False)
    return collection.campaigns.order_by("-pk").annotate(
        groups=total(Task.objects.all(), Count("pk")),
        answers_wanted=total(Task.objects.all(), Sum("quota")),
        answers=total(answers, Count("pk")),
    )


def submitted_to(campaign: Campaign) -> QuerySet[Assignment]:
    """Answers and reports, the newest first."""
    submitted = campaign.assignments.filter(state=Assignment.State.SUBMITTED)
    return submitted.order_by("-submitted_at", "-pk")


def campaign_progress(campaign: Campaign) -> dict[str, Any]:
    tasks = campaign.tasks.aggregate(groups=Count("pk"), places=Sum("quota", default=0))
    unfit = Group.objects.filter(Q(ready=False) | Q(held=True), collection=campaign.collection_id)
    outcomes = dict.fromkeys(Assignment.Outcome.values, 0)
    answers, workers = 0, set()
    sent = campaign.assignments.exclude(outcome="").values_list("outcome", "extra", "worker")
    for outcome, extra, worker, count in sent.annotate(Count("pk")):
        outcomes[outcome] += count
        answers += count if outcome in Assignment.ANSWERS and not extra else 0
        workers.add(worker)
    return {
        "name": campaign.name,
        "state": campaign.state,
        "groups": tasks["groups"],
        "groups_held_back": campaign.tasks.filter(taken__lt=F("quota"), group__in=unfit).count(),
        "answers_wanted": tasks["places"],
        "answers": answers,
        "reserved": campaign.assignments.filter(state=Assignment.State.RESERVED).count(),
        "workers": len(workers),
        "outcomes": outcomes,
    }


def reopen_sent_back() -> None:
    """Give a group one more place for each caption that was sent back, until that is undone.

    Where the caption's campaign is closed, or it had none, the next campaign offers the group.
    """
    sent_back = Q(caption__review=Caption.Review.SENT_BACK)
    changes = [(Q(reopened=False) & sent_back, 1), (Q(reopened=True) & ~sent_back, -1)]
    running = Assignment.objects.exclude(campaign__state=Campaign.State.CLOSED)
    for condition, step in changes:
        for pk, task_pk in list(running.filter(condition).values_list("pk", "task")):
            with writing():
                if Assignment.objects.filter(pk=pk, reopened=step < 0).update(reopened=step > 0):
                    # A place that has been taken in the meantime is not taken away.
                    task = Task.objects.filter(pk=task_pk, taken__lte=F("quota") + step)
                    task.update(quota=F("quota") + step)


def instructions_shown(collection: Collection) -> list[str]:
    """The distinct instructions under which the collection's captions were written."""
    answers = Assignment.objects.filter(campaign__collection=collection).exclude(caption=None)
    versions = Instructions.objects.filter(pk__in=answers.values("instructions")).order_by("pk")
    return list(dict.fromkeys(InstructionText.from_json(v.content).as_text() for v in versions))
