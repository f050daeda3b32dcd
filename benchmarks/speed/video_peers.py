"""What a researcher's own script would do with a folder: ffmpeg, transformers and Faiss."""

import math
import pickle
import shlex
import subprocess
import sys
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.video.frame import VideoFrame

from benchmarks.speed.ingest_inputs import ffmpeg
from curation.core.encoders import DEFAULT_FRAMES, DEFAULT_VIDEO_ENCODER
from curation.core.media.limits import BUFFER_SECONDS, max_bit_rate
from groupcap_common.hub import fetch_model

Span = tuple[float, float]
# In a process of its own, since Faiss and torch can crash together.
_FAISS = """
import faiss, pickle, sys
vectors, size = pickle.load(sys.stdin.buffer)
faiss.normalize_L2(vectors)
index = faiss.IndexFlatIP(vectors.shape[1])
index.add(vectors)
pickle.dump(index.search(vectors, size)[1], sys.stdout.buffer)
"""


@dataclass(frozen=True)
class PeerClip:
    """A clip, with the size and frame rate of groupcap's copy of it."""

    name: str
    source: Path
    span: Span
    is_cut: bool
    size: tuple[int, int]
    rate: float

    def copy(self, folder: Path) -> Path:
        return folder / f"{self.name}.mp4"

    def commands(self, folder: Path) -> list[list[str]]:
        """One call for the copy, within groupcap's limits, and one for the poster."""
        (start, end), (width, height) = self.span, self.size
        cap = int(0.97 * max_bit_rate(end - start)) - 64_000
        cut = ["-ss", start, "-t", end - start] if self.is_cut else []
        coding = (
            f"-vf scale={width}:{height} -pix_fmt yuv420p -c:v libx264 -preset veryfast -crf 23 "
            f"-maxrate {cap} -bufsize {cap * BUFFER_SECONDS} -g {math.ceil(2 * self.rate)} "
            "-c:a aac -aac_coder fast -b:a 64k -ac 2 -map_metadata -1 -movflags +faststart"
        )
        factor = min(1, 480 / max(self.size))
        poster = f"-frames:v 1 -vf scale={round(width * factor)}:{round(height * factor)} -q:v 4"
        middle, picture = (start + end) / 2, self.copy(folder).with_suffix(".jpg")
        return [
            ffmpeg(*cut, "-i", self.source, *coding.split(), self.copy(folder)),
            ffmpeg("-ss", middle, "-i", self.source, *poster.split(), picture),
        ]


def run_in_turn(commands: Sequence[list[str]]) -> None:
    for command in commands:
        subprocess.run(command, check=True, capture_output=True)


def run_under_xargs(commands: Sequence[list[str]], processes: int) -> None:
    lines = "".join(f"{shlex.join(command[1:])}\n" for command in commands)
    xargs = ["xargs", "-P", str(processes), "-L", "1", "ffmpeg"]
    subprocess.run(xargs, input=lines, text=True, check=True, capture_output=True)


def frames_around(path: Path, moments: Sequence[float], reach: int = 0) -> list[list[VideoFrame]]:
    """Decode every frame, and keep the one on show at each moment, with `reach` on either side."""
    with av.open(path) as container:
        # An AVI stores no times of showing.
        is_avi, origin = container.format.name == "avi", (container.start_time or 0) / av.time_base
        packets = (packet for packet in container.demux(video=0) if packet.size)
        times = sorted(float((p.dts if is_avi else p.pts) * p.time_base) - origin for p in packets)
    places = [max(bisect_right(times, moment + 1e-4) - 1, 0) for moment in moments]
    around = [range(place - reach, place + reach + 1) for place in places]
    wanted = set().union(*around)
    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        kept = {n: frame for n, frame in enumerate(container.decode(video=0)) if n in wanted}
    return [[kept[n] for n in near if n in kept] for near in around]


def upright(frame: VideoFrame, size: tuple[int, int] | None = None) -> np.ndarray:
    turns = round(frame.rotation / 90)
    if size is None:
        return np.rot90(frame.to_ndarray(format="rgb24"), turns)
    width, height = size[::-1] if turns % 2 else size
    scaled = frame.reformat(width, height, interpolation="LANCZOS")
    return np.rot90(scaled.to_ndarray(format="rgb24"), turns)


def even_moments(span: Span, count: int = DEFAULT_FRAMES) -> list[float]:
    return [span[0] + (span[1] - span[0]) * (n + 0.5) / count for n in range(count)]


class Float32Encoder:
    """The checkpoint's own processor, and its vision tower in transformers, on all cores."""

    def __init__(self) -> None:
        from transformers import AutoImageProcessor, AutoModel

        folder = fetch_model(DEFAULT_VIDEO_ENCODER).path
        self._model = AutoModel.from_pretrained(folder).requires_grad_(False)
        self._processor = AutoImageProcessor.from_pretrained(folder, backend="pil")

    def features(self, path: Path, spans: Sequence[Span]) -> np.ndarray:
        """(clips, frames, width) for these stretches of a file, which is decoded once."""
        frames = frames_around(path, [moment for span in spans for moment in even_moments(span)])
        clips = []
        for first in range(0, len(frames), DEFAULT_FRAMES):
            pictures = [upright(frame) for [frame] in frames[first : first + DEFAULT_FRAMES]]
            pixels = self._processor(pictures, return_tensors="pt")["pixel_values"][0]
            pooled = self._model.vision_model(pixels).pooler_output
            clips.append(self._model.visual_projection(pooled).numpy())
        return np.array(clips)


def nearest(vectors: np.ndarray, size: int) -> np.ndarray:
    """Each vector's group, by Faiss's flat index."""
    asked = pickle.dumps((vectors, size))
    child = subprocess.run([sys.executable, "-c", _FAISS], input=asked, capture_output=True)
    child.check_returncode()
    return pickle.loads(child.stdout)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return (first * second).sum(-1) / lengths
