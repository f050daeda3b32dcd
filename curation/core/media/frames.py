"""Frames spread evenly over a clip's time."""

import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from av.video.frame import VideoFrame
from PIL import Image, ImageOps

from curation.core.media.decoder import Decoder, decoding
from curation.core.media.geometry import Geometry
from groupcap_common.errors import InputError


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
        geometry = None
        for frame in decoder.frames_at(even_times(*decoder.span(start, end), count)):
            geometry = geometry or decoder.geometry(frame)
            factor = 1 if size is None else size / min(geometry.width, geometry.height)
            yield geometry.rgb(frame, *geometry.scaled(factor))


class FrameSampler:
    """Takes the frames of `sample_frames` from a pass that others share, and keeps `fit(frame)`."""

    def __init__(
        self,
        decoder: Decoder,
        span: tuple[float, float],
        count: int,
        fit: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self.times: Sequence[float] = even_times(*span, count)
        self.frames: list[np.ndarray] = []
        self._decoder, self._fit = decoder, fit
        self._geometry: Geometry | None = None

    def take(self, frame: VideoFrame) -> None:
        geometry = self._geometry = self._geometry or self._decoder.geometry(frame)
        self.frames.append(self._fit(geometry.rgb(frame, geometry.width, geometry.height)))


def film_strip(path: Path | str, positions: Sequence[float], cell: tuple[int, int]) -> bytes:
    """A JPEG of the frames at rising positions from 0 to 1, side by side in cells of one size."""
    strip = Image.new("RGB", (cell[0] * len(positions), cell[1]))
    with decoding(path) as decoder:
        first, last = decoder.span(None, None)
        frames = decoder.frames_at(first + (last - first) * position for position in positions)
        geometry = None
        for place, frame in enumerate(frames):
            geometry = geometry or decoder.geometry(frame)
            factor = min(cell[0] / geometry.width, cell[1] / geometry.height)
            picture = Image.fromarray(geometry.shown(frame, *geometry.scaled(factor)))
            strip.paste(ImageOps.pad(picture, cell), (place * cell[0], 0))
    written = io.BytesIO()
    strip.save(written, "JPEG", quality=82)
    return written.getvalue()


def even_times(first: float, last: float, count: int) -> list[float]:
    """The middles of `count` equal stretches."""
    return [first + (last - first) * (i + 0.5) / count for i in range(count)]
