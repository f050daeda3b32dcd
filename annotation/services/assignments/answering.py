"""Hand groups, videos and captions to workers, and take their answers."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import F, QuerySet
from django.utils import timezone

from annotation.core.screens import Ballot, Screen
from annotation.core.worker_ids import hide_id
from annotation.models import Assignment, Campaign, Participation, Task, Worker
from annotation.services.assignments import consent, exercises, places
from annotation.services.assignments.flagging import record_of_work
from annotation.services.assignments.playback import require_playback
from annotation.services.assignments.worker_status import (
    WorkerStatus,
    lock_for_answer,
    lock_worker,
    worker_status,
)
from annotation.services.campaigns import quotas
from annotation.services.payments import visits
from annotation.services.verification import ballots, screens
from annotation.services.workers.send_back import send_back_late_answer
from curation.core.caption_text import tidy, typed_caption
from curation.models import Group, Member, Report, Source, Video
from curation.services.groups.captions import add_caption
from curation.services.review.reports import file_report
from curation.services.videos.records import add_video_caption
from groupcap_common.errors import UserError
from jobs.fence import writing

_State, _Outcome, _Purpose = Assignment.State, Assignment.Outcome, Assignment.Purpose
_REPORTS = {_Outcome.WILL_NOT_PLAY: Report.Kind.PLAYBACK, _Outcome.REPORTED: Report.Kind.CONTENT}
_NOT_AN_ANSWER = "That is not an answer that this page can send. Reload the page."
_NO_BALLOT = Ballot()


@dataclass(frozen=True)
class Turn:
    """What a worker is to do next."""

    # None when there is nothing for this worker to do.
    assignment: Assignment | None
    gate: visits.Gate
    status: WorkerStatus
    # Whether their consent, or their reading of the instructions, is due first.
    unread: bool = False
    # What the worker will most likely get next, for the browser to load ahead.
    ahead_group_id: int | None = None
    ahead_video_id: int | None = None
    ahead_screen: Screen | None = None


def answers_of(campaign: Campaign, worker: Worker) -> int:
    """The worker's number of answers. It includes checks, so that it does not reveal them."""
    return worker_status(campaign, worker).answers


def next_turn(
    campaign: Campaign, worker: Worker, *, needs_consent: bool = False, version: int | None = None
) -> Turn:
    """The worker's group: the one they hold, with its time renewed, or else a new one.

    With `needs_consent`, they must have consented, and `version` must be the latest instructions.
    """
    turn = _turn(campaign, worker, needs_consent, version)
    if turn.assignment is None and not turn.unread and expire_reservations(campaign):
        return _turn(campaign, worker, needs_consent, version)
    return turn


def _reserved(campaign: Campaign, worker: Worker) -> QuerySet[Assignment]:
    return Assignment.objects.filter(campaign=campaign, worker=worker, state=_State.RESERVED)


def _turn(campaign: Campaign, worker: Worker, needs_consent: bool, version: int | None) -> Turn:
    allocator = places.TaskAllocator(campaign, worker)
    with writing():
        lock_worker(worker)
        status = worker_status(campaign, worker)
        gate = visits.gate(campaign, worker) if status.is_paid else visits.Gate(True)
        if needs_consent and not consent.is_up_to_date(campaign, worker, status, version):
            return Turn(None, gate, status, unread=True)
        if status.is_blocked or not gate.may_continue:
            places.give_back(_reserved(campaign, worker))
            return Turn(None, gate, status)
        assignment = _renew(campaign, worker, allocator) if status.has_unanswered else None
        if campaign.state != Campaign.State.OPEN:
            return Turn(assignment, gate, status)
        check = exercises.next_check(campaign, worker) if status.check_is_next else None
        assignment = assignment or _reserve(campaign, worker, allocator, status, check)
        is_last = gate.wanted is not None and gate.done + 1 >= gate.wanted
        if assignment is None or is_last:
            return Turn(assignment, gate, status)
        if check and assignment.purpose == _Purpose.REAL:
            return Turn(
                assignment, gate, status, ahead_group_id=check.group_id, ahead_screen=check.screen
            )
        ahead = allocator.prefetch_hint(assignment.task, assignment.expires_at)
    if ahead and ahead.item_id:
        screen = screens.screen_of_task(campaign, ahead, worker, allocator.showable)
        return Turn(assignment, gate, status, ahead_screen=screen)
    group_id, video_id = (ahead.group_id, ahead.video_id) if ahead else (None, None)
    return Turn(assignment, gate, status, ahead_group_id=group_id, ahead_video_id=video_id)


