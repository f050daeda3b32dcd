"""Frames spread evenly over a clip's time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from av.video.frame import VideoFrame

from curation.core.errors import InputError
from curation.core.media.decoder import Decoder, decoding
from curation.core.media.timeline import clip_span

__all__ = ["sample_frames"]


def sample_frames(
    path: Path | str,
    count: int,
    *,
    start: float | None = None,
    end: float | None = None,
    size: int | None = None,
) -> np.ndarray:
    """uint8 RGB (count, H, W, 3), upright: the frames on show midway through equal stretches.

    With `size`, the shorter side is scaled to it and the shape is kept.
    """
    return np.stack(list(iterate_frames(path, count, start=start, end=end, size=size)))


def iterate_frames(
    path: Path | str,
    count: int,
    *,
    start: float | None = None,
    end: float | None = None,
    size: int | None = None,
) -> Iterator[np.ndarray]:
    """The same frames one by one, so that large ones need not be held together."""
    if count < 1 or (size is not None and size < 1):
        raise InputError("The number of frames and their size must be at least 1.")
    with decoding(path) as decoder:
        for frame in even_frames(decoder, count, start, end):
            geometry = decoder.geometry(frame)
            factor = 1 if size is None else size / min(geometry.width, geometry.height)
            yield geometry.rgb(frame, *geometry.scaled(factor))


def even_frames(
    decoder: Decoder, count: int, start: float | None, end: float | None
) -> Iterator[VideoFrame]:
    first, last = clip_span(decoder.path, decoder.duration(), start, end)
    return decoder.frames_at(first + (last - first) * (i + 0.5) / count for i in range(count))
