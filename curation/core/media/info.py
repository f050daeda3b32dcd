"""What a video file holds, and whether browsers play it as it is."""

from dataclasses import dataclass
from pathlib import Path

from av.video.frame import VideoFrame

from curation.core.media.decoder import Decoder, decoding

_BROWSER_PROFILES = ("Baseline", "Constrained Baseline", "Main", "High")
_BROWSER_BRANDS = ("iso", "mp4", "avc1", "M4V", "dash")
_BROWSER_SOUND = ("LC", "HE-AAC", "HE-AACv2")
# A phone plays up to six clips at once.
_BROWSER_PIXELS = 1920 * 1088


@dataclass(frozen=True)
class VideoInfo:
    duration: float  # seconds that really decode
    width: int  # as shown: upright, with square pixels
    height: int
    codec: str
    has_audio: bool
    browser_playable: bool
    truncated: bool


def probe(path: Path | str) -> VideoInfo:
    """Describe a file, or raise InputError with the reason why it cannot be used."""
    with decoding(path) as decoder:
        duration, frame = decoder.last_frame()
        geometry, timeline = decoder.geometry(frame), decoder.timeline
        truncated = timeline.cut_short or timeline.end - duration > max(0.25, 2 * timeline.step)
        return VideoInfo(
            duration=round(duration, 6),
            width=geometry.width,
            height=geometry.height,
            codec=decoder.stream.codec_context.codec.canonical_name,
            has_audio=bool(decoder.container.streams.audio),
            browser_playable=not truncated and geometry.as_stored and _is_plain_mp4(decoder, frame),
            truncated=truncated,
        )


def browsers_decode(decoder: Decoder, frame: VideoFrame) -> bool:
    """Whether they would play the picture stream that has this frame, if it were in an MP4."""
    return (
        decoder.stream.codec_context.name == "h264"
        and decoder.stream.profile in _BROWSER_PROFILES
        and frame.format.name in ("yuv420p", "yuvj420p")
        and not frame.interlaced_frame
        and frame.width * frame.height <= _BROWSER_PIXELS
    )


def _is_plain_mp4(decoder: Decoder, frame: VideoFrame) -> bool:
    container = decoder.container
    return (
        "mp4" in container.format.name
        # From the file's first box: the metadata can be a tag copied from an earlier file.
        and _brand(decoder.path).startswith(_BROWSER_BRANDS)
        and len(container.streams.video) == 1
        and browsers_decode(decoder, frame)
        and all(
            sound.codec_context is not None
            and sound.codec_context.name == "aac"
            and sound.profile in _BROWSER_SOUND
            for sound in container.streams.audio
        )
    )


def _brand(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(12)[8:].decode("latin-1")
