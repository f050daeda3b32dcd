"""When a file's frames are shown, learnt from its packets without decoding them.

Times are seconds on a player's clock: zero is where the file's first stream begins.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import av
import numpy as np

from curation.core.media.container import check_length, open_video, read_packets
from groupcap_common.errors import InputError

# These have no index, and seek by decoding time.
_SEEK_BY_DTS = ("mpegts", "mpeg", "mpegvideo", "avi")


@dataclass(frozen=True, eq=False)
class Timeline:
    origin: float  # the file's own time stamp at zero
    end: float  # when the last stored frame stops showing
    step: float  # the usual time between frames
    frame_times: np.ndarray  # rising
    key_times: tuple[float, ...]
    key_stamps: tuple[int, ...]  # what to ask the demuxer for, to reach each key frame
    cut_short: bool  # the header promises more than the file holds


def read_timeline(path: Path) -> Timeline:
    """Remembered while the file is unchanged, so that its many clips cost one reading."""
    status = path.stat() if path.is_file() else None
    return _read(path.absolute(), status and (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=32)
def _read(path: Path, version: object) -> Timeline:
    container, stream = open_video(path)
    with container:
        origin = (container.start_time or 0) / av.time_base
        tick = float(stream.time_base or 0)
        by_dts = container.format.name in _SEEK_BY_DTS
        times: list[float] = []
        keys: list[tuple[float, int]] = []
        last, last_length, others_end, stored, final = -math.inf, 0.0, 0.0, 0, None
        # Fractions cost more than reading a packet does.
        ticks = {other.index: float(other.time_base or 0) for other in container.streams}
        for packet in read_packets(container):
            stamp = packet.pts if packet.pts is not None else packet.dts
            index = packet.stream_index
            stored += index == stream.index
            if stamp is None or not ticks.get(index):
                continue
            if index != stream.index:
                ends = (stamp + (packet.duration or 0)) * ticks[index] - origin
                others_end = max(others_end, ends)
                continue
            time = stamp * tick - origin
            check_length(path, time)
            final = packet
            if packet.is_keyframe:
                keys.append((time, packet.dts if by_dts and packet.dts is not None else stamp))
            if not packet.is_discard:
                times.append(time)
                if time > last:
                    last, last_length = time, (packet.duration or 0) * tick
        if final is None or not times:
            raise no_frames(path)
        # A download that reserved its space and then stopped ends in zeros.
        broken = final.is_corrupt or not any(bytes(final))
        frame_times = np.unique(times)
        gaps = np.diff(frame_times)
        step = float(np.median(gaps)) if len(gaps) else last_length or 0.04
        # Some muxers give the last frame no length, or a single tick.
        end = last + (last_length if last_length > min(step / 2, 0.002) else step)
        promised = (container.duration or 0) / av.time_base
        if "matroska" in container.format.name:
            promised -= max(origin, 0)  # Matroska states where it ends, not how long it is.
        if container.format.name == "avi":  # FFmpeg scales an AVI's duration to the bytes present.
            promised = stream.frames * tick
        ends_early = promised - max(end, others_end) > max(0.25, 2 * step)
        lacks_frames = "mp4" in container.format.name and stored < len(stream.index_entries)
        keys.sort()
        return Timeline(
            origin=origin,
            end=end,
            step=step,
            frame_times=frame_times,
            key_times=tuple(time for time, _ in keys),
            key_stamps=tuple(stamp for _, stamp in keys),
            cut_short=broken or ends_early or lacks_frames,
        )


def no_frames(path: Path) -> InputError:
    return InputError(f"No frame of {path.name} decodes. Replace it with a complete video file.")


def clip_span(
    path: Path, duration: float, start: float | None, end: float | None
) -> tuple[float, float]:
    """The stretch asked for. An end past the file's is brought in, as annotations round up."""
    first = 0.0 if start is None else start
    if not 0 <= first < math.inf or (end is not None and not end > first):
        raise InputError(
            f"A clip of {path.name} cannot run from {first:g} s to "
            f"{duration if end is None else end:g} s. Start at 0 or later, and end after the start."
        )
    if first >= duration:
        raise InputError(
            f"A clip of {path.name} starts at {first:g} s, but the video ends at "
            f"{duration:.2f} s. Check the times, and that the file is complete."
        )
    return first, duration if end is None else min(end, duration)
