"""The filter: which videos and captions a set of thresholds keeps, and why not the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from curation.core.errors import InputError
from curation.core.scoring.specificity import DEFAULT_MIN_SPECIFICITY

__all__ = [
    "ROUNDING",
    "FilterSettings",
    "Outcome",
    "VideoScores",
    "apply_filter",
    "is_vague",
    "mean_abstractness",
]

# A mean that misses a threshold by less is on it, whatever order it was summed in.
ROUNDING = 1e-9


@dataclass(frozen=True)
class FilterSettings:
    """The defaults are the AbstrActs paper's: a video needs one entailing caption, a group two."""

    min_ter: int = 1
    min_videos: int = 2
    min_specificity: float | None = None
    min_abstractness: float | None = None
    max_abstractness: float | None = None
    # A reference fits a caption if as many of its own captions entail it as a video needs.
    max_fitting_references: int = 0

    def __post_init__(self) -> None:
        if self.min_ter < 0:
            raise InputError("The least TER score is a count of captions, so 0 or more.")
        if self.min_videos < 1:
            raise InputError("A group must keep at least one video.")
        if self.max_fitting_references < 0:
            raise InputError("The most references that may fit is a count, so 0 or more.")
        for value in (self.min_specificity, self.min_abstractness, self.max_abstractness):
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"Specificity and abstractness lie between 0 and 1, not {value}.")
        if (self.min_abstractness or 0) > (
            1 if self.max_abstractness is None else self.max_abstractness
        ):
            raise InputError("The least abstractness is above the most, so nothing would pass.")

    @property
    def fitting_ter(self) -> int:
        """The TER score from which a reference counts against a caption."""
        return max(self.min_ter, 1)


class VideoScores(NamedTuple):
    """One video against one caption. Both scores are None when it has no captions of its own."""

    ter: int | None = None
    premises: int = 0
    abstractness: float | None = None
    # How many of its captions have a noun or a verb, and so count towards abstractness.
    weight: int = 0

    @property
    def uncounted(self) -> bool:
        """It passed, but its caption was dropped, so the rest of its premises were not asked."""
        return self.ter is None and self.premises > 0


@dataclass(frozen=True)
class Outcome:
    dropped: list[int]
    # Empty when the caption passes.
    reason: str
    # Over the videos that stay, or over all of them when none does.
    abstractness: float | None
    ter: float | None
    doubt: float


def is_vague(specificity: float | None) -> bool:
    return specificity is not None and specificity < DEFAULT_MIN_SPECIFICITY


def mean_abstractness(videos: Sequence[VideoScores]) -> float | None:
    """The mean over all these videos' captions, as if they had been scored together."""
    known = [
        (video.abstractness, video.weight) for video in videos if video.abstractness is not None
    ]
    total = sum(weight for _, weight in known)
    return sum(value * weight for value, weight in known) / total if total else None


def apply_filter(
    videos: Sequence[VideoScores],
    specificity: float | None,
    settings: FilterSettings,
    overrides: Mapping[int, bool] | None = None,
    references: Sequence[int | None] = (),
) -> Outcome:
    """An unknown score drops nothing. `overrides` holds the videos that a person kept or not.

    `references` are the TER scores of a contrastive group's references.
    """
    overrides = overrides or {}
    dropped = [
        position
        for position, video in enumerate(videos)
        if not overrides.get(position, video.ter is None or video.ter >= settings.min_ter)
    ]
    kept = [video for position, video in enumerate(videos) if position not in dropped]
    counted = kept or videos
    abstractness = mean_abstractness(counted)
    counts = [video.ter for video in counted if video.ter is not None]
    has_mean = counts and not any(video.uncounted for video in counted)
    reason = _reason(len(kept), len(videos), abstractness, specificity, references, settings)
    return Outcome(
        dropped=dropped,
        reason=reason,
        abstractness=abstractness,
        ter=sum(counts) / len(counts) if has_mean else None,
        doubt=_doubt(videos, specificity, settings, bool(reason)),
    )


def _reason(
    kept: int,
    size: int,
    abstractness: float | None,
    specificity: float | None,
    references: Sequence[int | None],
    settings: FilterSettings,
) -> str:
    """The part before the colon is the cause, by which drops are counted."""
    if kept < settings.min_videos:
        return f"too few videos: {kept} of {size} fit, and {settings.min_videos} must"
    fitting = sum(ter is not None and ter >= settings.fitting_ter for ter in references)
    if fitting > (allowed := settings.max_fitting_references):
        return f"true of references: {fitting} of {len(references)} fit, and {allowed} may"
    least = settings.min_specificity
    if specificity is not None and least is not None and specificity < least - ROUNDING:
        return f"too vague: specificity {specificity:.2f} is under {least:g}"
    least, most = settings.min_abstractness, settings.max_abstractness
    if abstractness is not None and least is not None and abstractness < least - ROUNDING:
        return f"too concrete: abstractness {abstractness:.2f} is under {least:g}"
    if abstractness is not None and most is not None and abstractness > most + ROUNDING:
        return f"too abstract: abstractness {abstractness:.2f} is over {most:g}"
    return ""


def _doubt(
    videos: Sequence[VideoScores], specificity: float | None, settings: FilterSettings, failed: bool
) -> float:
    """High where one more or one fewer entailing caption would change a video's fate.

    A vague caption passes entailment with ease, and a dropped one is paid work about to be lost,
    so both come sooner.
    """
    edge = settings.min_ter - 0.5
    closeness = [1.0 if v.ter is None else 1 / (0.5 + abs(v.ter - edge)) for v in videos]
    return sum(closeness) / max(len(videos), 1) + is_vague(specificity) + 0.5 * failed
