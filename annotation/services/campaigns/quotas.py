"""How many answers each task wants, given what has become of those that it has."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Count, F, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce, Greatest

from annotation.core.screens import answers_needed
from annotation.models import Assignment, Campaign, Task
from annotation.services.verification.questions import missing_votes
from curation.models import Caption, Collection, Group
from curation.services.rows import among
from groupcap_common.batches import chunks
from jobs.fence import giving_way, writing

WORKERS_TO_GIVE_UP = 2
# By default a group is asked at most this many times for each kept caption that is wanted.
_MAX_ANSWERS_PER_KEPT = 3
_TASKS_PER_WRITE = 200
_COUNTED_FIELDS = ("campaign", "group", "item", "target", "quota", "taken")
_NOTHING = Assignment.Outcome.NOTHING_IN_COMMON
_PENDING = Q(review=Caption.Review.PENDING)
# Captions that are kept or await the filter. A model's draft stands in for no person's.
_USABLE = Q(withdrawn=False) & (
    Q(review=Caption.Review.ACCEPTED)
    | (_PENDING & Q(captioner="") & ~Q(verdict=Caption.Verdict.DROPPED))
)
_BEING_SCORED = _PENDING & Q(verdict=Caption.Verdict.UNSCORED) & ~Q(writer="")
# Answers of a visit that was returned. They have given up their places.
WITHDRAWN = Q(paid__visit__withdrawn=True)
# Answers that no longer count. A reviewer's word on a caption stands above a block of its writer.
SENT_BACK = Q(caption__review=Caption.Review.SENT_BACK) | (
    Q(sent_back_at__isnull=False) & (Q(caption=None) | Q(caption__review=Caption.Review.REJECTED))
)


def nothing_in_common_of(group: Group) -> QuerySet[Assignment]:
    """The "nothing in common" answers to any group with these videos, even if sent back."""
    answers = Assignment.objects.filter(campaign__collection=group.collection_id, outcome=_NOTHING)
    return answers.filter(~WITHDRAWN, task__group__set_key=group.set_key).order_by("submitted_at")


def _nothing_in_common() -> QuerySet[Assignment]:
    """The "nothing in common" answers to real work that were not sent back or withdrawn."""
    answers = Assignment.objects.filter(outcome=_NOTHING, task__isnull=False, sent_back_at=None)
    return answers.exclude(WITHDRAWN)


def given_up_sets(collection: Collection) -> QuerySet[Assignment, Any]:
    """The `set_key` of each set of videos in which enough workers found nothing in common."""
    answers = _nothing_in_common().filter(campaign__in=collection.campaigns.all())
    by_set = answers.values("task__group__set_key").annotate(said=Count("worker", distinct=True))
    return by_set.filter(said__gte=WORKERS_TO_GIVE_UP).values_list(
        "task__group__set_key", flat=True
    )


def usable_caption_counts(**where: Any) -> Counter[int]:
    """By group, the captions that are kept or await the filter."""
    usable = Caption.objects.filter(_USABLE, **where).order_by()
    return Counter(dict(usable.values_list("group").annotate(Count("pk"))))


def max_answers(campaign: Campaign, target: int) -> int:
    """The number of answers at which a campaign that counts kept captions leaves a group."""
    return campaign.max_answers_per_group or _MAX_ANSWERS_PER_KEPT * target


@dataclass
class _Tally:
    task: Task
    # The group's, from any campaign.
    usable_captions: int
    said_nothing: int
    # The rest are the task's own answers.
    filled: int = 0
    to_replace: int = 0
    captions: int = 0
    nothing: int = 0

    @property
    def is_given_up(self) -> bool:
        agreed = self.nothing > 0 and self.said_nothing >= WORKERS_TO_GIVE_UP
        return agreed and not self.usable_captions

    @property
    def missing_captions(self) -> int:
        return 0 if self.is_given_up else max(0, self.task.target - self.usable_captions)

    def answers_left(self, campaign: Campaign) -> int:
        return max_answers(campaign, self.task.target) + self.to_replace - self.filled

    def quota(self, campaign: Campaign) -> int:
        if campaign.until_kept:
            wanted = self.filled + min(self.missing_captions, self.answers_left(campaign))
        else:
            wanted = self.task.target + self.to_replace
        if self.nothing and not self.captions and self.said_nothing < WORKERS_TO_GIVE_UP:
            is_settled = campaign.until_kept and not self.missing_captions
            wanted = max(wanted, self.filled + (not is_settled))
        # A place that has been taken is not taken away.
        return max(wanted, self.task.taken)


def _tallies(found: list[Task]) -> list[_Tally]:
    groups = among(task.group_id for task in found if task.group_id)
    usable = usable_caption_counts(group__in=groups)
    of_groups = _nothing_in_common().filter(task__group__in=groups)
    said_nothing = Counter(of_groups.values_list("task__group", flat=True))
    tallies = {
        task.pk: _Tally(task, usable[task.group_id or 0], said_nothing[task.group_id or 0])
        for task in found
    }
    answers = Assignment.objects.filter(task__in=among(tallies), outcome__in=Assignment.ANSWERS)
    is_sent_back = Case(When(SENT_BACK, then=True), default=False)
    for task, outcome, extra, with_writer, sent_back in answers.exclude(WITHDRAWN).values_list(
        "task", "outcome", "extra", "sent_back_at", is_sent_back
    ):
        tally = tallies[task]
        tally.filled += not extra
        if sent_back:
            # A blocked worker's late answer took nobody's place.
            tally.to_replace += not (extra and with_writer)
        elif outcome == _NOTHING:
            tally.nothing += 1
        else:
            tally.captions += 1
    return list(tallies.values())


def _quotas(campaign: Campaign, tasks: list[Task]) -> list[tuple[Task, int]]:
    if not campaign.crowd_task.asks_for_votes:
        return [(tally.task, tally.quota(campaign)) for tally in _tallies(tasks)]
    answers = Assignment.objects.filter(task__in=among(task.pk for task in tasks))
    return _vote_quotas(campaign, tasks, answers, [task.item_id for task in tasks if task.item_id])


def _vote_quotas(
    campaign: Campaign, tasks: list[Task], answers: QuerySet[Assignment], items: list[int] | None
) -> list[tuple[Task, int]]:
    """The places that are filled, and those that the votes still lacking need."""
    # Answers are read before votes, so one that comes between the two opens no place.
    filling = answers.filter(outcome__in=Assignment.ANSWERS, extra=False)
    filled = Counter(filling.values_list("task", flat=True))
    missing = missing_votes(campaign.study, items) if campaign.study else {}
    needed = Counter({item: answers_needed(votes) for item, votes in missing.items()})
    return [(task, max(task.taken, filled[task.pk] + needed[task.item_id or 0])) for task in tasks]


def recount(task_ids: Iterable[int]) -> None:
    """Set these tasks' quotas, unless their campaign is closed."""
    for some in chunks(sorted(set(task_ids)), _TASKS_PER_WRITE):
        with writing():
            tasks = Task.objects.select_for_update(no_key=True).filter(pk__in=among(some))
            by_campaign = defaultdict(list)
            for task in tasks.order_by("pk").only(*_COUNTED_FIELDS):
                by_campaign[task.campaign_id].append(task)
            running = Campaign.objects.exclude(state=Campaign.State.CLOSED)
            by_quota = defaultdict(list)
            for campaign in running.filter(pk__in=by_campaign):
                for task, quota in _quotas(campaign, by_campaign[campaign.pk]):
                    by_quota[quota].append(task.pk)
            for quota, pks in by_quota.items():
                Task.objects.filter(pk__in=among(pks)).update(quota=quota)


