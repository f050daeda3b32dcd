"""Sentence vectors of videos, and search among them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from curation.core.encoders import SentenceVectors
from groupcap_common.progress import Progress
from groupcap_common.vectors import unit

# A video is the captions that are read of it, and a group its videos.
Video = tuple[str, ...]
Videos = tuple[Video, ...]


class Query(NamedTuple):
    """What is read for a group: its videos, and those `around` it with a share for each."""

    videos: Videos
    around: Videos
    shares: tuple[float, ...]


_VIDEOS_PER_BATCH = 1000
# A small bank says little about the spread of captions, so it is blended with this many
# imagined ones that have no mean and equal spread in every direction.
_IMAGINED_CAPTIONS = 100
_SHRINKAGE = 2.0


def video_vectors(
    encoder: SentenceVectors, groups: Iterable[Videos], progress: Progress
) -> dict[Video, np.ndarray]:
    """The mean caption vector of each distinct video."""
    videos = list(dict.fromkeys(video for group in groups for video in group))
    count, finished = sum(map(len, videos)), 0

    def report(stage: str, done: int = 0, total: int = 0) -> None:
        progress("Encoding the videos' captions", finished + done, count)

    means = {}
    for start in range(0, len(videos), _VIDEOS_PER_BATCH):
        some = videos[start : start + _VIDEOS_PER_BATCH]
        rows = encoder.encode([text for video in some for text in video], report)
        ends = np.cumsum([len(video) for video in some])
        for video, part in zip(some, np.split(rows, ends[:-1]), strict=True):
            means[video] = part.mean(axis=0)
        finished += len(rows)
    return means


class Whitening:
    """Damps the directions along which a bank's captions vary most, such as who is acting."""

    def __init__(self, vectors: np.ndarray) -> None:
        count, width = len(vectors) + _IMAGINED_CAPTIONS, vectors.shape[1]
        self._mean = vectors.sum(axis=0) / count
        centred = (vectors - self._mean).astype(np.float64)
        spread = (centred.T @ centred + np.eye(width) * _IMAGINED_CAPTIONS / width) / count
        variances, directions = np.linalg.eigh(spread)
        scales = np.sqrt(variances + _SHRINKAGE * variances.mean())
        self._matrix = (directions / scales).astype(np.float32)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return unit((vectors - self._mean) @ self._matrix)


def nearest(similarity: np.ndarray, count: int) -> np.ndarray:
    """The rows of the `count` highest values, highest first, and the earlier among equals."""
    rows = np.arange(len(similarity))
    if count < len(rows):
        rows = rows[similarity >= np.partition(similarity, -count)[-count]]
    return rows[np.argsort(-similarity[rows], kind="stable")[:count]]
