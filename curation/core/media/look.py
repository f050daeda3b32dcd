"""A clip's poster, whether it is blank, and its fingerprint, from one pass over it."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from av.video.frame import VideoFrame
from PIL import Image

from curation.core.media.copies import FINGERPRINT_FRAMES, THUMBNAIL_SIDE, fingerprint
from curation.core.media.decoder import Decoder, decoding
from curation.core.media.frames import even_times

_POSTER_SIDE = 480
# Of 255: compression noise on a plain field stays below this, and a dim scene exceeds it.
_FLAT_RANGE = 10


@dataclass(frozen=True)
class ClipLook:
    poster: bytes  # JPEG
    blank: bool
    fingerprint: str


class LookSampler:
    """The poster is the frame nearest the middle that shows anything. Blank means none does."""

    def __init__(self, decoder: Decoder, span: tuple[float, float]) -> None:
        self.times: Sequence[float] = even_times(*span, FINGERPRINT_FRAMES)
        self._decoder = decoder
        self._thumbnails: list[np.ndarray] = []
        self._best_rank = (True, FINGERPRINT_FRAMES)

    def take(self, frame: VideoFrame) -> None:
        if not self._thumbnails:
            self._geometry = self._decoder.geometry(frame)
        thumbnail = self._geometry.rgb(frame, THUMBNAIL_SIDE, THUMBNAIL_SIDE)
        flat = all(np.ptp(thumbnail[..., colour]) <= _FLAT_RANGE for colour in range(3))
        rank = (flat, abs(len(self._thumbnails) - FINGERPRINT_FRAMES // 2))
        self._thumbnails.append(thumbnail)
        if rank < self._best_rank:
            self._best_rank, self._best_frame = rank, frame

    def look(self) -> ClipLook:
        geometry, poster = self._geometry, io.BytesIO()
        factor = min(1, _POSTER_SIDE / max(geometry.width, geometry.height))
        picture = Image.fromarray(geometry.shown(self._best_frame, *geometry.scaled(factor)))
        picture.save(poster, "JPEG", quality=82)
        thumbnails = np.stack(self._thumbnails)
        return ClipLook(poster.getvalue(), self._best_rank[0], fingerprint(thumbnails))


def inspect_clip(
    path: Path | str, *, start: float | None = None, end: float | None = None
) -> ClipLook:
    with decoding(path) as decoder:
        sampler = LookSampler(decoder, decoder.span(start, end))
        decoder.feed(sampler)
        return sampler.look()