def _caption_count(condition: Q) -> Coalesce:
    own = Caption.objects.filter(condition, group=OuterRef("group")).order_by().values("group")
    return Coalesce(Subquery(own.annotate(count=Count("*")).values("count")), 0)


def _unusual_tallies(campaign: Campaign) -> Iterator[_Tally]:
    """The tallies of the few tasks whose quota may be wrong, or that stopped short."""
    if campaign.crowd_task.asks_for_votes:
        return
    answers = Assignment.objects.filter(campaign=campaign, task__isnull=False)
    kinds = [
        answers.filter(outcome=_NOTHING),
        answers.filter(sent_back_at__isnull=False),
        answers.filter(caption__in=Caption.objects.filter(review=Caption.Review.SENT_BACK)),
    ]
    plain: Any = F("target")
    if campaign.until_kept:
        kinds.append(answers.filter(state=Assignment.State.RESERVED))
        plain = F("taken") + Greatest(F("target") - _caption_count(_USABLE), 0)
    ids = set(campaign.tasks.exclude(quota=plain).values_list("pk", flat=True))
    ids.update(*(kind.values_list("task", flat=True) for kind in kinds))
    for some in chunks(ids):
        yield from _tallies(list(Task.objects.filter(pk__in=among(some)).only(*_COUNTED_FIELDS)))


def recount_campaign(campaign: Campaign) -> None:
    """Update quotas after verdicts, decisions and reports. It locks only what it changes."""
    quotas: Iterable[tuple[Task, int]]
    if campaign.crowd_task.asks_for_votes:
        tasks = list(campaign.tasks.only(*_COUNTED_FIELDS))
        quotas = _vote_quotas(campaign, tasks, campaign.assignments.all(), None)
    else:
        quotas = ((one.task, one.quota(campaign)) for one in _unusual_tallies(campaign))
    with giving_way():
        recount(task.pk for task, quota in quotas if quota != task.quota)


def target_progress(campaign: Campaign) -> dict[str, int | None]:
    """How many groups were given up, have their kept captions, or ran out of answers."""
    tallies = list(_unusual_tallies(campaign))
    at_target = at_limit = None
    if campaign.until_kept:
        kept = _caption_count(_USABLE & ~_BEING_SCORED)
        at_target = campaign.tasks.filter(target__lte=kept).count()
        at_limit = sum(one.missing_captions > 0 >= one.answers_left(campaign) for one in tallies)
    return {
        "groups_given_up": sum(one.is_given_up for one in tallies),
        "groups_at_target": at_target,
        "groups_at_limit": at_limit,
    }
