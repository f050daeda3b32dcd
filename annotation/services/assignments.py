"""Hand groups to workers and take their answers. A place is claimed by one conditional update."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from annotation.models import Assignment, Campaign, Task, Worker
from annotation.services.selection import FEWEST_CLIPS, MOST_CLIPS
from curation.core.caption_text import typed_caption
from curation.models import Report, Source, Video
from curation.services.captions import add_caption
from curation.services.groups import freeze
from curation.services.reports import file_report
from jobs.errors import UserError
from jobs.fence import writing

__all__ = [
    "Turn",
    "answers_of",
    "expire_reservations",
    "next_turn",
    "others_hold_groups",
    "showable_tasks",
    "submit",
]

_State, _Outcome = Assignment.State, Assignment.Outcome
_CANDIDATES = 8
_REPORTS = {_Outcome.WILL_NOT_PLAY: Report.Kind.PLAYBACK, _Outcome.REPORTED: Report.Kind.CONTENT}


@dataclass(frozen=True)
class Turn:
    # None when there is nothing for this worker to do.
    assignment: Assignment | None
    # The group that the worker will most likely get next, for the browser to load ahead.
    ahead_group_id: int | None = None


def answers_of(campaign: Campaign, worker: Worker) -> int:
    return worker.assignments.filter(campaign=campaign, outcome__in=Assignment.ANSWERS).count()


def _lock(worker: Worker) -> None:
    """Two tabs or a double click are served one after the other."""
    list(Worker.objects.select_for_update(no_key=True).filter(pk=worker.pk).values("pk"))


def next_turn(campaign: Campaign, worker: Worker) -> Turn:
    """The worker's group: the one they hold, with its time renewed, or else a new one."""
    turn = _turn(campaign, worker)
    if turn.assignment is None and expire_reservations(campaign):
        return _turn(campaign, worker)
    return turn


def _turn(campaign: Campaign, worker: Worker) -> Turn:
    with writing():
        _lock(worker)
        assignment = _renew(campaign, worker)
        if campaign.state != Campaign.State.OPEN:
            return Turn(assignment)
        assignment = assignment or _reserve(campaign, worker)
    if assignment is None:
        return Turn(None)
    return Turn(assignment, _look_ahead(campaign, worker, assignment))


def _renew(campaign: Campaign, worker: Worker) -> Assignment | None:
    held = worker.assignments.filter(campaign=campaign, state=_State.RESERVED)
    assignment = held.select_related("task__group").first()
    if assignment is None:
        return None
    if assignment.task.group.held or not assignment.task.group.ready:
        _give_back(held)
        return None
    assignment.expires_at = timezone.now() + timedelta(minutes=campaign.reservation_minutes)
    return assignment if held.update(expires_at=assignment.expires_at) else None


def showable_tasks(campaign: Campaign) -> QuerySet[Task]:
    """A group may lose a clip, be reported or change its members after the campaign opens."""
    return campaign.tasks.filter(
        group__ready=True, group__held=False, group__size__range=(FEWEST_CLIPS, MOST_CLIPS)
    ).order_by("position")


def _unseen_tasks(campaign: Campaign, worker: Worker) -> QuerySet[Task]:
    answered = worker.assignments.filter(state=_State.SUBMITTED).values("task__group")
    return showable_tasks(campaign).exclude(group__in=answered)


def _open_tasks(campaign: Campaign, worker: Worker) -> QuerySet[Task]:
    return _unseen_tasks(campaign, worker).filter(taken__lt=F("quota"))


def others_hold_groups(campaign: Campaign, worker: Worker) -> bool:
    """Whether a reservation that expires could still give this worker something to do."""
    held = list(campaign.assignments.filter(state=_State.RESERVED).values_list("task", flat=True))
    return bool(held) and _unseen_tasks(campaign, worker).filter(pk__in=held).exists()


def _unclaimed(tasks: QuerySet[Task]) -> QuerySet[Task]:
    return tasks.filter(Q(ahead_until=None) | Q(ahead_until__lt=timezone.now()))


def _take_place(task_pk: int) -> bool:
    with_room = Task.objects.filter(pk=task_pk, taken__lt=F("quota"))
    with transaction.atomic():
        taken = with_room.update(taken=F("taken") + 1, ahead_for=None, ahead_until=None)
        # PostgreSQL keeps the lock of an update that lost its race, and two losers could deadlock.
        transaction.set_rollback(not taken)
    return bool(taken)


