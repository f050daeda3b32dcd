"""A copy of a video, or of a stretch of it, that every browser plays."""

import heapq
import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
from av.container import OutputContainer
from av.packet import Packet
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from curation.core.errors import InputError
from curation.core.media.decoder import Decoder, decoding
from curation.core.media.sound import SAMPLE_RATE, read_sound
from curation.core.media.timeline import clip_span
from curation.core.media.whole import written_whole
from jobs.progress import Progress, silent

__all__ = ["write_playable"]

_LONG_SIDE, _SHORT_SIDE = 1280, 720
_LEAST_RATE, _MOST_RATE = 10, 31


def write_playable(
    path: Path | str,
    target: Path,
    *,
    start: float | None = None,
    end: float | None = None,
    progress: Progress = silent,
) -> None:
    """Write an upright H.264 and AAC MP4 of at most 720p, with none of the original's metadata."""
    if target.exists() and Path(path).exists() and target.samefile(path):
        raise InputError(f"A playable copy of {target.name} cannot replace the original.")
    with decoding(path) as decoder:
        first, last = clip_span(decoder.path, decoder.duration(), start, end)
        with (
            written_whole(target) as partial,
            av.open(
                f"file:{partial.absolute()}", "w", "mp4", options={"movflags": "+faststart"}
            ) as output,
        ):
            pictures = _picture_packets(decoder, output, first, last, progress)
            sound = _sound_packets(decoder, output, first, last)
            # Merging starts both, so each has added its stream before anything is written.
            for packet in heapq.merge(pictures, sound, key=_decoding_time):
                output.mux(packet)


def _decoding_time(packet: Packet) -> float:
    return float((packet.dts or 0) * (packet.time_base or 0))


def _picture_packets(
    decoder: Decoder, output: OutputContainer, first: float, last: float, progress: Progress
) -> Iterator[Packet]:
    # A whole multiple or fraction of the usual rate, which keeps motion even.
    usual = 1 / decoder.timeline.step
    wanted = usual * math.ceil(_LEAST_RATE / usual - 0.01) / math.ceil(usual / _MOST_RATE)
    count = max(1, round((last - first) * wanted))
    rate = Fraction(count / max(last - first, 0.01)).limit_denominator(1001)
    frames = decoder.frames_at(first + (last - first) * (i + 0.5) / count for i in range(count))
    opening = next(frames)
    geometry = decoder.geometry(opening)
    short, long = sorted((geometry.width, geometry.height))
    factor = min(1, _LONG_SIDE / long, _SHORT_SIDE / short)
    width, height = (max(2, side - side % 2) for side in geometry.scaled(factor))

    stream = output.add_stream("libx264", rate, {"preset": "veryfast", "crf": "23"})
    stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
    codec = stream.codec_context
    codec.gop_size = math.ceil(2 * rate)
    codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
    # An HDR clip keeps its curve and primaries, so that the browser maps its tones.
    is_hdr = opening.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
    codec.color_trc = opening.color_trc if is_hdr else ColorTrc.BT709
    codec.color_primaries = opening.color_primaries if is_hdr else ColorPrimaries.BT709
    for index, frame in enumerate(chain([opening], frames)):
        if index % 100 == 0:
            progress("Making a playable copy", index, count)
        picture = geometry.yuv(frame, width, height)
        picture.pts, picture.time_base = index, 1 / rate
        yield from stream.encode(picture)
    yield from stream.encode(None)


def _sound_packets(
    decoder: Decoder, output: OutputContainer, first: float, last: float
) -> Iterator[Packet]:
    origin = decoder.timeline.origin
    chunks = read_sound(decoder.path, origin + first, origin + last)
    if (opening := next(chunks, None)) is None:
        return
    stream = output.add_stream("aac", SAMPLE_RATE, {"aac_coder": "fast"}, layout="stereo")
    written = 0
    for samples in chain([opening], chunks):
        frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout="stereo")
        frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
        frame.pts = written
        written += frame.samples
        yield from stream.encode(frame)
    yield from stream.encode(None)
