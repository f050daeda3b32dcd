"""Which groups, videos or captions a new campaign would offer, and why not the others."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from annotation.core.campaign_options import PILOT_SIZE
from annotation.core.estimates import Estimate
from annotation.models import Assignment, Campaign, Task
from annotation.services.campaigns.quotas import (
    SENT_BACK,
    WITHDRAWN,
    given_up_sets,
    usable_caption_counts,
)
from annotation.services.quality.likeness import check_threshold, group_likeness
from curation.models import Caption, Collection, Decision, Group, Member, Split, Study
from curation.services.groups.derived import held_video_ids
from curation.services.groups.grouping import current_groups
from curation.services.videos.records import listed_videos, own_caption_counts
from groupcap_common.errors import UserError

MIN_CLIPS, MAX_CLIPS = 2, 6
_FAILED = (Group.State.DROPPED, Group.State.REJECTED)
_NO_CAPTION = (Group.State.UNCAPTIONED, Group.State.WITHDRAWN)
_ELSEWHERE = "in another campaign that is not closed"
_OTHER_KIND = {
    False: "with references, which need a contrastive campaign",
    True: "with no references",
}
_EARLIER = "answered in an earlier round"
_GIVEN_UP = "in which two workers found nothing in common"
_ENOUGH = "with enough kept captions"


@dataclass
class Selection:
    group_ids: list[int]
    # Why the others are not offered, and how many for each reason.
    left_out: dict[str, int]
    # For the task of describing one video, in place of groups.
    video_ids: list[int] = field(default_factory=list)
    # Whether the groups have references.
    contrastive: bool = False
    # For a verification: the study's captions, and what their votes would cost.
    item_ids: list[int] = field(default_factory=list)
    estimate: Estimate | None = None
    # How many of those are withheld test captions, which workers would read.
    withheld: int = 0

    @property
    def ids(self) -> list[int]:
        return self.group_ids or self.video_ids or self.item_ids

    def explain(self) -> str:
        return "; ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())


def _running_tasks(collection: Collection, ending: Campaign | None = None) -> QuerySet[Task]:
    running = collection.campaigns.exclude(state=Campaign.State.CLOSED)
    return Task.objects.filter(campaign__in=running.exclude(pk=ending.pk) if ending else running)


def sent_back_and_waiting(collection: Collection) -> QuerySet[Group]:
    """Groups with an answer that was sent back, no other since, and no campaign to get one."""
    running = collection.campaigns.exclude(state=Campaign.State.CLOSED)

    def answered_since(group: str, moment: str) -> Exists:
        settles = Q(outcome=Assignment.Outcome.CAPTION) | Q(
            outcome=Assignment.Outcome.NOTHING_IN_COMMON,
            task__group__set_key__in=given_up_sets(collection),
        )
        later = Assignment.objects.filter(
            settles, task__group=OuterRef(group), submitted_at__gt=OuterRef(moment)
        )
        return Exists(later.filter(~WITHDRAWN, sent_back_at=None))

    # A running campaign replaces its own answers.
    by_reviewers = collection.decisions.filter(
        ~answered_since("group", "created_at"),
        action=Decision.Action.SEND_BACK,
        undone=False,
        caption__review=Caption.Review.SENT_BACK,
    ).exclude(caption__assignment__campaign__in=running)
    by_blocks = Assignment.objects.filter(
        SENT_BACK,
        ~answered_since("task__group", "submitted_at"),
        sent_back_at__isnull=False,
        campaign__in=collection.campaigns.filter(state=Campaign.State.CLOSED),
    )
    sent_back = Q(pk__in=by_reviewers.values("group")) | Q(pk__in=by_blocks.values("task__group"))
    return Group.objects.filter(~_being_asked(collection), sent_back)


def _being_asked(collection: Collection, ending: Campaign | None = None) -> Exists:
    reserved = Assignment.objects.filter(state=Assignment.State.RESERVED, task=OuterRef("pk"))
    unanswered = Q(taken__lt=F("quota")) | Exists(reserved)
    return Exists(_running_tasks(collection, ending).filter(unanswered, group=OuterRef("pk")))


def failed_and_waiting(collection: Collection, ending: Campaign | None = None) -> QuerySet[Group]:
    """Groups whose every caption was dropped or rejected, and for which nobody is being asked."""
    failed = current_groups(collection).filter(state__in=_FAILED, known_answer=None)
    waiting = failed.filter(~_being_asked(collection, ending))
    return waiting.exclude(set_key__in=given_up_sets(collection))


def select_groups(
    collection: Collection,
    *,
    splits: Sequence[str] = (),
    include_captioned: bool = False,
    only_failed: bool = False,
    kept_wanted: Mapping[str, int] | None = None,
    contrastive: bool | None = None,
    limit: int | None = None,
    is_pilot: bool = False,
    alike_first: bool = False,
    min_likeness: float | None = None,
    previous: Campaign | None = None,
    same_groups: bool = False,
) -> Selection:
    """Choose groups. No set of videos is offered twice, unless a reviewer or an option asks.

    `previous` is the round that this one ends and follows. `same_groups` offers its groups again.
    `contrastive` picks the groups with references, or those without. By default it is those
    without, unless only the others can be offered. `kept_wanted` is a number for each split, and
    picks the groups that have fewer kept captions, whether or not they have been answered.
    """
    _check(splits, limit, previous, same_groups)
    check_threshold(min_likeness)
    groups = current_groups(collection).order_by("pk")
    groups = groups.filter(split__in=splits) if splits else groups
    if previous and same_groups:
        groups = groups.filter(pk__in=previous.tasks.values("group"))
        running = _running_tasks(collection, previous).values_list("group__set_key", flat=True)
        taken = dict.fromkeys(running, _ELSEWHERE)
    elif only_failed:
        groups = groups.filter(pk__in=failed_and_waiting(collection, previous).values("pk"))
        others = current_groups(collection).exclude(state__in=[*_FAILED, *_NO_CAPTION])
        taken = dict.fromkeys(others.values_list("set_key", flat=True), "already captioned")
    else:
        taken = _sets_taken(collection, include_captioned, previous, is_pilot, bool(kept_wanted))
    if kept_wanted:
        has = usable_caption_counts(group__collection=collection)
        rows = current_groups(collection).values_list("pk", "set_key", "split")
        taken |= {key: _ENOUGH for pk, key, split in rows if has[pk] >= kept_wanted[split]}
    group_ids, left_out = _fit_groups(collection, groups, taken, bool(contrastive))
    if contrastive is None and not group_ids and _OTHER_KIND[False] in left_out:
        others_ids, others_left_out = _fit_groups(collection, groups, taken, True)
        if others_ids or _OTHER_KIND[True] not in others_left_out:
            contrastive, group_ids, left_out = True, others_ids, others_left_out

    # A pilot that took the most alike would promise more than the rest can keep.
    alike_first = alike_first and not is_pilot
    likeness = group_likeness(collection) if alike_first or min_likeness is not None else {}
    if min_likeness is not None:
        alike = [pk for pk in group_ids if likeness.get(pk, 1) >= min_likeness]
        left_out[f"with a likeness below {min_likeness:g}"] = len(group_ids) - len(alike)
        group_ids = alike
    if alike_first:
        offered = sorted(group_ids, key=lambda pk: -likeness.get(pk, -2))[:limit]
    else:
        offered = _sample(group_ids, limit, is_pilot, same_groups)
    left_out["beyond the limit"] = len(group_ids) - len(offered)
    return Selection(offered, dict(+left_out), contrastive=bool(contrastive))


def select_videos(
    collection: Collection,
    *,
    captions_wanted: int = 1,
    splits: Sequence[str] = (),
    include_captioned: bool = False,
    limit: int | None = None,
    is_pilot: bool = False,
    previous: Campaign | None = None,
    same_groups: bool = False,
) -> Selection:
    """The playable videos with fewer captions of their own than are wanted."""
    _check(splits, limit, previous, same_groups)
    videos = listed_videos(collection).order_by("pk")
    videos = videos.filter(split__in=splits) if splits else videos
    running = _running_tasks(collection, previous).values_list("video", flat=True)
    taken: dict[Any, str] = dict.fromkeys(running, _ELSEWHERE)
    if previous and same_groups:
        videos, include_captioned = videos.filter(pk__in=previous.tasks.values("video")), True
    elif include_captioned:
        taken |= dict.fromkeys(
            _answered_earlier(previous).values_list("video", flat=True), _EARLIER
        )
    held = held_video_ids(collection)
    video_ids = []
    left_out: Counter[str] = Counter()
    counts = own_caption_counts(collection)
    for pk, blank, copy_of in videos.values_list("pk", "clip__blank", "copy_of"):
        if counts[pk] >= captions_wanted and not include_captioned:
            left_out["with enough captions of their own"] += 1
        elif pk in taken:
            left_out[taken[pk]] += 1
        elif pk in held:
            left_out["held for reported content"] += 1
        elif blank is not False or copy_of:
            left_out["with a clip that is missing, blank or a copy"] += 1
        else:
            video_ids.append(pk)
    offered = _sample(video_ids, limit, is_pilot, same_groups)
    left_out["beyond the limit"] = len(video_ids) - len(offered)
    return Selection([], dict(+left_out), offered)


def select_items(
    study: Study,
    missing: Mapping[int, Sequence[int]],
    *,
    limit: int | None = None,
    is_pilot: bool = False,
    previous: Campaign | None = None,
) -> Selection:
    """The study's captions that lack votes, which `missing` gives for those that can be shown."""
    running = set(_running_tasks(study.collection, previous).values_list("item", flat=True))
    item_ids = []
    left_out: Counter[str] = Counter()
    for pk in study.items.values_list("pk", flat=True):
        if pk not in missing:
            left_out["edited, withdrawn or reported since, or with no clip that plays"] += 1
        elif not missing[pk]:
            left_out["with all their votes"] += 1
        elif pk in running:
            left_out[_ELSEWHERE] += 1
        else:
            item_ids.append(pk)
    # The study's own order may follow scores or runs. In this one, any part is a fair sample.
    random.Random(study.pk).shuffle(item_ids)
    offered = item_ids[: limit or (PILOT_SIZE if is_pilot else None)]
    left_out["beyond the limit"] = len(item_ids) - len(offered)
    tests = study.items.filter(split=Split.TEST, study__collection__withhold_test=True)
    withheld = len(set(offered).intersection(tests.values_list("pk", flat=True)))
    return Selection([], dict(+left_out), item_ids=offered, withheld=withheld)


