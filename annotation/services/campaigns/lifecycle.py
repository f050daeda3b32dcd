"""Offer groups to workers, and follow how far they have come."""

import secrets
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from django.db.models import Aggregate, Count, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from accounts.models import User
from annotation.core.campaign_options import INHERITED, CampaignOptions, with_task_defaults
from annotation.core.estimates import estimate_votes
from annotation.core.instructions import InstructionText
from annotation.core.screens import answers_needed
from annotation.core.tasks import TASKS, task_for
from annotation.models import Assignment, Campaign, Instructions, Task
from annotation.services.campaigns import opening, quotas
from annotation.services.campaigns.opening import Wanted
from annotation.services.campaigns.selection import (
    Selection,
    select_groups,
    select_items,
    select_videos,
)
from annotation.services.verification.ballots import doubted_workers
from annotation.services.verification.decoys import choose_decoys
from annotation.services.verification.questions import Showable, missing_votes, where
from curation.models import Clip, Collection, Group, Member, Pair, Split, Study, Video
from curation.services.collections.setup import locked
from curation.services.rows import refresh_statistics
from curation.services.verification.studies import find_study
from curation.services.videos.records import own_caption_counts
from groupcap_common.errors import Conflict, UserError
from groupcap_common.wording import counted, some_of
from jobs.fence import giving_way

_MANY_TASKS = 500
_MAX_TRIES = 3
# The options by which both groups and videos are selected.
_SELECTING = ("splits", "include_captioned", "limit", "is_pilot", "same_groups")
_NONE_BECAUSE = {
    "group": "it has no such groups yet, so build some first",
    "video": "it has no such videos yet, so import some first",
    "caption": "the study has none",
    "failed": "no group with a failed caption is waiting",
}
# A group that went out of use wants no more answers than it has.
_LAPSED = Sum(F("quota") - F("taken"))


def create_campaign(
    collection: Collection, user: User | None, *, previous: Campaign | None = None, **options: Any
) -> tuple[Campaign, Selection]:
    """Open a campaign on the groups or videos that need a caption, or on a study's captions.

    `options` are the fields of `CampaignOptions`. `previous` is a pilot. It is closed, and the new
    round starts with its latest instructions.
    """
    chosen = CampaignOptions(**with_task_defaults(options))
    for _ in range(_MAX_TRIES):
        with suppress(opening.Outdated), giving_way():
            return _open(collection, user, chosen, previous)
    raise opening.Outdated


def _open(
    collection: Collection, user: User | None, options: CampaignOptions, previous: Campaign | None
) -> tuple[Campaign, Selection]:
    """Plan without a lock, then open the campaign unless another has opened meanwhile."""
    began, others = timezone.now(), collection.campaigns.count()
    selection, wanted = _plan(collection, options, previous)
    campaign = Campaign(
        collection=collection,
        name=options.name.strip(),
        code=_new_code(),
        created_by=user,
        is_pilot=options.is_pilot,
        previous=previous,
        **{_attribute(name): getattr(options, name) for name in INHERITED},
    )
    campaign.contrastive, campaign.splits = selection.contrastive, list(options.splits)
    if not wanted:
        unit = campaign.crowd_task.unit
        why = selection.explain() or _NONE_BECAUSE["failed" if campaign.only_failed else unit]
        raise UserError(f"No {unit} of {collection} can be offered: {why}.")
    if collection.campaigns.filter(name=campaign.name).exists():
        raise UserError(f"{collection} already has a campaign called {campaign.name}.")
    stem = "pilot" if campaign.is_pilot else "verification" if campaign.study else "round"
    campaign.name = campaign.name or _unused_name(collection, stem)
    if previous and (later := collection.campaigns.filter(previous=previous).first()):
        raise Conflict(f"{later} has already followed {previous}. Carry on from there.")
    if campaign.study:
        campaign.answers_per_group = campaign.study.votes_per_pair
        decoys = choose_decoys(campaign.study, wanted)
        wanted = {pk: one._replace(decoys=decoys[pk]) for pk, one in wanted.items()}
    draft = opening.write_draft(campaign, wanted)
    try:
        with locked(collection):
            if collection.campaigns.count() != others:
                raise opening.Outdated
            handed_out = set() if options.same_groups else _drop_handed_out(draft, previous, began)
            if wanted.keys() <= handed_out:
                raise opening.Outdated
            if previous:
                set_campaign_state(previous, Campaign.State.CLOSED)
            opening.reveal(draft, campaign)
            _start_instructions(campaign)
    except UserError:
        opening.abandon(draft)
        raise
    if handed_out:
        selection.ids[:] = [pk for pk in selection.ids if pk not in handed_out]
    if len(wanted) >= _MANY_TASKS:
        # Workers come at once, and with stale statistics each turn would sort all the tasks.
        refresh_statistics(Task, Group, Member, Video, Clip)
    return campaign, selection


