"""How much a page may be asked to load for one clip."""

from pathlib import Path

import numpy as np

from curation.core.media.decoder import Decoder, decoding
from curation.core.media.info import browsers_decode, probe
from curation.core.media.tone_mapping import is_hdr

LONG_SIDE, SHORT_SIDE = 1280, 720
# How far a clip may run ahead of its bit rate, as for its first picture.
BUFFER_SECONDS = 2
# Six clips then take 15 MB.
_BYTES_PER_CLIP = 2_500_000
# Six clips at the highest rate play at once over 10 Mbit/s. Below the lowest, one is not clear.
_MIN_BIT_RATE, _MAX_BIT_RATE = 600_000, 1_500_000
# A player decodes from the key frame before the place that it is asked for.
_MAX_FRAMES_PER_KEY_FRAME = 300


def max_bit_rate(seconds: float) -> float:
    """Of picture and sound together, in a clip of this length."""
    return min(max(8 * _BYTES_PER_CLIP / (seconds + BUFFER_SECONDS), _MIN_BIT_RATE), _MAX_BIT_RATE)


def max_bytes(seconds: float) -> int:
    """The largest file that a page is given for a clip of this length."""
    return round(max_bit_rate(seconds) * (seconds + BUFFER_SECONDS) / 8)


def picture_suits_pages(decoder: Decoder) -> bool:
    """Whether the file is light, and its picture stream begins as one that pages can be given."""
    timeline, stream = decoder.timeline, decoder.stream
    gaps = np.diff([0, *timeline.key_times, timeline.end])
    short, long = sorted((stream.width, stream.height))
    if (
        stream.codec_context.name != "h264"
        or short > SHORT_SIDE
        or long > LONG_SIDE
        or decoder.path.stat().st_size > max_bytes(timeline.end)
        or round(gaps.max() / timeline.step) > _MAX_FRAMES_PER_KEY_FRAME
    ):
        return False
    [frame] = decoder.frames_at([0])
    return (
        browsers_decode(decoder, frame) and decoder.geometry(frame).as_stored and not is_hdr(frame)
    )


def suits_pages(path: Path | str) -> bool:
    """Whether browsers play the file as it is, load it quickly and can seek in it."""
    with decoding(path) as decoder:
        if not picture_suits_pages(decoder):
            return False
    info = probe(path)
    short, long = sorted((info.width, info.height))
    return info.browser_playable and short <= SHORT_SIDE and long <= LONG_SIDE
