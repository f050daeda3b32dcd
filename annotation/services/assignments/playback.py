"""Refuse an answer about clips that were not watched."""

from collections.abc import Sequence

from django.utils import timezone

from annotation.core.playback import was_watched
from annotation.models import Assignment
from groupcap_common.errors import UserError


def require_playback(
    assignment: Assignment, durations: Sequence[float | None], played: Sequence[float], action: str
) -> None:
    """`played` is the share of each clip that was played. A clip with no duration is let off."""
    known = [duration for duration in durations if duration is not None]
    shares = [share for one, share in zip(durations, played, strict=False) if one is not None]
    seconds = (timezone.now() - assignment.reserved_at).total_seconds()
    if len(played) != len(durations) or not was_watched(known, shares, seconds):
        raise UserError(f"Watch all the videos first, then {action} again.")
