"""A stretch of a file's sound as plain stereo samples."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from curation.core.media.container import open_video, read_packets

# Every browser plays these, so a source that has one is not resampled. The first is for others.
_SAMPLE_RATES = (48_000, 44_100)
# Time stamps are rounded, so smaller gaps and overlaps than this are not real.
_JITTER_SECONDS = 0.05


def sample_rate(container: InputContainer) -> int | None:
    """The rate at which to read the file's sound, or None if it has none."""
    if (stream := _sound_stream(container)) is None:
        return None
    return stream.rate if stream.rate in _SAMPLE_RATES else _SAMPLE_RATES[0]


def _sound_stream(container: InputContainer) -> AudioStream | None:
    return next((s for s in container.streams.audio if s.codec_context is not None), None)


def read_sound(path: Path, first: float, last: float, rate: int) -> Iterator[np.ndarray]:
    """float32 (2, n) chunks between two of the file's own time stamps; gaps become silence."""
    container, _ = open_video(path)
    with container:
        if (stream := _sound_stream(container)) is None:
            return
        if first - (container.start_time or 0) / av.time_base > 2:
            with suppress(av.FFmpegError):  # Reading from the start gives the same, more slowly.
                container.seek(int((first - 1) * av.time_base))
        written, total = 0, round((last - first) * rate)
        for time, samples in _stereo_chunks(container, stream, rate):
            position = written if time is None else round((time - first) * rate)
            if written and abs(position - written) < _JITTER_SECONDS * rate:
                position = written
            if position >= total:
                return
            while written < position:
                length = min(rate, position - written)
                yield np.zeros((2, length), np.float32)
                written += length
            kept = samples[:, written - position : total - position]
            if kept.size:
                yield np.ascontiguousarray(kept)
                written += kept.shape[1]


def _stereo_chunks(
    container: InputContainer, stream: AudioStream, rate: int
) -> Iterator[tuple[float | None, np.ndarray]]:
    # Broadcast recordings change layout midway, and a resampler takes only one.
    resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
    for packet in read_packets(container, stream):
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            continue
        for frame in frames:
            kind = (frame.format.name, frame.layout.name, frame.sample_rate)
            if kind not in resamplers:
                resamplers[kind] = av.AudioResampler("fltp", "stereo", rate, threads=1)
            for chunk in resamplers[kind].resample(frame):
                yield chunk.time, chunk.to_ndarray()
