"""The filter over a whole collection at once, quick enough to try thresholds as they are typed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from curation.core.filtering import ROUNDING, FilterSettings

__all__ = ["CAUSES", "Agreement", "FilterTable", "Verdicts", "agreement"]

# In the order that the filter tests them.
CAUSES = ("too few videos", "true of references", "too vague", "too concrete", "too abstract")


@dataclass(frozen=True)
class Verdicts:
    # One entry a caption: 0 where it passes, or else one more than its place in CAUSES.
    cause: np.ndarray
    abstractness: np.ndarray
    videos_lost: np.ndarray
    # One entry a video of a caption.
    video_kept: np.ndarray
    # One entry a reference of a caption.
    reference_fits: np.ndarray

    @property
    def passed(self) -> np.ndarray:
        return self.cause == 0


class FilterTable:
    """The arguments of `apply_filter`, one entry a caption. An unknown score becomes NaN."""

    def __init__(
        self,
        videos: Sequence[Sequence[Sequence[Any]]],
        specificity: Sequence[float | None],
        overrides: Sequence[Mapping[int, bool]],
        references: Sequence[Sequence[int | None]] = (),
    ) -> None:
        self.reference_ter = np.array(list(chain.from_iterable(references)), dtype=float)
        counts = np.array([len(own) for own in references], dtype=int)
        self._caption_of_reference = np.repeat(np.arange(len(counts)), counts)
        self._sizes = np.array([len(own) for own in videos], dtype=int)
        self._caption_of = np.repeat(np.arange(len(videos)), self._sizes)
        columns = np.array(list(chain.from_iterable(chain.from_iterable(videos))), dtype=float)
        self.ter, premises, abstractness, weight = columns.reshape(-1, 4).T.copy()
        self.uncounted = np.isnan(self.ter) & (premises > 0)
        self._weight = np.where(np.isnan(abstractness), 0, weight)
        self._weighted = np.nan_to_num(abstractness) * self._weight
        self.specificity = np.array(specificity, dtype=float)
        self._forced_in, self._forced_out = np.zeros((2, len(self.ter)), dtype=bool)
        starts = (np.cumsum(self._sizes) - self._sizes).tolist()
        for start, own in zip(starts, overrides, strict=True):
            for position, kept in own.items():
                (self._forced_in if kept else self._forced_out)[start + position] = True

    def judge(self, settings: FilterSettings, *, with_overrides: bool = True) -> Verdicts:
        # A comparison with NaN is false, so an unknown score drops nothing.
        kept = ~(self.ter < settings.min_ter)
        if with_overrides:
            kept = (kept | self._forced_in) & ~self._forced_out
        staying = self._sum(kept)
        counted = kept | (staying == 0)[self._caption_of]
        with np.errstate(invalid="ignore"):
            abstractness = self._sum(self._weighted * counted) / self._sum(self._weight * counted)
        most = np.inf if settings.max_abstractness is None else settings.max_abstractness
        fits = self.reference_ter >= settings.fitting_ter
        fitting = np.bincount(self._caption_of_reference, fits, len(self._sizes))
        failures = [
            staying < settings.min_videos,
            fitting > settings.max_fitting_references,
            self.specificity < (settings.min_specificity or 0) - ROUNDING,
            abstractness < (settings.min_abstractness or 0) - ROUNDING,
            abstractness > most + ROUNDING,
        ]
        cause = np.select(failures, list(range(1, len(CAUSES) + 1)))
        return Verdicts(cause, abstractness, self._sizes - staying, kept, fits)

    def _sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._caption_of, values, len(self._sizes))


@dataclass(frozen=True)
class Agreement:
    """The filter's verdicts against reviewers'. A figure that is undefined is None."""

    passed_accepted: int
    passed_refused: int
    dropped_accepted: int
    dropped_refused: int
    decided: int
    share: float | None
    # Cohen's. Undefined where both always give one and the same answer.
    kappa: float | None


def agreement(passed: np.ndarray, accepted: np.ndarray) -> Agreement:
    both, filter_only, reviewer_only, neither = (
        int((ours & theirs).sum()) for ours in (passed, ~passed) for theirs in (accepted, ~accepted)
    )
    total, same = len(passed), both + neither
    by_chance = (both + filter_only) * (both + reviewer_only)
    by_chance += (neither + filter_only) * (neither + reviewer_only)
    room = total * total - by_chance
    return Agreement(
        *(both, filter_only, reviewer_only, neither),
        decided=total,
        share=same / total if total else None,
        kappa=(total * same - by_chance) / room if room else None,
    )
