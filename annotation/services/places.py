"""Tasks' places: which a worker may have, and taking one by a single conditional update."""

from datetime import datetime

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from annotation.models import Assignment, Campaign, Task, Worker
from annotation.services.selection import FEWEST_CLIPS, MOST_CLIPS
from curation.services.derived import broken_video_ids, held_video_ids
from jobs.fence import writing

__all__ = [
    "claim_one",
    "earmark_one",
    "give_back",
    "showable_tasks",
    "take_place",
    "unseen_tasks",
]

_State = Assignment.State
_CANDIDATES = 8


def showable_tasks(campaign: Campaign) -> QuerySet[Task]:
    """A group may lose a clip, be reported or change its members after the campaign opens."""
    tasks = campaign.tasks.order_by("position")
    if campaign.subject == Campaign.Subject.VIDEO:
        unfit = held_video_ids(campaign.collection) | broken_video_ids(campaign.collection)
        return tasks.filter(video__clip__blank=False).exclude(video__in=unfit)
    return tasks.filter(
        group__ready=True, group__held=False, group__size__range=(FEWEST_CLIPS, MOST_CLIPS)
    )


def unseen_tasks(campaign: Campaign, worker: Worker) -> QuerySet[Task]:
    """Those whose group or video the worker has not answered in any campaign."""
    sent = worker.assignments.filter(state=_State.SUBMITTED)

    def answered(field: str) -> QuerySet[Assignment]:
        return sent.filter(**{f"{field}__isnull": False}).values(field)

    tasks = showable_tasks(campaign)
    if campaign.subject == Campaign.Subject.VIDEO:
        return tasks.exclude(video__in=answered("task__video"))
    tasks = tasks.exclude(group__in=answered("task__group"))
    return tasks.exclude(group__in=answered("known_group"))


def _unclaimed(tasks: QuerySet[Task]) -> QuerySet[Task]:
    return tasks.filter(Q(ahead_until=None) | Q(ahead_until__lt=timezone.now()))


def _earmarked_for(worker: Worker, tasks: QuerySet[Task]) -> QuerySet[Task]:
    return tasks.filter(pk__in=Task.objects.filter(ahead_for=worker).values("pk"))


def take_place(task_pk: int) -> bool:
    with_room = Task.objects.filter(pk=task_pk, taken__lt=F("quota"))
    with transaction.atomic():
        taken = with_room.update(taken=F("taken") + 1, ahead_for=None, ahead_until=None)
        # PostgreSQL keeps the lock of an update that lost its race, and two losers could deadlock.
        transaction.set_rollback(not taken)
    return bool(taken)


def claim_one(worker: Worker, tasks: QuerySet[Task]) -> Task | None:
    """Take a place in one of these tasks, which must all have room."""
    abandoned = worker.assignments.filter(state=_State.EXPIRED).values("task")
    # First a group on which the worker may have a draft, then the one that they have loaded.
    for choice in (
        tasks.filter(pk__in=abandoned),
        _earmarked_for(worker, tasks),
        _unclaimed(tasks),
        tasks,
    ):
        while candidates := list(choice[:_CANDIDATES]):
            for task in candidates:
                if take_place(task.pk):
                    return task
    return None


def earmark_one(worker: Worker, tasks: QuerySet[Task], until: datetime) -> Task | None:
    """Reserving it would let one who walks away hold two groups, so it is only earmarked."""
    if earmarked := _earmarked_for(worker, tasks).first():
        return earmarked
    for task in _unclaimed(tasks)[:_CANDIDATES]:
        free = _unclaimed(Task.objects.filter(pk=task.pk))
        if free.update(ahead_for=worker, ahead_until=until):
            return task
    return None


def give_back(reserved: QuerySet[Assignment]) -> int:
    count = 0
    for pk, task_pk in list(reserved.values_list("pk", "task")):
        with writing():
            if reserved.filter(pk=pk).update(state=_State.EXPIRED):
                Task.objects.filter(pk=task_pk).update(taken=F("taken") - 1)
                count += 1
    return count