def _drop_handed_out(draft: Campaign, pilot: Campaign | None, since: datetime) -> set[int]:
    """Leave out what the pilot has given to workers since the plan was made, and return it."""
    # A verification counts the study's votes, whichever campaign they come from.
    if pilot is None or pilot.crowd_task.asks_for_votes:
        return set()
    unit = pilot.crowd_task.unit
    shown = pilot.assignments.exclude(task=None).values_list(f"task__{unit}", flat=True)
    late = shown.filter(state=Assignment.State.SUBMITTED, submitted_at__gte=since)
    ids = {
        *late.filter(outcome__in=Assignment.ANSWERS),
        *shown.filter(state=Assignment.State.RESERVED),
    }
    draft.tasks.filter(**{f"{unit}__in": ids}).delete()
    return ids


def _start_instructions(campaign: Campaign) -> None:
    previous = campaign.previous
    default = campaign.crowd_task.instructions
    campaign.instructions.create(
        version=previous.instructions.latest("version").version if previous else 1,
        content=asdict(current_instructions(previous) if previous else default),
        author=campaign.created_by,
        note=f"From {previous}" if previous else "The default",
    )


def preview_campaign(
    collection: Collection, *, previous: Campaign | None = None, **options: Any
) -> tuple[Selection, dict[int, int]]:
    """What `create_campaign` would offer, and how many answers it would ask for each."""
    selection, wanted = _plan(collection, CampaignOptions(**with_task_defaults(options)), previous)
    return selection, {pk: one.quota for pk, one in wanted.items()}


def _plan(
    collection: Collection, options: CampaignOptions, previous: Campaign | None
) -> tuple[Selection, dict[int, Wanted]]:
    if previous:
        if previous.collection_id != collection.pk or not previous.is_pilot:
            raise UserError("A round can follow only a pilot of the same collection.")
        same_kind = options.contrastive in (None, previous.contrastive)
        if options.subject != previous.subject or not same_kind:
            raise UserError(f"A round that follows {previous} keeps its task.")
        options = replace(options, contrastive=previous.contrastive)
    if options.study is not None:
        return _plan_study(find_study(collection, options.study), options, previous)
    task = task_for(options.subject, bool(options.contrastive))
    shared = {name: getattr(options, name) for name in _SELECTING} | {"previous": previous}
    plan = _plan_groups if task.shows_group else _plan_videos
    return plan(collection, options, shared)


def _plan_study(
    study: Study, options: CampaignOptions, previous: Campaign | None
) -> tuple[Selection, dict[int, Wanted]]:
    missing = missing_votes(study)
    selection = select_items(
        study, missing, limit=options.limit, is_pilot=options.is_pilot, previous=previous
    )
    offered = {pk: missing[pk] for pk in selection.item_ids}
    selection.estimate = estimate_votes(offered.values(), options.check_every)
    return selection, {
        pk: Wanted(study.votes_per_pair, answers_needed(votes)) for pk, votes in offered.items()
    }