def _check(
    splits: Sequence[str], limit: int | None, previous: Campaign | None, same_groups: bool
) -> None:
    if not set(splits) <= set(Split.values):
        raise UserError(f"Choose the splits from {', '.join(Split.values)}.")
    if limit is not None and limit < 1:
        raise UserError("A campaign needs at least one group.")
    if same_groups and previous is None:
        raise UserError("To offer the same groups again, name the round that had them.")


def _sample(ids: list[int], limit: int | None, is_pilot: bool, is_repeat: bool) -> list[int]:
    if is_pilot:
        # In random order too, so that a half-finished pilot is fair. The seed keeps a preview true.
        wanted = limit or (len(ids) if is_repeat else PILOT_SIZE)
        return random.Random(0).sample(ids, min(wanted, len(ids)))
    if limit is None or limit >= len(ids):
        return ids
    # Evenly spaced, since neighbours in this order are often of one theme or split.
    return [ids[place * len(ids) // limit] for place in range(limit)]


def reference_counts(groups: QuerySet[Group]) -> dict[int, int]:
    """The number of references, for each group that has any."""
    references = Member.objects.filter(group__in=groups, role=Member.Role.REFERENCE)
    return dict(references.order_by().values_list("group").annotate(Count("pk")))


def _fit_groups(
    collection: Collection, groups: QuerySet[Group], taken: dict[str, str], contrastive: bool
) -> tuple[list[int], Counter[str]]:
    sent_back = set(sent_back_and_waiting(collection).values_list("pk", flat=True))
    known = set(collection.known_answers.values_list("group__set_key", flat=True))
    references = reference_counts(groups)
    chosen: dict[str, int] = {}
    left_out: Counter[str] = Counter()
    for pk, set_key, size, ready, held in groups.values_list(
        "pk", "set_key", "size", "ready", "held"
    ):
        if (pk in references) != contrastive:
            left_out[_OTHER_KIND[contrastive]] += 1
        elif set_key in known:
            left_out["kept for practice or checks"] += 1
        elif set_key in taken and (pk not in sent_back or taken[set_key] == _ENOUGH):
            left_out[taken[set_key]] += 1
        elif set_key in chosen:
            left_out["with the same videos as another group"] += 1
        elif not MIN_CLIPS <= size <= MAX_CLIPS:
            left_out[f"with fewer than {MIN_CLIPS} or more than {MAX_CLIPS} videos"] += 1
        elif references.get(pk, 0) > MAX_CLIPS:
            left_out[f"with more than {MAX_CLIPS} references"] += 1
        elif held:
            left_out["held for reported content"] += 1
        elif not ready:
            left_out["with a clip that is missing, blank, repeated or will not play"] += 1
        else:
            chosen[set_key] = pk
    return list(chosen.values()), left_out


def _answered_earlier(previous: Campaign | None) -> QuerySet[Task]:
    rounds = []
    while previous:
        rounds.append(previous)
        previous = previous.previous
    return Task.objects.filter(campaign__in=rounds, taken__gt=0)


def _sets_taken(
    collection: Collection,
    include_captioned: bool,
    previous: Campaign | None,
    is_pilot: bool,
    until_kept: bool,
) -> dict[str, str]:
    """The sets of videos that are answered or on offer, each with the reason. The last wins."""
    running = _running_tasks(collection, previous).values_list("group__set_key", flat=True)
    given_up = set(given_up_sets(collection))
    earlier = _answered_earlier(previous)
    if not is_pilot:
        # Another pilot wants fresh groups, but the full round finishes what the pilots began.
        settled = Q(assignments__state=Assignment.State.RESERVED)
        if not until_kept:
            settled |= Q(assignments__outcome=Assignment.Outcome.CAPTION)
            settled |= Q(group__set_key__in=given_up_sets(collection))
        earlier = earlier.filter(settled)
    taken = dict.fromkeys(running, _ELSEWHERE)
    taken |= dict.fromkeys(earlier.values_list("group__set_key", flat=True), _EARLIER)
    if include_captioned:
        return taken
    groups = current_groups(collection).values_list("set_key", flat=True)
    captioned = groups.exclude(state__in=_NO_CAPTION)
    if until_kept:
        given_up -= set(captioned.exclude(state__in=[*_FAILED, Group.State.SENT_BACK]))
    taken |= dict.fromkeys(given_up, _GIVEN_UP)
    return taken if until_kept else taken | dict.fromkeys(captioned, "already captioned")