def _renew(
    campaign: Campaign, worker: Worker, allocator: places.TaskAllocator
) -> Assignment | None:
    """Extend the worker's reservation, or give it back if its group may no longer be shown."""
    held = _reserved(campaign, worker)
    assignment = held.select_related("task").first()
    if assignment is None:
        return None
    if assignment.task_id:
        stands = allocator.may_show(assignment.task_id)
    else:
        group_id = assignment.known_group_id
        stands = group_id is None or exercises.showable_groups().filter(pk=group_id).exists()
    if stands and campaign.crowd_task.asks_for_votes:
        stands = screens.prepare(campaign, assignment, allocator.showable)
    if not stands:
        places.give_back(held)
        return None
    assignment.expires_at = timezone.now() + timedelta(minutes=campaign.reservation_minutes)
    return assignment if held.update(expires_at=assignment.expires_at) else None


def others_hold_groups(campaign: Campaign, worker: Worker) -> bool:
    """Whether a reservation that expires could still give this worker something to do."""
    held = list(campaign.assignments.filter(state=_State.RESERVED).values_list("task", flat=True))
    return bool(held) and places.unseen_tasks(campaign, worker).filter(pk__in=held).exists()


def _reserve(
    campaign: Campaign,
    worker: Worker,
    allocator: places.TaskAllocator,
    status: WorkerStatus,
    check: exercises.Exercise | None,
) -> Assignment | None:
    """Reserve the exercise that is due, or else a task."""
    exercise = exercises.next_practice(campaign, worker) if status.is_learning else None
    if exercise is None and status.check_is_due:
        exercise = check
    what: dict[str, Any]
    if exercise and allocator.has_room():
        what = {"purpose": exercise.purpose, "known_group_id": exercise.group_id}
    elif task := allocator.claim(status.has_unanswered):
        what = {"task": task}
    else:
        return None
    assignment = _save_reservation(campaign, worker, status, what)
    if campaign.crowd_task.asks_for_votes and not screens.prepare(
        campaign, assignment, allocator.showable, exercise.screen if exercise else None
    ):
        # Its last clip was reported or deleted at this very moment.
        places.give_back(_reserved(campaign, worker))
        return _reserve(campaign, worker, allocator, worker_status(campaign, worker), None)
    return assignment


def _save_reservation(
    campaign: Campaign, worker: Worker, status: WorkerStatus, what: dict[str, Any]
) -> Assignment:
    now = timezone.now()
    reservation = {
        "state": _State.RESERVED,
        "instructions_id": status.instructions_id,
        "reserved_at": now,
        "expires_at": now + timedelta(minutes=campaign.reservation_minutes),
    }
    if status.has_unanswered:
        earlier = worker.assignments.filter(campaign=campaign, **what)
        if earlier.filter(state=_State.EXPIRED).update(**reservation):
            return earlier.get(state=_State.RESERVED)
    return Assignment.objects.create(campaign=campaign, worker=worker, **what, **reservation)


def expire_reservations(campaign: Campaign | None = None) -> int:
    """Free the places of reservations whose time is up. Returns how many there were."""
    overdue = Assignment.objects.filter(state=_State.RESERVED, expires_at__lt=timezone.now())
    return places.give_back(overdue.filter(campaign=campaign) if campaign else overdue)


