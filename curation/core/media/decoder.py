"""Decoding the frames that are on show at given times."""

import heapq
import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Protocol

import av
import numpy as np
from av.packet import Packet
from av.video.frame import VideoFrame

from curation.core.media.container import named_errors, open_video, read_packets
from curation.core.media.geometry import Geometry
from curation.core.media.timeline import clip_span, no_frames, read_timeline

_Timed = tuple[float, VideoFrame]
_ROUNDING = 1e-4
_MIN_FRAMES_TO_SEEK = 8
_REORDER_WINDOW = 8
# Here a packet's stamp says when its frame shows, before it is decoded.
_EXACT_STAMPS = ("mov", "matroska")


class Sampler(Protocol):
    """Wants the frames on show at some rising times, and is handed them in turn."""

    times: Sequence[float]

    def take(self, frame: VideoFrame) -> None: ...


class Decoder:
    """One open file. Each thread needs its own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.timeline = read_timeline(path)
        self.container, self.stream = open_video(path)
        self.met_damage = False
        self._tick = float(self.stream.time_base or 0)
        self._at_start = True
        self._duration: float | None = None
        self._frames: Iterator[_Timed] = iter(())
        self._shown: VideoFrame | None = None
        self._upcoming: _Timed | None = None
        self._asked = 0.0
        # When the frames that are asked for begin. Others before the last need not be decoded.
        self._wanted: set[float] = set()
        self._skip_before = -math.inf
        self._progressive: bool | None = None

    def geometry(self, frame: VideoFrame) -> Geometry:
        """Keep a clip's first, so that a change of size midway changes nothing."""
        return Geometry.of(self.path, self.stream, frame)

    def span(self, start: float | None, end: float | None) -> tuple[float, float]:
        return clip_span(self.path, self.duration(), start, end)

    def frames_at(
        self, times: Iterable[float], samplers: Sequence[Sampler] = ()
    ) -> Iterator[VideoFrame]:
        """The frame on show at each of the rising times. The samplers get theirs in passing.

        What no such frame depends on is not decoded. A call for later times goes on from where
        the last one stopped, so the consecutive clips of a long file cost one pass.
        """
        wishes: list[tuple[float, Sampler | None]] = [(time, None) for time in times]
        wishes += [(time, sampler) for sampler in samplers for time in sampler.times]
        wishes.sort(key=lambda wish: wish[0])
        self._want([time for time, _ in wishes])
        for time, sampler in wishes:
            if sampler is None:
                yield self._frame_at(time)
            else:
                sampler.take(self._frame_at(time))

    def feed(self, *samplers: Sampler) -> None:
        """Hand each sampler its frames, in one pass."""
        deque(self.frames_at((), samplers), maxlen=0)

    def last_frame(self) -> tuple[float, VideoFrame]:
        """The last frame that decodes, and when it stops showing."""
        self._shown, self._skip_before = None, -math.inf
        time, frame = deque(self._frames_from(self.timeline.end), maxlen=1)[0]
        length = float((frame.duration or 0) * (self.stream.time_base or 0))
        end = time + max(length, self.timeline.step)
        complete = self.timeline.end - end < self.timeline.step / 2
        return (self.timeline.end if complete else end), frame

    def duration(self) -> float:
        """How long the file plays. Only a file that looks damaged is decoded to find out."""
        if self._duration is None:
            self._duration = self.last_frame()[0] if self.timeline.cut_short else self.timeline.end
        return self._duration

    def _want(self, times: list[float]) -> None:
        if self._asked < self._skip_before and times and times[0] < self._skip_before:
            self._shown = None  # The last call was left midway, and may have skipped these.
        starts = self.timeline.frame_times
        places = np.searchsorted(starts, np.add(times, _ROUNDING), "right") - 1
        self._wanted = set(starts[places.clip(0)].tolist())
        self._skip_before = max(self._wanted, default=-math.inf)

    def _frame_at(self, time: float) -> VideoFrame:
        if (
            self._shown is None
            or time < self._asked
            or (self._upcoming and self._seek_pays(self._upcoming[0], time))
        ):
            self._frames = self._frames_from(time)
            _, self._shown = next(self._frames)
            self._upcoming = next(self._frames, None)
        while self._upcoming and self._upcoming[0] <= time + _ROUNDING:
            self._shown, self._upcoming = self._upcoming[1], next(self._frames, None)
        self._asked = time
        return self._shown

    def _key_before(self, time: float) -> int:
        return bisect_right(self.timeline.key_times, time + _ROUNDING) - 1

    def _seek_pays(self, position: float, time: float) -> bool:
        key = self._key_before(time)
        saved = self.timeline.key_times[key] - position if key > 0 else 0.0
        return saved > _MIN_FRAMES_TO_SEEK * self.timeline.step

    def _frames_from(self, time: float) -> Iterator[_Timed]:
        """At least one frame, beginning with one that shows no later than this, if any does."""
        key, stride = self._key_before(time), 1
        # A seek can land late, or in a damaged stretch: then step back, ever further.
        while key > 0:
            self._at_start = False
            try:
                self.container.seek(self.timeline.key_stamps[key], stream=self.stream)
            except av.FFmpegError:
                break
            frames = self._timed_frames()
            first = next(frames, None)
            if first and first[0] <= time + _ROUNDING and self._is_sound_landing(*first):
                return chain([first], frames)
            key, stride = key - stride, stride * 2
        if not self._at_start:
            self.container.close()
            self.container, self.stream = open_video(self.path)
        self._at_start = False
        frames = self._timed_frames()
        first = next(frames, None)
        if first is None:
            raise no_frames(self.path)
        return chain([first], frames)

    def _is_sound_landing(self, time: float, frame: VideoFrame) -> bool:
        if self.container.format.name != "mpeg":
            return frame.key_frame
        # A program stream stamps only some frames, and a seek can put a stamp on the wrong one.
        known = self.timeline.key_times[self._key_before(time)]
        return frame.key_frame and abs(known - time) <= _ROUNDING

    def _timed_frames(self) -> Iterator[_Timed]:
        # AVI stamps frames in decoding order, so there the stamps are sorted and dealt out again.
        window = _REORDER_WINDOW if self.container.format.name == "avi" else 0
        waiting: deque[VideoFrame] = deque()
        times: list[float] = []
        time = -self.timeline.step
        for frame in self._decoded_frames():
            if frame.pts is None:
                time += self.timeline.step
            else:
                time = frame.pts * self._tick - self.timeline.origin
            waiting.append(frame)
            heapq.heappush(times, time)
            if len(waiting) > window:
                yield heapq.heappop(times), waiting.popleft()
        yield from zip(sorted(times), waiting, strict=True)

    def _decoded_frames(self) -> Iterator[VideoFrame]:
        codec = self.stream.codec_context
        can_skip = codec.name == "h264" and self.container.format.name.startswith(_EXACT_STAMPS)
        for packet in chain(read_packets(self.container, self.stream), [None]):
            if can_skip:
                codec.skip_frame = "NONREF" if self._is_unwanted(packet) else "DEFAULT"
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                self.met_damage = True
                continue  # As in a player, a damaged frame leaves the one before on show.
            for frame in frames:
                self.met_damage |= frame.is_corrupt
                self._progressive = not frame.interlaced_frame and self._progressive is not False
                yield frame

    def _is_unwanted(self, packet: Packet | None) -> bool:
        # The two fields of an interlaced frame may come in packets of their own.
        if packet is None or packet.pts is None or not self._progressive:
            return False
        time = packet.pts * self._tick - self.timeline.origin
        return time < self._skip_before and time not in self._wanted


@contextmanager
def decoding(path: Path | str) -> Iterator[Decoder]:
    with named_errors(Path(path)):
        decoder = Decoder(Path(path))
        try:
            yield decoder
        finally:
            decoder.container.close()
