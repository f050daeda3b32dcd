"""What the consensus captioner reads, and which method it uses."""

from dataclasses import dataclass

from curation.core.encoders import DEFAULT_TEXT_ENCODER
from curation.core.errors import InputError

__all__ = ["VARIANTS", "ConsensusSettings"]

_METHODS = ("weighted", "plain")
_MOST_NEIGHBOURS = 1000


@dataclass(frozen=True)
class ConsensusSettings:
    method: str = "weighted"
    neighbours: int = 150  # bank captions retrieved for a group
    max_videos: int = 32  # a group's first videos that have captions
    max_captions: int = 20  # a video's first captions
    encoder: str = DEFAULT_TEXT_ENCODER

    def __post_init__(self) -> None:
        if self.method not in _METHODS:
            raise InputError(
                f"There is no consensus method {self.method!r}. Choose {' or '.join(_METHODS)}."
            )
        if not 1 <= self.neighbours <= _MOST_NEIGHBOURS:
            raise InputError(f"Consensus takes from 1 to {_MOST_NEIGHBOURS:,} neighbours.")
        if min(self.max_videos, self.max_captions) < 1:
            raise InputError("Consensus must read at least one video, and one caption of each.")


VARIANTS = {
    "weighted": ConsensusSettings(),
    "plain": ConsensusSettings(method="plain", neighbours=30),
}
