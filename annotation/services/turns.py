"""What a worker's page is told. It names no video: stored files are called after their content."""

from typing import Any

from annotation.models import Campaign, Worker
from annotation.services import assignments
from curation.media_addresses import clip_addresses
from curation.models import Member

__all__ = ["preview_turn", "take_turn"]


def take_turn(campaign: Campaign, worker: Worker) -> dict[str, Any]:
    """Reserve the worker's group, or say why there is none."""
    turn = assignments.next_turn(campaign, worker)
    answered = assignments.answers_of(campaign, worker)
    if turn.assignment is not None:
        group_id = turn.assignment.task.group_id
        return _working(turn.assignment.pk, group_id, turn.ahead_group_id, answered)
    if campaign.state != Campaign.State.OPEN:
        return {"status": campaign.state, "answered": answered}
    may_free_up = assignments.others_hold_groups(campaign, worker)
    return {"status": "waiting" if may_free_up else "finished", "answered": answered}


def preview_turn(campaign: Campaign, seen: int) -> dict[str, Any]:
    """The campaign's groups in order, as a worker would get them. Nothing is reserved."""
    tasks = assignments.showable_tasks(campaign).values_list("group", flat=True)
    group_id, ahead_id, *_ = *tasks[seen : seen + 2], None, None
    if group_id is None:
        return {"status": "finished", "answered": seen}
    return _working(seen, group_id, ahead_id, seen)


def _working(assignment: int, group_id: int, ahead_id: int | None, answered: int) -> dict[str, Any]:
    return {
        "status": "working",
        "answered": answered,
        "assignment": assignment,
        "clips": _clips(group_id),
        "ahead": _clips(ahead_id) if ahead_id else [],
    }


def _clips(group_id: int) -> list[dict[str, Any]]:
    members = Member.objects.filter(group=group_id, role=Member.Role.TARGET)
    return [
        {"position": member.position, **clip_addresses(member.video.clip)}
        for member in members.select_related("video__clip")
        if member.video.clip
    ]
