"""Turning a stored frame into the picture that a player shows: upright, with square pixels."""

import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from av.sidedata.sidedata import Type as SideDataType
from av.video.frame import VideoFrame
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter
from av.video.stream import VideoStream

from curation.core.media.container import check_size
from curation.core.media.tone_mapping import is_hdr, tone_map

_SCALING = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True)
class Geometry:
    width: int  # as shown
    height: int
    transposed: bool
    flipped_across: bool
    flipped_down: bool
    as_stored: bool
    # Shared by the frames of a file, since setting up a scaler costs more than using it.
    _scaler: VideoReformatter = field(default_factory=VideoReformatter)
    _hdr_scaler: VideoReformatter = field(default_factory=VideoReformatter)

    @classmethod
    def of(cls, path: Path, stream: VideoStream, frame: VideoFrame) -> "Geometry":
        width = max(1, round(frame.width * (stream.sample_aspect_ratio or 1)))
        check_size(path, width, frame.height)
        # A stored point (x, y) is shown at (ax + cy, bx + dy).
        a, b, c, d = 1, 0, 0, 1
        if (matrix := frame.side_data.get(SideDataType.DISPLAYMATRIX)) is not None:
            a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
        transposed = abs(b) > abs(a)
        across, down = (c < 0, b < 0) if transposed else (a < 0, d < 0)
        size = (frame.height, width) if transposed else (width, frame.height)
        as_stored = width == frame.width and not (transposed or across or down)
        return cls(*size, transposed, across, down, as_stored)

    def scaled(self, factor: float) -> tuple[int, int]:
        return max(1, round(self.width * factor)), max(1, round(self.height * factor))

    def rgb(self, frame: VideoFrame, width: int, height: int) -> np.ndarray:
        """uint8 (height, width, 3), for models and fingerprints. HDR is not tone-mapped."""
        size = self._stored_size(width, height)
        # FFmpeg's default conversion is quicker, and gives the pixels that others' scripts get.
        way = None if size == (frame.width, frame.height) else _SCALING
        stored = self._scaler.reformat(frame, *size, "rgb24", interpolation=way, threads=1)
        return np.ascontiguousarray(self._upright(stored.to_ndarray()))

    def shown(self, frame: VideoFrame, width: int, height: int) -> np.ndarray:
        """uint8 (height, width, 3), for people to look at on an ordinary screen."""
        if not is_hdr(frame):
            return self.rgb(frame, width, height)
        return np.ascontiguousarray(self._upright(self._tone_mapped(frame, width, height)))

    def yuv(self, frame: VideoFrame, width: int, height: int, matrix: Colorspace) -> VideoFrame:
        """A frame of even size for an ordinary screen, in limited-range yuv420p.

        It may be the frame that was given, if that is so already.
        """
        if is_hdr(frame):
            frame = VideoFrame.from_ndarray(self._tone_mapped(frame, width, height), "rgb24")
        stored = self._scaler.reformat(
            frame,
            *self._stored_size(width, height),
            "yuv420p",
            dst_colorspace=matrix,
            dst_color_range=ColorRange.MPEG,
            interpolation=_SCALING if frame.format.is_rgb else Interpolation.BICUBIC,
            threads=1,
        )
        if not (self.transposed or self.flipped_across or self.flipped_down):
            return stored
        upright = VideoFrame(width, height, "yuv420p")
        for source, target in zip(stored.planes, upright.planes, strict=True):
            _pixels(target)[:] = self._upright(_pixels(source))
        return upright

    def _tone_mapped(self, frame: VideoFrame, width: int, height: int) -> np.ndarray:
        size = self._stored_size(width, height)
        deep = self._hdr_scaler.reformat(frame, *size, "rgb48le", interpolation=_SCALING, threads=1)
        return tone_map(deep.to_ndarray(), frame)

    def _stored_size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.transposed else (width, height)

    def _upright(self, pixels: np.ndarray) -> np.ndarray:
        if self.transposed:
            pixels = pixels.swapaxes(0, 1)
        return pixels[:: -1 if self.flipped_down else 1, :: -1 if self.flipped_across else 1]


def _pixels(plane: VideoPlane) -> np.ndarray:
    rows = np.frombuffer(memoryview(plane), np.uint8, plane.height * plane.line_size)
    return rows.reshape(plane.height, plane.line_size)[:, : plane.width]