def _plan_videos(
    collection: Collection, options: CampaignOptions, shared: dict[str, Any]
) -> tuple[Selection, dict[int, Wanted]]:
    wanted = options.answers_per_group
    selection = select_videos(collection, captions_wanted=wanted, **shared)
    tops_up = not (options.include_captioned or options.same_groups)
    has = own_caption_counts(collection) if tops_up else Counter()
    missing = {pk: max(1, wanted - has.get(pk, 0)) for pk in selection.video_ids}
    return selection, {pk: Wanted(count, count) for pk, count in missing.items()}


def _plan_groups(
    collection: Collection, options: CampaignOptions, shared: dict[str, Any]
) -> tuple[Selection, dict[int, Wanted]]:
    usual = options.answers_per_group
    for_test = options.test_answers_per_group or usual
    by_split = dict.fromkeys(Split.values, usual) | {Split.TEST.value: for_test}
    takes_either = any(one.contrastive for one in TASKS.values() if one.subject == options.subject)
    selection = select_groups(
        collection,
        only_failed=options.only_failed,
        kept_wanted=by_split if options.until_kept else None,
        contrastive=options.contrastive if takes_either else False,
        alike_first=options.alike_first,
        min_likeness=options.min_likeness,
        **shared,
    )
    tests = set(collection.groups.filter(split=Split.TEST).values_list("pk", flat=True))
    has: Counter[int] = Counter()
    if options.until_kept:
        has = quotas.usable_caption_counts(group__collection=collection)
    targets = ((pk, for_test if pk in tests else usual) for pk in selection.group_ids)
    return selection, {pk: Wanted(n, max(0, n - has.get(pk, 0))) for pk, n in targets}


def inherited_settings(previous: Campaign) -> dict[str, Any]:
    """Arguments of `create_campaign` for the round after this one."""
    names = [name for name in INHERITED if name not in previous.crowd_task.unsupported_options]
    return {"previous": previous, **{name: getattr(previous, _attribute(name)) for name in names}}


def _attribute(option: str) -> str:
    """The attribute in which a campaign holds an option's value."""
    return "study_id" if option == "study" else option


def _unused_name(collection: Collection, stem: str) -> str:
    taken = set(collection.campaigns.values_list("name", flat=True))
    names = (f"{stem}-{number}" for number in range(len(taken) + 1, 2 * len(taken) + 2))
    return next(name for name in names if name not in taken)


def find_campaign(collection: Collection, name: str = "") -> Campaign:
    """The named campaign or, with no name, the only one, or the only one that is not closed."""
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
    ask = "Name one" if name else "Name one with --campaign"
    raise UserError(f"{collection} has {counted(len(campaigns), 'campaign')}. {ask}: {names}.")


def set_campaign_state(campaign: Campaign, state: str) -> None:
    """Pause, resume or close a campaign. Workers may still send in the group that they hold."""
    if state not in Campaign.State.values:
        raise UserError("A campaign is open, paused or closed. Choose one of those.")
    still_running = Campaign.objects.filter(pk=campaign.pk).exclude(state=Campaign.State.CLOSED)
    if not still_running.update(state=state) and state != Campaign.State.CLOSED:
        raise UserError(f"{campaign} is closed. Open a new campaign on the groups that are left.")
    campaign.state = state


def replace_invitation(campaign: Campaign) -> None:
    """Make a new invitation link. Those who have joined keep their own addresses."""
    campaign.code = _new_code()
    campaign.save(update_fields=["code"])


def _new_code() -> str:
    return secrets.token_urlsafe(15)


def current_instructions(campaign: Campaign) -> InstructionText:
    return InstructionText.from_json(campaign.instructions.latest("version").content)