def own_assignment(worker_key: str, assignment_id: int, *, lock: bool = False) -> Assignment:
    """The assignment with its campaign and worker, if it is theirs. `lock` locks the worker."""
    rows = Assignment.objects.select_related("task", "campaign", "instructions", "worker")
    if lock:
        rows = rows.select_for_update(no_key=True, of=["worker"])
    try:
        return rows.get(pk=assignment_id, worker__key=worker_key)
    except Assignment.DoesNotExist:
        raise UserError("This was not given to you. Reload the page.") from None


def submit(
    worker: Worker | str,
    assignment_id: int,
    outcome: str,
    text: str = "",
    positions: Sequence[int] = (),
    *,
    ballot: Ballot = _NO_BALLOT,
    signals: object = None,
    version: int | None = None,
) -> Assignment:
    """Record an answer once, however often it is sent. One that comes late is kept.

    `worker` may be their key. `text` is the caption, or a comment on a report. `positions` are the
    videos that it is about. `ballot` holds votes. `version` is that of the page's instructions.
    """
    if outcome not in _Outcome.values:
        raise UserError(_NOT_AN_ANSWER)
    key = worker if isinstance(worker, str) else worker.key
    # Grading may take a second to load its dictionary. The worker's row may be locked meanwhile,
    # but SQLite would lock the whole database, so there the transaction begins later.
    locks_rows = connection.features.has_select_for_update
    with writing() if locks_rows else nullcontext():
        assignment = own_assignment(key, assignment_id, lock=locks_rows)
        if assignment.state == _State.SUBMITTED:
            return assignment
        answer = _read_answer(assignment, outcome, text, ballot, signals, version)
        with nullcontext() if locks_rows else writing():
            status = lock_for_answer(assignment)
            if status.state == _State.SUBMITTED:
                return Assignment.objects.get(pk=assignment.pk)
            task = assignment.task if outcome in Assignment.ANSWERS else None
            if task and status.earlier_answer_id:
                places.give_back(Assignment.objects.filter(pk=assignment.pk, state=_State.RESERVED))
                return Assignment.objects.get(pk=status.earlier_answer_id)
            assignment.state = status.state
            if outcome not in Assignment.ANSWERS:
                _report(assignment, _REPORTS[_Outcome(outcome)], text, positions)
            _record(assignment, outcome, answer)
            if status.is_paid:
                visits.note_answer(assignment)
            if outcome == _Outcome.VOTES:
                ballots.cast(assignment, ballot)
            if task and status.is_sent_back:
                send_back_late_answer(assignment)
            if task and outcome == _Outcome.NOTHING_IN_COMMON:
                quotas.recount([task.pk])
    if task and (status.is_sent_back or outcome == _Outcome.VOTES):
        # Only now, since a task is never locked after its group.
        quotas.recount([task.pk])
    if outcome == _Outcome.VOTES and assignment.purpose != _Purpose.PRACTICE:
        ballots.check_attention(assignment)
    return assignment


def _record(assignment: Assignment, outcome: str, answer: dict[str, Any]) -> None:
    """Save the answer with its caption, and count it."""
    task, worker, is_answer = assignment.task, assignment.worker, outcome in Assignment.ANSWERS
    if task and is_answer:
        answer["extra"] = assignment.state == _State.EXPIRED and not places.take_place(task.pk)
        if outcome == _Outcome.CAPTION:
            answer |= _keep_caption(task, answer["text"], worker)
    answer |= {"state": _State.SUBMITTED, "outcome": outcome, "submitted_at": timezone.now()}
    for name, value in answer.items():
        setattr(assignment, name, value)
    assignment.save(update_fields=list(answer))
    if is_answer and assignment.purpose != _Purpose.PRACTICE:
        own = Participation.objects.filter(campaign=assignment.campaign_id, worker=worker.pk)
        own.update(answers=F("answers") + 1)


