"""Offer groups to workers, and follow how far they have come."""

import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.db import IntegrityError
from django.db.models import Count, F, Q

from accounts.models import User
from annotation.core.instructions import DEFAULT_INSTRUCTIONS, InstructionText
from annotation.models import Assignment, Campaign, Instructions, Task
from curation.core.wording import counted, some_of
from curation.models import Caption, Collection, Group
from curation.services.collections import locked
from curation.services.groups import current_groups
from jobs.errors import UserError
from jobs.fence import writing

__all__ = [
    "FEWEST_CLIPS",
    "MOST_CLIPS",
    "Selection",
    "campaign_progress",
    "create_campaign",
    "find_campaign",
    "instructions_shown",
    "reopen_sent_back",
    "select_groups",
    "set_campaign_state",
]

FEWEST_CLIPS, MOST_CLIPS = 2, 6
MOST_ANSWERS = 100
_WANTING_A_CAPTION = (Group.State.UNCAPTIONED, Group.State.SENT_BACK)


@dataclass
class Selection:
    group_ids: list[int]
    # Why the other groups are not offered, and how many for each reason.
    left_out: dict[str, int]

    def explain(self) -> str:
        return "; ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())


def select_groups(
    collection: Collection,
    *,
    splits: Sequence[str] = (),
    include_captioned: bool = False,
    limit: int | None = None,
) -> Selection:
    """The groups that a new campaign would offer. No set of videos is paid for twice."""
    groups = current_groups(collection).order_by("pk")
    running = Task.objects.filter(campaign__collection=collection).exclude(
        campaign__state=Campaign.State.CLOSED
    )
    on_offer = set(running.values_list("group__set_key", flat=True))
    done: set[str] = set()
    if not include_captioned:
        done.update(groups.exclude(state__in=_WANTING_A_CAPTION).values_list("set_key", flat=True))
    chosen: dict[str, int] = {}
    left_out: Counter[str] = Counter()
    for group in (groups.filter(split__in=splits) if splits else groups).values_list(
        "pk", "set_key", "size", "ready", "held", named=True
    ):
        if group.set_key in done:
            left_out["already captioned"] += 1
        elif group.set_key in on_offer:
            left_out["in another campaign that is not closed"] += 1
        elif group.set_key in chosen:
            left_out["with the same videos as another group"] += 1
        elif not FEWEST_CLIPS <= group.size <= MOST_CLIPS:
            left_out[f"with fewer than {FEWEST_CLIPS} or more than {MOST_CLIPS} videos"] += 1
        elif group.held:
            left_out["held for reported content"] += 1
        elif not group.ready:
            left_out["with a clip that is missing, blank, repeated or will not play"] += 1
        else:
            chosen[group.set_key] = group.pk
    group_ids = list(chosen.values())
    if limit is not None and len(group_ids) > limit:
        left_out["beyond the limit"] = len(group_ids) - limit
        # Evenly spaced, since neighbours in this order are often of one theme or split.
        group_ids = [group_ids[place * len(group_ids) // limit] for place in range(limit)]
    return Selection(group_ids, dict(left_out))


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
    if not 1 <= reservation_minutes <= 24 * 60:
        raise UserError("A reservation lasts from 1 minute to 24 hours.")
    if limit is not None and limit < 1:
        raise UserError("A campaign needs at least one group.")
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
                code=secrets.token_urlsafe(15),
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


def set_campaign_state(campaign: Campaign, state: Campaign.State) -> None:
    """Workers may still send in the group that they hold. Closing is final."""
    still_running = Campaign.objects.filter(pk=campaign.pk).exclude(state=Campaign.State.CLOSED)
    if not still_running.update(state=state) and state != Campaign.State.CLOSED:
        raise UserError(f"{campaign} is closed. Open a new campaign on the groups that are left.")
    campaign.state = state


def campaign_progress(campaign: Campaign) -> dict[str, Any]:
    tasks = campaign.tasks.aggregate(
        groups=Count("pk"),
        blocked=Count(
            "pk", filter=Q(taken__lt=F("quota")) & (Q(group__ready=False) | Q(group__held=True))
        ),
    )
    submitted = campaign.assignments.filter(state=Assignment.State.SUBMITTED)
    outcomes = dict(submitted.values_list("outcome").annotate(Count("pk")))
    places = sum(campaign.tasks.values_list("quota", flat=True))
    answers = submitted.filter(outcome__in=Assignment.ANSWERS, extra=False).count()
    return {
        "name": campaign.name,
        "state": campaign.state,
        "groups": tasks["groups"],
        "groups_held_back": tasks["blocked"],
        "answers_wanted": places,
        "answers": answers,
        "reserved": campaign.assignments.filter(state=Assignment.State.RESERVED).count(),
        "workers": submitted.values("worker").distinct().count(),
        "outcomes": {name: outcomes.get(name, 0) for name in Assignment.Outcome.values},
    }


def reopen_sent_back() -> None:
    """Give a group one more place for each caption that was sent back, until that is undone."""
    sent_back = Q(caption__review=Caption.Review.SENT_BACK)
    changes = [(Q(reopened=False) & sent_back, 1), (Q(reopened=True) & ~sent_back, -1)]
    for condition, step in changes:
        for pk, task_pk in list(Assignment.objects.filter(condition).values_list("pk", "task")):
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
