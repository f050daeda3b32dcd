"""How groupcap's playable copies compare with ffmpeg's, in size and in likeness to the original."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import av
import numpy as np

from benchmarks.speed.video_peers import PeerClip, even_moments, frames_around, upright
from curation.core.media import max_bytes

_MAX_SIZE_RATIO = 1.05
_MAX_MEAN_SSIM_LOSS, _MAX_SSIM_LOSS = 0.002, 0.01
# Two tools may begin a cut on neighbouring frames, so a frame is held against the closest of five.
_REACH = 2


def _ssim(first: np.ndarray, second: np.ndarray) -> float:
    """Of two RGB pictures, over blocks of 8 by 8 pixels in each colour."""
    rows, columns = first.shape[0] // 8, first.shape[1] // 8
    a, b = (picture[: 8 * rows, : 8 * columns].astype(np.float32) for picture in (first, second))

    def means(values: np.ndarray) -> np.ndarray:
        return values.reshape(rows, 8, -1).mean(1).reshape(rows, columns, 8, 3).mean(2)

    mean_a, mean_b = means(a), means(b)
    squares, product = mean_a**2 + mean_b**2, mean_a * mean_b
    brightness = (2 * product + 2.55**2) / (squares + 2.55**2)
    detail = (2 * (means(a * b) - product) + 7.65**2) / (means(a * a + b * b) - squares + 7.65**2)
    return float((brightness * detail).mean())


def _likeness(copy: Path, seconds: float, originals: Sequence[Sequence[np.ndarray]]) -> float:
    scores = []
    for [frame], near in zip(
        frames_around(copy, even_moments((0, seconds))), originals, strict=True
    ):
        shown = upright(frame)
        coarse = shown[::4, ::4].astype(np.int16)
        scores.append(_ssim(shown, min(near, key=lambda one: np.abs(one[::4, ::4] - coarse).sum())))
    return float(np.mean(scores))


def _facts(copy: Path) -> tuple[float, tuple[int, int, bool]]:
    with av.open(copy) as file:
        video = file.streams.video[0]
        seconds = float(video.duration * video.time_base)
        return seconds, (video.width, video.height, bool(file.streams.audio))


def _last_packet(path: Path) -> bytes:
    with av.open(path) as file:
        return [bytes(packet) for packet in file.demux(video=0) if packet.size][-1]


def compare_copies(
    clips: Sequence[PeerClip], ours: dict[str, Path], peer_folder: Path
) -> tuple[str, bool]:
    """The comparison in words, and whether groupcap's copies are as small and as clear.

    A copy that holds the original's own stream is judged by the limit for pages alone.
    """
    scores, sizes, kept, alike = [], [], [], True
    for source, of_source in groupby(clips, lambda clip: clip.source):
        own = list(of_source)
        moments = [moment for clip in own for moment in even_moments(clip.span)]
        decoded = iter(frames_around(source, moments, _REACH))
        for clip in own:
            pair, seconds = (ours[clip.name], clip.copy(peer_folder)), clip.span[1] - clip.span[0]
            near = [[upright(f, clip.size) for f in next(decoded)] for _ in even_moments(clip.span)]
            scores.append([_likeness(copy, seconds, near) for copy in pair])
            sizes.append([copy.stat().st_size for copy in pair])
            kept.append(not clip.is_cut and _last_packet(source)[-8:] == _last_packet(pair[0])[-8:])
            (our_seconds, our_form), (peer_seconds, peer_form) = map(_facts, pair)
            alike &= our_form == peer_form and abs(our_seconds - peer_seconds) < 0.25
            alike &= sizes[-1][0] <= max_bytes(seconds)
    ssim, size, is_kept = np.array(scores), np.array(sizes), np.array(kept)
    ratio = np.divide(*size[~is_kept].sum(0))
    losses = ssim[:, 1] - ssim[:, 0]
    our_ssim, peer_ssim = ssim[~is_kept].mean(0)
    words = f"copies {ratio:.2f} times ffmpeg's size, SSIM {our_ssim:.4f} against {peer_ssim:.4f}"
    if is_kept.any():
        words += (
            f"; {is_kept.sum()} keep their own stream, at {np.divide(*size[is_kept].sum(0)):.2f} "
            f"times the size and SSIM {ssim[is_kept, 0].mean():.4f}"
        )
    as_clear = losses[~is_kept].mean() <= _MAX_MEAN_SSIM_LOSS and losses.max() <= _MAX_SSIM_LOSS
    return words, bool(alike and as_clear and ratio <= _MAX_SIZE_RATIO)