def _read_answer(
    assignment: Assignment,
    outcome: str,
    text: str,
    ballot: Ballot,
    signals: object,
    version: int | None,
) -> dict[str, Any]:
    """The fields that follow from what was sent."""
    campaign = assignment.campaign
    usual = _Outcome.VOTES if campaign.crowd_task.asks_for_votes else _Outcome.CAPTION
    is_opt_out = outcome == _Outcome.NOTHING_IN_COMMON and campaign.crowd_task.opt_out
    if outcome in Assignment.ANSWERS and outcome != usual and not is_opt_out:
        raise UserError(_NOT_AN_ANSWER)
    if version not in (None, assignment.instructions.version):
        if (shown := campaign.instructions.filter(version=version).first()) is None:
            raise UserError(_NOT_AN_ANSWER)
        assignment.instructions = shown
    caption = typed_caption(text) if outcome == _Outcome.CAPTION else ""
    answer = record_of_work(assignment, outcome, caption, signals)
    played = answer["signals"].get("played", ())
    if outcome == _Outcome.NOTHING_IN_COMMON:
        members = Member.objects.filter(group=assignment.shown_group_id, video__clip__isnull=False)
        # The worked example has no clips.
        if durations := list(members.values_list("video__clip__duration", flat=True)):
            require_playback(assignment, durations, played, "choose this answer")
    if outcome == _Outcome.VOTES:
        answer |= ballots.read_ballot(assignment, ballot, played)
    elif assignment.task is None and outcome in Assignment.ANSWERS:
        answer["passed"], answer["feedback"] = exercises.grade_exercise(assignment, caption or None)
    return answer | {"text": caption, "instructions": assignment.instructions}


def _keep_caption(task: Task, text: str, worker: Worker) -> dict[str, Any]:
    if task.group_id:
        return {"caption": add_caption(task.group_id, text, Source.CROWD, writer=worker.pseudonym)}
    if task.video is None:
        # It was deleted while the worker wrote. Their answer counts all the same.
        return {}
    return {"video_caption": add_video_caption(task.video, text, Source.CROWD)}


def _report(
    assignment: Assignment, kind: Report.Kind, comment: str, positions: Sequence[int]
) -> None:
    """File the report and free the place, since the task still lacks an answer."""
    if assignment.task_id and assignment.state == _State.RESERVED:
        Task.objects.filter(pk=assignment.task_id).update(taken=F("taken") - 1)
    reporter = assignment.worker.pseudonym
    comment = hide_id(tidy(comment), assignment.worker.platform_id)
    if assignment.campaign.crowd_task.asks_for_votes:
        _report_screen(assignment, kind, comment, positions)
        return
    if assignment.task and assignment.task.video:
        file_report(None, kind, reporter, video=assignment.task.video, comment=comment)
        return
    if assignment.task and assignment.shown_group_id is None:
        return  # its video has been deleted
    if assignment.shown_group_id is None:
        raise UserError("This example has no video to report.")
    group = Group.objects.get(pk=assignment.shown_group_id)
    by_position = {
        member.position: member.video for member in group.members.select_related("video")
    }
    _require_positions(kind, positions, set(by_position))
    videos: list[Video | None] = [by_position[position] for position in sorted(set(positions))]
    for video in videos or [None]:
        file_report(group, kind, reporter, video=video, comment=comment)


def _require_positions(kind: Report.Kind, positions: Sequence[int], shown: set[int]) -> None:
    if not set(positions) <= shown or (kind == Report.Kind.PLAYBACK and not positions):
        raise UserError("Choose the video that you mean.")


def _report_screen(
    assignment: Assignment, kind: Report.Kind, comment: str, positions: Sequence[int]
) -> None:
    """Report these clips. With none named, it is the caption's group, or else every clip."""
    clips = {clip.position: clip for clip in assignment.clips.select_related("video")}
    _require_positions(kind, positions, set(clips))
    reporter, item = assignment.worker.pseudonym, assignment.task and assignment.task.item
    if not positions and (group := item.group if item else assignment.known_group):
        file_report(group, kind, reporter, comment=comment)
        return
    for position in sorted(set(positions)) or [k for k, one in clips.items() if not one.removed]:
        if video := clips[position].video:
            file_report(None, kind, reporter, video=video, comment=comment)
