"""A copy of a playable clip that holds its pictures and its sound, and nothing else.

Cameras put places, times and serial numbers in tags, in data tracks, in boxes of their own and in
messages between the pictures. The copy takes only what is known to be needed, so none of these
has to be recognised.
"""

from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer
from av.packet import Packet
from av.video.stream import VideoStream

from curation.core.media.container import named_errors, open_video, read_packets
from curation.core.media.playable import write_playable
from curation.core.media.whole import written_whole

# H.264's units for slices of pictures, and for their sequence and picture parameters.
_NEEDED_UNITS = frozenset({1, 2, 3, 4, 5, 7, 8})
_SEI, _RECOVERY_POINT = 6, 6
# Without `bitexact`, the file would name FFmpeg's version.
_OPTIONS = {"movflags": "+faststart", "fflags": "+bitexact"}


class _CannotCopy(Exception):
    """The packets cannot be taken as they are."""


def write_stripped(path: Path, target: Path) -> None:
    """Write an MP4 with one picture track and at most one sound track. No quality is lost.

    The exception is a file that is not H.264 and AAC, or that hides frames behind an edit list, as
    one that was trimmed on a phone does. That is encoded again from what it shows.
    """
    try:
        _copy(path, target)
    except _CannotCopy:
        write_playable(path, target)
        _copy(target, target)


def _copy(path: Path, target: Path) -> None:
    with written_whole(target) as partial, named_errors(path):
        source, pictures = open_video(path)
        with source, av.open(f"file:{partial.absolute()}", "w", "mp4", options=_OPTIONS) as output:
            _copy_streams(source, pictures, output)


def _copy_streams(source: InputContainer, pictures: VideoStream, output: OutputContainer) -> None:
    sounds = [s for s in source.streams.audio if s.codec_context is not None][:1]
    header = pictures.codec_context.extradata or b""
    if pictures.codec_context.name != "h264" or len(header) < 7 or header[0] != 1:
        raise _CannotCopy
    if any(sound.codec_context.name != "aac" for sound in sounds):
        raise _CannotCopy
    copies = {s.index: output.add_stream_from_template(s) for s in (pictures, *sounds)}
    # The muxer then counts it. The stated one includes what is dropped.
    copies[pictures.index].codec_context.bit_rate = 0
    prefix_bytes = (header[4] & 3) + 1
    for packet in read_packets(source, pictures, *sounds):
        stream, content = packet.stream, bytes(packet)
        if stream is pictures:
            if packet.is_discard:
                raise _CannotCopy
            content = b"".join(_needed_units(content, prefix_bytes))
        if content:
            copy = Packet(content)
            copy.stream, copy.time_base = copies[stream.index], packet.time_base
            copy.pts, copy.dts, copy.duration = packet.pts, packet.dts, packet.duration
            copy.is_keyframe = packet.is_keyframe
            output.mux(copy)


def _needed_units(content: bytes, prefix_bytes: int) -> Iterator[bytes]:
    """Each unit follows its length, and keeps it."""
    start = 0
    while (body := start + prefix_bytes) < len(content):
        end = body + int.from_bytes(content[start:body])
        unit = content[body:end]
        if unit and (unit[0] & 31 in _NEEDED_UNITS or _is_recovery_point(unit)):
            yield content[start:end]
        start = end


def _is_recovery_point(unit: bytes) -> bool:
    """A message that marks where decoding may start, with no other message after it."""
    is_message = len(unit) > 3 and unit[0] & 31 == _SEI
    return is_message and unit[1] == _RECOVERY_POINT and len(unit) == unit[2] + 4
