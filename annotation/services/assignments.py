"""Hand groups and videos to workers, and take their answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from annotation.models import Assignment, Campaign, Task, Worker
from annotation.services import exercises, places, visits
from annotation.services.blocks import is_blocked
from annotation.services.flagging import record_of_work
from annotation.services.places import showable_tasks
from curation.core.caption_text import typed_caption
from curation.models import Group, Report, Source, Video
from curation.services.captions import add_caption
from curation.services.groups import freeze
from curation.services.reports import file_report
from curation.services.videos import add_video_caption
from jobs.errors import UserError
from jobs.fence import writing

__all__ = [
    "Turn",
    "answers_of",
    "expire_reservations",
    "next_turn",
    "others_hold_groups",
    "own_assignment",
    "showable_tasks",
    "submit",
]

_State, _Outcome, _Purpose = Assignment.State, Assignment.Outcome, Assignment.Purpose
_REPORTS = {_Outcome.WILL_NOT_PLAY: Report.Kind.PLAYBACK, _Outcome.REPORTED: Report.Kind.CONTENT}
_NOT_AN_ANSWER = "That is not an answer that this page can send. Reload the page."


@dataclass(frozen=True)
class Turn:
    # None when there is nothing for this worker to do.
    assignment: Assignment | None
    gate: visits.Gate
    blocked: bool = False
    # What the worker will most likely get next, for the browser to load ahead.
    ahead_group_id: int | None = None
    ahead_video_id: int | None = None


def answers_of(campaign: Campaign, worker: Worker) -> int:
    """Checks count, or the count would give them away."""
    answers = worker.assignments.filter(campaign=campaign, outcome__in=Assignment.ANSWERS)
    return answers.exclude(purpose=_Purpose.PRACTICE).count()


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
    held = worker.assignments.filter(campaign=campaign, state=_State.RESERVED)
    with writing():
        _lock(worker)
        gate, blocked = visits.gate(campaign, worker), is_blocked(campaign, worker)
        if blocked or not gate.may_continue:
            places.give_back(held)
            return Turn(None, gate, blocked)
        assignment = _renew(campaign, held)
        if campaign.state != Campaign.State.OPEN:
            return Turn(assignment, gate)
        with_room = places.unseen_tasks(campaign, worker).filter(taken__lt=F("quota"))
        assignment = assignment or _reserve(campaign, worker, with_room)
    is_last = gate.wanted is not None and gate.done + 1 >= gate.wanted
    if assignment is None or is_last:
        return Turn(assignment, gate)
    if assignment.purpose == _Purpose.REAL and (
        check := exercises.due_check(campaign, worker, after_one_more=True)
    ):
        return Turn(assignment, gate, ahead_group_id=check.group_id)
    others = with_room.exclude(pk=assignment.task_id or 0)
    if ahead := places.earmark_one(worker, others, assignment.expires_at):
        return Turn(assignment, gate, ahead_group_id=ahead.group_id, ahead_video_id=ahead.video_id)
    return Turn(assignment, gate)


def _renew(campaign: Campaign, held: QuerySet[Assignment]) -> Assignment | None:
    assignment = held.select_related("task").first()
    if assignment is None:
        return None
    if assignment.task_id:
        stands = showable_tasks(campaign).filter(pk=assignment.task_id).exists()
    else:
        group_id = assignment.known_group_id
        stands = group_id is None or exercises.showable_groups().filter(pk=group_id).exists()
    if not stands:
        places.give_back(held)
        return None
    assignment.expires_at = timezone.now() + timedelta(minutes=campaign.reservation_minutes)
    return assignment if held.update(expires_at=assignment.expires_at) else None


def others_hold_groups(campaign: Campaign, worker: Worker) -> bool:
    """Whether a reservation that expires could still give this worker something to do."""
    held = list(campaign.assignments.filter(state=_State.RESERVED).values_list("task", flat=True))
    return bool(held) and places.unseen_tasks(campaign, worker).filter(pk__in=held).exists()


def _reserve(campaign: Campaign, worker: Worker, with_room: QuerySet[Task]) -> Assignment | None:
    exercise = exercises.due_practice(campaign, worker) or exercises.due_check(campaign, worker)
    if exercise and with_room.exists():
        shown = {"purpose": exercise.purpose, "known_group_id": exercise.group_id}
        return _assign(campaign, worker, exercise.group_id, **shown)
    if task := places.claim_one(worker, with_room):
        return _assign(campaign, worker, task.group_id, task=task)
    return None


def _assign(campaign: Campaign, worker: Worker, group_id: int | None, **what: Any) -> Assignment:
    if group_id:
        freeze(group_id)
    now = timezone.now()
    terms = {
        "state": _State.RESERVED,
        "instructions": campaign.instructions.latest("version"),
        "expires_at": now + timedelta(minutes=campaign.reservation_minutes),
    }
    earlier = worker.assignments.filter(campaign=campaign, **what)
    if earlier.filter(state=_State.EXPIRED).update(**terms, reserved_at=now):
        return earlier.get(state=_State.RESERVED)
    return worker.assignments.create(campaign=campaign, reserved_at=now, **what, **terms)


def expire_reservations(campaign: Campaign | None = None) -> int:
    overdue = Assignment.objects.filter(state=_State.RESERVED, expires_at__lt=timezone.now())
    return places.give_back(overdue.filter(campaign=campaign) if campaign else overdue)


def own_assignment(worker: Worker, assignment_id: int) -> Assignment:
    own = worker.assignments.select_related("task", "campaign", "instructions")
    if assignment := own.filter(pk=assignment_id).first():
        return assignment
    raise UserError("This was not given to you. Reload the page.")


def submit(
    worker: Worker,
    assignment_id: int,
    outcome: str,
    text: str = "",
    positions: Sequence[int] = (),
    *,
    signals: object = None,
    version: int | None = None,
) -> Assignment:
    """Record an answer once, however often it is sent. One that comes late is kept.

    `text` is the caption, or a comment on a report. `positions` are the videos that it is about.
    `version` is that of the instructions on the worker's page.
    """
    if outcome not in _Outcome.values:
        raise UserError(_NOT_AN_ANSWER)
    assignment = own_assignment(worker, assignment_id)
    if assignment.state == _State.SUBMITTED:
        return assignment
    # Grading may take a second to load its dictionary, so it comes before any lock.
    answer = _read_answer(assignment, outcome, text, signals, version)
    with writing():
        _lock(worker)
        row = Assignment.objects.filter(pk=assignment.pk)
        state = row.select_for_update(no_key=True).values_list("state", flat=True).get()
        if state == _State.SUBMITTED:
            return row.get()
        task, is_answer = assignment.task, outcome in Assignment.ANSWERS
        if task and is_answer:
            same = {"task__group": task.group_id, "task__video": task.video_id}
            if earlier := worker.assignments.filter(outcome__in=Assignment.ANSWERS, **same).first():
                # They held it in two campaigns at once.
                places.give_back(row.filter(state=_State.RESERVED))
                return earlier
            answer["extra"] = state == _State.EXPIRED and not places.take_place(task.pk)
            if outcome == _Outcome.CAPTION:
                answer |= _keep_caption(task, answer["text"], worker)
        elif not is_answer:
            if task and state == _State.RESERVED:
                Task.objects.filter(pk=task.pk).update(taken=F("taken") - 1)
            _report(assignment, _REPORTS[_Outcome(outcome)], text, positions)
        answer |= {"state": _State.SUBMITTED, "outcome": outcome, "submitted_at": timezone.now()}
        for name, value in answer.items():
            setattr(assignment, name, value)
        assignment.save(update_fields=list(answer))
        visits.note_answer(assignment)
    return assignment


def _read_answer(
    assignment: Assignment, outcome: str, text: str, signals: object, version: int | None
) -> dict[str, Any]:
    """The fields that follow from what was sent."""
    campaign = assignment.campaign
    if outcome == _Outcome.NOTHING_IN_COMMON and campaign.subject == Campaign.Subject.VIDEO:
        raise UserError(_NOT_AN_ANSWER)
    if version not in (None, assignment.instructions.version):
        if (shown := campaign.instructions.filter(version=version).first()) is None:
            raise UserError(_NOT_AN_ANSWER)
        assignment.instructions = shown
    caption = typed_caption(text) if outcome == _Outcome.CAPTION else ""
    answer = record_of_work(assignment, outcome, caption, signals)
    if assignment.task is None and outcome in Assignment.ANSWERS:
        answer["passed"], answer["feedback"] = exercises.grade_exercise(assignment, caption or None)
    return answer | {"text": caption, "instructions": assignment.instructions}


def _keep_caption(task: Task, text: str, worker: Worker) -> dict[str, Any]:
    if task.group_id:
        return {"caption": add_caption(task.group_id, text, Source.CROWD, writer=worker.pseudonym)}
    assert task.video is not None
    return {"video_caption": add_video_caption(task.video, text, Source.CROWD)}


def _report(
    assignment: Assignment, kind: Report.Kind, comment: str, positions: Sequence[int]
) -> None:
    reporter = assignment.worker.pseudonym
    if assignment.task and assignment.task.video:
        file_report(None, kind, reporter, video=assignment.task.video, comment=comment)
        return
    if assignment.shown_group_id is None:
        raise UserError("This example has no video to report.")
    group = Group.objects.get(pk=assignment.shown_group_id)
    by_position = {
        member.position: member.video for member in group.members.select_related("video")
    }
    if not set(positions) <= set(by_position) or (kind == Report.Kind.PLAYBACK and not positions):
        raise UserError("Choose the video that you mean.")
    videos: list[Video | None] = [by_position[position] for position in sorted(set(positions))]
    for video in videos or [None]:
        file_report(group, kind, reporter, video=video, comment=comment)
