"""Which groups a new campaign would offer, and why it would leave out the others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from annotation.models import Assignment, Campaign, Task
from curation.models import Caption, Collection, Decision, Group, Split
from curation.services.groups import current_groups
from jobs.errors import UserError

__all__ = ["FEWEST_CLIPS", "MOST_CLIPS", "Selection", "select_groups", "sent_back_and_waiting"]

FEWEST_CLIPS, MOST_CLIPS = 2, 6


@dataclass
class Selection:
    group_ids: list[int]
    # Why the other groups are not offered, and how many for each reason.
    left_out: dict[str, int]

    def explain(self) -> str:
        return "; ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())


def _running_tasks(collection: Collection) -> QuerySet[Task]:
    running = collection.campaigns.exclude(state=Campaign.State.CLOSED)
    return Task.objects.filter(campaign__in=running)


def sent_back_and_waiting(collection: Collection) -> QuerySet[Group]:
    """Groups with a caption that was sent back, no answer since, and no campaign to get one."""
    answers_since = Assignment.objects.filter(
        task__group=OuterRef("group"),
        outcome__in=Assignment.ANSWERS,
        submitted_at__gt=OuterRef("created_at"),
    )
    unanswered = collection.decisions.filter(
        ~Exists(answers_since),
        action=Decision.Action.SEND_BACK,
        undone=False,
        caption__review=Caption.Review.SENT_BACK,
    )
    being_asked = _running_tasks(collection).filter(
        Q(taken__lt=F("quota"))
        | Q(assignments__state=Assignment.State.RESERVED)
        # `reopen_sent_back` is about to add a place for it.
        | Q(assignments__caption__review=Caption.Review.SENT_BACK, assignments__reopened=False),
        group=OuterRef("pk"),
    )
    return Group.objects.filter(~Exists(being_asked), pk__in=unanswered.values("group"))


def select_groups(
    collection: Collection,
    *,
    splits: Sequence[str] = (),
    include_captioned: bool = False,
    limit: int | None = None,
) -> Selection:
    """No set of videos is paid for twice, unless a reviewer or `include_captioned` asks for it."""
    if not set(splits) <= set(Split.values):
        raise UserError(f"Choose the splits from {', '.join(Split.values)}.")
    if limit is not None and limit < 1:
        raise UserError("A campaign needs at least one group.")
    groups = current_groups(collection).order_by("pk")
    sent_back = set(sent_back_and_waiting(collection).values_list("pk", flat=True))
    taken = _sets_taken(collection, include_captioned)
    chosen: dict[str, int] = {}
    left_out: Counter[str] = Counter()
    for pk, set_key, size, ready, held in (
        groups.filter(split__in=splits) if splits else groups
    ).values_list("pk", "set_key", "size", "ready", "held"):
        if set_key in taken and pk not in sent_back:
            left_out[taken[set_key]] += 1
        elif set_key in chosen:
            left_out["with the same videos as another group"] += 1
        elif not FEWEST_CLIPS <= size <= MOST_CLIPS:
            left_out[f"with fewer than {FEWEST_CLIPS} or more than {MOST_CLIPS} videos"] += 1
        elif held:
            left_out["held for reported content"] += 1
        elif not ready:
            left_out["with a clip that is missing, blank, repeated or will not play"] += 1
        else:
            chosen[set_key] = pk
    group_ids = list(chosen.values())
    if limit is not None and len(group_ids) > limit:
        left_out["beyond the limit"] = len(group_ids) - limit
        # Evenly spaced, since neighbours in this order are often of one theme or split.
        group_ids = [group_ids[place * len(group_ids) // limit] for place in range(limit)]
    return Selection(group_ids, dict(left_out))


def _sets_taken(collection: Collection, include_captioned: bool) -> dict[str, str]:
    """The sets of videos that are answered or on offer, each with the reason. The last wins."""
    running = _running_tasks(collection).values_list("group__set_key", flat=True)
    taken = dict.fromkeys(running, "in another campaign that is not closed")
    if not include_captioned:
        hopeless = Assignment.objects.filter(
            campaign__collection=collection, outcome=Assignment.Outcome.NOTHING_IN_COMMON
        ).values_list("task__group__set_key", flat=True)
        taken |= dict.fromkeys(hopeless, "in which a worker found nothing in common")
        captioned = current_groups(collection).exclude(state=Group.State.UNCAPTIONED)
        taken |= dict.fromkeys(captioned.values_list("set_key", flat=True), "already captioned")
    return taken