def _reserve(campaign: Campaign, worker: Worker) -> Assignment | None:
    tasks = _open_tasks(campaign, worker)
    abandoned = worker.assignments.filter(campaign=campaign, state=_State.EXPIRED).values("task")
    # First a group on which the worker may have a draft, then the one that they have loaded.
    own = Task.objects.filter(ahead_for=worker).values("pk")
    for choice in (
        tasks.filter(pk__in=abandoned),
        tasks.filter(pk__in=own),
        _unclaimed(tasks),
        tasks,
    ):
        while candidates := list(choice[:_CANDIDATES]):
            for task in candidates:
                if _take_place(task.pk):
                    return _assign(campaign, worker, task)
    return None


def _assign(campaign: Campaign, worker: Worker, task: Task) -> Assignment:
    freeze(task.group_id)
    now = timezone.now()
    terms = {
        "state": _State.RESERVED,
        "instructions": campaign.instructions.latest("version"),
        "reserved_at": now,
        "expires_at": now + timedelta(minutes=campaign.reservation_minutes),
    }
    earlier = Assignment.objects.filter(task=task, worker=worker)
    if earlier.update(**terms):
        return earlier.get()
    return Assignment.objects.create(campaign=campaign, task=task, worker=worker, **terms)


def _look_ahead(campaign: Campaign, worker: Worker, assignment: Assignment) -> int | None:
    """Reserving it would let one who walks away hold two groups, so it is only earmarked."""
    tasks = _open_tasks(campaign, worker).exclude(pk=assignment.task_id)
    own = Task.objects.filter(ahead_for=worker).values("pk")
    if earmarked := tasks.filter(pk__in=own).first():
        return earmarked.group_id
    for task in _unclaimed(tasks)[:_CANDIDATES]:
        free = _unclaimed(Task.objects.filter(pk=task.pk))
        if free.update(ahead_for=worker, ahead_until=assignment.expires_at):
            return task.group_id
    return None


def _give_back(reserved: QuerySet[Assignment]) -> int:
    count = 0
    for pk, task_pk in list(reserved.values_list("pk", "task")):
        with writing():
            if reserved.filter(pk=pk).update(state=_State.EXPIRED):
                Task.objects.filter(pk=task_pk).update(taken=F("taken") - 1)
                count += 1
    return count


def expire_reservations(campaign: Campaign | None = None) -> int:
    overdue = Assignment.objects.filter(state=_State.RESERVED, expires_at__lt=timezone.now())
    return _give_back(overdue.filter(campaign=campaign) if campaign else overdue)


def submit(
    worker: Worker, assignment_id: int, outcome: str, text: str = "", positions: Sequence[int] = ()
) -> Assignment:
    """Record an answer once, however often it is sent. One that comes late is kept.

    `text` is the caption, or a comment on a report. `positions` are the videos that it is about.
    """
    if outcome not in _Outcome.values:
        raise UserError("That is not an answer that this page can send. Reload the page.")
    with writing():
        _lock(worker)
        own = Assignment.objects.select_for_update(no_key=True).filter(worker=worker)
        assignment = own.filter(pk=assignment_id).first()
        if assignment is None:
            raise UserError("This group was not given to you. Reload the page.")
        if assignment.state == _State.SUBMITTED:
            return assignment
        if outcome == _Outcome.CAPTION:
            assignment.text = typed_caption(text)
        is_answer = outcome in Assignment.ANSWERS
        answers = worker.assignments.filter(outcome__in=Assignment.ANSWERS)
        if is_answer and (earlier := answers.filter(task__group=assignment.task.group_id).first()):
            # They held the group in two campaigns at once.
            _give_back(own.filter(pk=assignment.pk, state=_State.RESERVED))
            return earlier
        if is_answer and assignment.state == _State.EXPIRED:
            assignment.extra = not _take_place(assignment.task_id)
        elif not is_answer and assignment.state == _State.RESERVED:
            Task.objects.filter(pk=assignment.task_id).update(taken=F("taken") - 1)

        if outcome == _Outcome.CAPTION:
            assignment.caption = add_caption(
                assignment.task.group_id, assignment.text, Source.CROWD, writer=worker.pseudonym
            )
        elif not is_answer:
            _report(assignment, _REPORTS[_Outcome(outcome)], text, positions)
        assignment.state, assignment.outcome = _State.SUBMITTED, outcome
        assignment.submitted_at = timezone.now()
        assignment.save()
    return assignment


def _report(
    assignment: Assignment, kind: Report.Kind, comment: str, positions: Sequence[int]
) -> None:
    group = assignment.task.group
    by_position = {
        member.position: member.video for member in group.members.select_related("video")
    }
    if not set(positions) <= set(by_position) or (kind == Report.Kind.PLAYBACK and not positions):
        raise UserError("Choose the video that you mean.")
    videos: list[Video | None] = [by_position[position] for position in sorted(set(positions))]
    for video in videos or [None]:
        file_report(group, kind, assignment.worker.pseudonym, video=video, comment=comment)
