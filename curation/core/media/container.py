"""Opening one local video file, within limits, and nothing else."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.container import InputContainer
from av.packet import Packet
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from groupcap_common.errors import InputError

MAX_PIXELS = 8192 * 4320
MAX_SECONDS = 6 * 3600
_MAX_ASPECT = 50
_PICTURE_CODECS = ("mjpeg", "png", "bmp", "gif", "webp")

# Only formats that hold their own pictures. Playlists (HLS, DASH, concat) name other files.
_SELF_CONTAINED = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,gif,mxf,dv,rm,yuv4mpegpipe,ivf,nut,wtv,apng"
)
_OPTIONS = {
    "format_whitelist": _SELF_CONTAINED,
    "protocol_whitelist": "file",
    # Bounds the decoders' memory, yet lets most oversized files be refused with their size.
    "max_pixels": str(2 * MAX_PIXELS),
}


def open_video(path: Path) -> tuple[InputContainer, VideoStream]:
    """The open file, which the caller closes, and its main picture stream."""
    if not path.is_file():
        raise InputError(f"{path.name} is not there, or is not a file. Check the path.")
    if path.stat().st_size == 0:
        raise InputError(f"{path.name} is empty. Copy or download it again.")
    try:
        container = _open(path)
    except PermissionError as error:
        raise InputError(f"{path.name} may not be read. Check its permissions.") from error
    except av.FFmpegError as error:
        raise InputError(
            f"{path.name} cannot be opened as a video: it is damaged, cut short, a playlist or "
            "another kind of file. Replace it with a complete video file."
        ) from error
    try:
        return container, _main_stream(container, path)
    except BaseException:
        container.close()
        raise


def _open(path: Path, **options: str) -> InputContainer:
    # Without the prefix, a name with a colon would be read as a protocol.
    container = av.open(
        f"file:{path.absolute()}", "r", options=_OPTIONS | options, metadata_errors="replace"
    )
    # A decoder's threads last until it is collected, and a fork that collects it waits for ever.
    for stream in container.streams:
        if stream.codec_context is not None:
            stream.codec_context.thread_count = 1
    return container


def _open_headers(path: Path) -> InputContainer:
    """The streams as the file states them. No decoder is allowed to start."""
    return _open(path, codec_whitelist="none")


def holds_video(path: Path) -> bool:
    """Whether a file of any name is a video, by its headers."""
    with suppress(av.FFmpegError, OSError, UnicodeError):
        if path.is_file():
            with _open_headers(path) as container:
                return bool(_picture_streams(container))
    return False


def _picture_streams(container: InputContainer) -> list[VideoStream]:
    return [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]


def _stated_seconds(stream: VideoStream) -> float | None:
    if stream.duration and stream.time_base and "matroska" not in stream.container.format.name:
        return float(stream.duration * stream.time_base)
    tag = next((v for key, v in stream.metadata.items() if key.startswith("DURATION")), "")
    clock = re.fullmatch(r"(\d+):(\d+):(\d+(?:\.\d+)?)", tag)
    return 3600 * float(clock[1]) + 60 * float(clock[2]) + float(clock[3]) if clock else None


def _best_stream(streams: list[VideoStream]) -> VideoStream:
    """The default track, unless it is a cover picture that the file does not mark as one."""
    longest = max(_stated_seconds(stream) or 0 for stream in streams)

    def rank(stream: VideoStream) -> tuple[bool, bool, bool]:
        seconds = _stated_seconds(stream)
        brief = stream.frames == 1 or (seconds is not None and seconds < longest / 2)
        stills = stream.codec_context is None or stream.codec_context.name in _PICTURE_CODECS
        return brief, stills, not stream.disposition & Disposition.default

    return min(streams, key=rank)


def _main_stream(container: InputContainer, path: Path) -> VideoStream:
    moving = _picture_streams(container)
    if not moving:
        raise InputError(f"{path.name} has no picture, only sound or data. Use a video file.")
    stream = _best_stream(moving)
    if stream.codec_context is None:
        raise InputError(f"{path.name} uses a codec that FFmpeg lacks. Convert it to H.264.")
    if stream.width and stream.height:
        check_size(path, stream.width, stream.height)
    else:  # A decoder that refuses a picture for its size also forgets that size.
        with _open_headers(path) as headers:
            for stated in headers.streams.video:
                if stated.index == stream.index and stated.width and stated.height:
                    check_size(path, stated.width, stated.height)
    check_length(path, (container.duration or 0) / av.time_base)
    stream.codec_context.options = {"max_pixels": _OPTIONS["max_pixels"]}
    return stream


def too_many_pixels(path: Path, size: str) -> InputError:
    return InputError(
        f"{path.name} is {size}; the limit is {MAX_PIXELS:,} pixels a frame (8K). Scale it down."
    )


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise too_many_pixels(path, f"{width}x{height}")
    if max(width, height) > _MAX_ASPECT * min(width, height):
        raise InputError(
            f"{path.name} is {width}x{height}; one side may be at most {_MAX_ASPECT} times the "
            "other. Crop it."
        )


def check_length(path: Path, seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise InputError(
            f"{path.name} is longer than the limit of {MAX_SECONDS // 3600} hours. "
            "Split it into shorter files."
        )


def read_packets(container: InputContainer, *streams: Stream) -> Iterator[Packet]:
    """The packets up to the end of the file, or up to the damage that hides the rest."""
    is_avi = container.format.name == "avi"
    # PyAV raises IndexError at the end of a file in which a stream appeared midway.
    with suppress(av.InvalidDataError, av.EOFError, IndexError):
        for packet in container.demux(*streams):
            if is_avi:  # It stores no times of showing, and FFmpeg's guesses at them are uneven.
                packet.pts = packet.dts
            if packet.size:
                yield packet


@contextmanager
def named_errors(path: Path) -> Iterator[None]:
    """Report FFmpeg's complaints as the fault of this file; a full disk stays an OSError."""
    try:
        yield
    except av.FFmpegError as error:
        if isinstance(error, OSError) and not isinstance(error, PermissionError):
            raise
        raise InputError(
            f"{path.name} cannot be read ({error.strerror}). Convert it to H.264, or replace it."
        ) from error
