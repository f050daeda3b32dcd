"""What is stored about how an answer was written. It is for a person, and decides nothing."""

from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from annotation.core.signals import Signals, flags, read_signals
from annotation.models import Assignment
from curation.core.errors import InputError

__all__ = ["record_of_work"]

_ANSWERS_COMPARED = 200


def record_of_work(
    assignment: Assignment, outcome: str, caption: str, sent_signals: object
) -> dict[str, Any]:
    """The assignment's `signals`, `seconds` and `flags`."""
    try:
        signals = read_signals(sent_signals)
    except InputError:
        # The answer is kept, and flagged as unrecorded.
        signals = Signals()
    served = max((timezone.now() - assignment.reserved_at).total_seconds(), 0)
    record: dict[str, Any] = {
        "signals": {name: value for name, value in asdict(signals).items() if value is not None},
        "seconds": served if signals.seconds is None else min(signals.seconds, served),
    }
    if outcome in Assignment.ANSWERS and assignment.purpose != Assignment.Purpose.PRACTICE:
        in_campaign = Assignment.objects.filter(campaign=assignment.campaign_id)
        raised = flags(
            caption,
            signals,
            server_seconds=served,
            own_answers=_latest(in_campaign.filter(worker=assignment.worker_id)),
            other_answers=_latest(in_campaign.exclude(worker=assignment.worker_id)),
        )
        record["flags"] = [asdict(flag) for flag in raised]
    return record


def _latest(assignments: QuerySet[Assignment]) -> list[str]:
    sent = assignments.filter(state=Assignment.State.SUBMITTED)
    work = sent.exclude(purpose=Assignment.Purpose.PRACTICE).order_by("-submitted_at")
    return list(work.values_list("text", flat=True)[:_ANSWERS_COMPARED])