def campaigns_of(collection: Collection) -> QuerySet[Campaign]:
    """The campaigns, newest first, each with `groups`, `answers_wanted` and `answers`."""

    def total(rows: QuerySet[Any], aggregate: Aggregate) -> Coalesce:
        own = rows.filter(campaign=OuterRef("pk")).values("campaign")
        return Coalesce(Subquery(own.annotate(total=aggregate).values("total")), 0)

    answers = Assignment.objects.filter(outcome__in=Assignment.ANSWERS, extra=False).exclude(
        task=None
    )
    return collection.campaigns.order_by("-pk").annotate(
        groups=total(Task.objects.all(), Count("pk")),
        answers_wanted=total(Task.objects.all(), Sum("quota"))
        - total(_of_retired_groups(collection), _LAPSED),
        answers=total(answers, Count("pk")),
    )


def _of_retired_groups(collection: Collection) -> QuerySet[Task]:
    return Task.objects.filter(group__in=collection.groups.filter(current=False))


def submitted_to(campaign: Campaign) -> QuerySet[Assignment]:
    """Answers and reports, with those of checks and practice, the newest first."""
    submitted = campaign.assignments.filter(state=Assignment.State.SUBMITTED)
    return submitted.order_by("-submitted_at", "-pk")


def _held_back(campaign: Campaign) -> int:
    """How many groups want an answer that cannot be asked for, or captions a vote."""
    if study := campaign.study:
        pairs = Pair.objects.filter(item__tasks__campaign=campaign)
        unfit_pairs = pairs.exclude(where(Showable(study).pair_sql))
        votes = Count("votes", filter=Q(votes__counted=True))
        short = unfit_pairs.annotate(count=votes).filter(count__lt=study.votes_per_pair)
        return len({item for item, _ in short.values_list("item", "pk")})
    groups = Group.objects.filter(collection=campaign.collection_id, current=True)
    unfit = groups.filter(Q(ready=False) | Q(held=True))
    return campaign.tasks.filter(taken__lt=F("quota"), group__in=unfit).count()


def campaign_progress(campaign: Campaign) -> dict[str, Any]:
    tasks = campaign.tasks.aggregate(groups=Count("*"), places=Sum("quota", default=0))
    retired = _of_retired_groups(campaign.collection).filter(campaign=campaign)
    lapsed = retired.aggregate(groups=Count("*"), places=Coalesce(_LAPSED, 0))
    outcomes = dict.fromkeys(Assignment.Outcome.values, 0)
    answers, workers = 0, set()
    real = campaign.assignments.exclude(outcome="").exclude(task=None)
    sent = real.values_list("outcome", "extra", "worker")
    for outcome, extra, worker, count in sent.annotate(Count("pk")):
        outcomes[outcome] += count
        answers += count if outcome in Assignment.ANSWERS and not extra else 0
        workers.add(worker)
    return {
        "name": campaign.name,
        "state": campaign.state,
        "groups": tasks["groups"],
        "groups_held_back": _held_back(campaign),
        "groups_withdrawn": lapsed["groups"],
        **quotas.target_progress(campaign),
        "answers_wanted": tasks["places"] - lapsed["places"],
        "answers": answers,
        "reserved": campaign.assignments.filter(state=Assignment.State.RESERVED).count(),
        "workers": len(workers),
        "outcomes": outcomes,
        "doubted_workers": doubted_workers(campaign),
    }


def reopen_sent_back() -> None:
    """Have running campaigns ask again for what was sent back or, where they count those, not kept.

    A place goes again if its cause is undone. What a closed campaign held, the next one offers.
    """
    for campaign in Campaign.objects.exclude(state=Campaign.State.CLOSED):
        quotas.recount_campaign(campaign)


def instructions_shown(collection: Collection) -> list[str]:
    """The distinct instructions under which the collection's captions were written."""
    answers = Assignment.objects.filter(campaign__collection=collection).exclude(caption=None)
    versions = Instructions.objects.filter(pk__in=answers.values("instructions")).order_by("pk")
    return list(dict.fromkeys(InstructionText.from_json(v.content).as_text() for v in versions))
