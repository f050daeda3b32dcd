"""A copy of a video, or of a stretch of it, that every browser plays and loads quickly."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
from av.container import OutputContainer
from av.packet import Packet
from av.video.frame import PictureType
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from curation.core.media.decoder import Decoder, Sampler, decoding
from curation.core.media.frames import even_times
from curation.core.media.limits import (
    BUFFER_SECONDS,
    LONG_SIDE,
    SHORT_SIDE,
    max_bit_rate,
    suits_pages,
)
from curation.core.media.rewrap import can_rewrap, decodes_in_full, same_packets
from curation.core.media.sound import read_sound, sample_rate
from curation.core.media.tone_mapping import is_hdr
from curation.core.media.whole import written_whole
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress, silent

_MIN_FRAME_RATE, _MAX_FRAME_RATE = 10, 31
_SECONDS_PER_KEY_FRAME = 2
_SOUND_BIT_RATE = 64_000
# The rest of the limit is for the index, and for the sound encoder's overshoot.
_SHARE_FOR_STREAMS = 0.97
# With fewer bits a second, a busy scene is no clearer than at 540p, which is quicker to play.
_MIN_BIT_RATE_AT_720P = 1_000_000
# A narrower search for motion than the preset's. It saves a quarter of the time, and files are as
# large and as clear: `benchmarks.speed` checks both.
_X264 = {"preset": "veryfast", "crf": "23", "partitions": "i8x8,i4x4", "motion-est": "dia"}
# FFmpeg's numbers for the matrix of BT.601, and for none, which it reads as that.
_BT601_TAGS = (2, 5, 6)


def write_playable(
    path: Path | str,
    target: Path,
    *,
    start: float | None = None,
    end: float | None = None,
    progress: Progress = silent,
) -> None:
    """Write an upright H.264 and AAC MP4 that suits pages, without the original's metadata."""
    if target.exists() and Path(path).exists() and target.samefile(path):
        raise InputError(f"A playable copy of {target.name} cannot replace the original.")
    with decoding(path) as decoder:
        write_copy(decoder, decoder.span(start, end), target, progress=progress)


def write_copy(
    decoder: Decoder,
    span: tuple[float, float],
    target: Path,
    samplers: Sequence[Sampler] = (),
    progress: Progress = silent,
) -> None:
    """As `write_playable`, from an open file. The samplers get their frames from the same pass."""
    with written_whole(target) as partial:
        if span == decoder.span(None, None) and can_rewrap(decoder):
            is_sound = decodes_in_full(decoder, samplers, progress)
            samplers = ()
            if is_sound:
                _write(decoder, span, partial, lambda output: same_packets(decoder, output))
                if suits_pages(partial):
                    return
        _write(decoder, span, partial, lambda mp4: _encoded(decoder, mp4, span, samplers, progress))


def _write(
    decoder: Decoder,
    span: tuple[float, float],
    path: Path,
    pictures: Callable[[OutputContainer], Iterator[Packet]],
) -> None:
    with av.open(f"file:{path.absolute()}", "w", "mp4", options={"movflags": "+faststart"}) as mp4:
        sound = _sound_packets(decoder, mp4, *span)
        # Merging starts both, so each has added its stream before anything is written.
        for packet in heapq.merge(pictures(mp4), sound, key=_decoding_time):
            mp4.mux(packet)


def _decoding_time(packet: Packet) -> float:
    return float((packet.dts or 0) * (packet.time_base or 0))


def _encoded(
    decoder: Decoder,
    output: OutputContainer,
    span: tuple[float, float],
    samplers: Sequence[Sampler],
    progress: Progress,
) -> Iterator[Packet]:
    first, last = span
    # A whole multiple or fraction of the usual rate, which keeps motion even.
    usual = 1 / decoder.timeline.step
    wanted = usual * math.ceil(_MIN_FRAME_RATE / usual - 0.01) / math.ceil(usual / _MAX_FRAME_RATE)
    count = max(1, round((last - first) * wanted))
    rate = Fraction(count / max(last - first, 0.01)).limit_denominator(1001)
    frames = decoder.frames_at(even_times(first, last, count), samplers)
    opening = next(frames)
    geometry = decoder.geometry(opening)
    short, long = sorted((geometry.width, geometry.height))
    bit_rate = max_bit_rate(last - first)
    share = 1 if bit_rate >= _MIN_BIT_RATE_AT_720P else 540 / 720
    factor = min(1, share * LONG_SIDE / long, share * SHORT_SIDE / short)
    width, height = (max(2, side - side % 2) for side in geometry.scaled(factor))

    cap = int(_SHARE_FOR_STREAMS * bit_rate) - _SOUND_BIT_RATE
    limits = {"maxrate": str(cap), "bufsize": str(cap * BUFFER_SECONDS)}
    stream = output.add_stream("libx264", rate, {**_X264, **limits, "a53cc": "0"})
    stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
    codec = stream.codec_context
    codec.gop_size = math.ceil(_SECONDS_PER_KEY_FRAME * rate)
    # Under a cap, several threads write other bytes each time. One also leaves the server a core.
    codec.thread_count = 1
    # Browsers follow either tag, and converting a small clip costs nearly as much as encoding it.
    keeps_bt601 = opening.colorspace in _BT601_TAGS and not is_hdr(opening)
    matrix = Colorspace.ITU601 if keeps_bt601 else Colorspace.ITU709
    codec.colorspace, codec.color_range = matrix, ColorRange.MPEG
    codec.color_trc, codec.color_primaries = ColorTrc.BT709, ColorPrimaries.BT709
    tick = 1 / rate
    for index, frame in enumerate(chain([opening], frames)):
        if index % 100 == 0:
            progress("Making a playable copy", index, count)
        picture = geometry.yuv(frame, width, height, matrix)
        picture.pts, picture.duration, picture.time_base = index, 1, tick
        picture.pict_type = PictureType.NONE  # Or the encoder would repeat the original's choices.
        yield from stream.encode(picture)
    yield from stream.encode(None)


def _sound_packets(
    decoder: Decoder, output: OutputContainer, first: float, last: float
) -> Iterator[Packet]:
    if (rate := sample_rate(decoder.container)) is None:
        return
    origin = decoder.timeline.origin
    chunks = read_sound(decoder.path, origin + first, origin + last, rate)
    if (opening := next(chunks, None)) is None:
        return
    stream = output.add_stream("aac", rate, {"aac_coder": "fast"}, layout="stereo")
    stream.bit_rate = _SOUND_BIT_RATE
    written = 0
    for samples in chain([opening], chunks):
        frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout="stereo")
        frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
        frame.pts = written
        written += frame.samples
        yield from stream.encode(frame)
    yield from stream.encode(None)
