"""The captioned groups that the weighted method draws on."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from curation.core.encoders import SentenceVectors
from groupcap_common.progress import Progress
from groupcap_common.vectors import unit
from modeling.core.consensus.phrases import is_progressive
from modeling.core.consensus.vectors import Video, Whitening, video_vectors

# Built sentences read "a person is ...", so they suit only a bank whose captions often do.
_MIN_PROGRESSIVE_SHARE = 0.25
_SHARPNESS = 8.0


class Bank:
    """Each of `captions` was written for the videos at the same place in `members`.

    `sentences` are the distinct captions, in lower case and with no full stop.
    """

    def __init__(
        self,
        captions: Sequence[str],
        members: Sequence[Sequence[str]],
        video_captions: Mapping[str, Video],
        encoder: SentenceVectors,
        progress: Progress,
    ) -> None:
        keys = [caption.lower().rstrip(". ") for caption in captions]
        rows = {key: row for row, key in enumerate(dict.fromkeys(keys))}
        self.sentences = list(rows)
        self._rows = np.array([rows[key] for key in keys], np.int64)
        self.repeats = np.bincount(self._rows)
        self.progressive = sum(map(is_progressive, keys)) >= _MIN_PROGRESSIVE_SHARE * len(keys)
        self._spellings = dict(zip(reversed(keys), reversed(captions), strict=True))
        self._capitals = 2 * sum(caption[0].isupper() for caption in captions) > len(captions)
        self._stops = 2 * sum(caption.endswith(".") for caption in captions) > len(captions)

        vectors = encoder.encode(self.sentences, progress)
        self.whiten = Whitening(vectors)
        self.vectors = self.whiten(vectors)

        places = {video: n for n, video in enumerate(dict.fromkeys(chain.from_iterable(members)))}
        groups = [np.array([places[video] for video in group]) for group in members]
        # Groups overlap, so the captions of all a video's groups describe it, even if it has none.
        described = _by_video(self.vectors[self._rows], groups, len(places))
        if video_captions:
            means = video_vectors(encoder, [tuple(video_captions.values())], progress)
            own = unit(np.array([means[texts] for texts in video_captions.values()]))
            described[[places[video] for video in video_captions]] += self.whiten(own)
        self._contexts = _by_group(described, groups)
        # One step further, to what was written of videos that only look like a caption's own.
        self._wide_contexts = _by_group(_by_video(self._contexts, groups, len(places)), groups)

    def context_similarity(self, queries: np.ndarray, wide: bool = False) -> np.ndarray:
        """(queries, sentences): a soft maximum of how like a query a sentence's groups are."""
        each = np.exp(_SHARPNESS * (queries @ (self._wide_contexts if wide else self._contexts).T))
        sums = np.array([np.bincount(self._rows, row) for row in each])
        return np.log(sums / self.repeats) / _SHARPNESS

    def spell(self, sentence: str) -> str:
        """A bank caption as it was written, and any other sentence in the bank's manner."""
        styled = (sentence.capitalize() if self._capitals else sentence) + "." * self._stops
        return self._spellings.get(sentence, styled)


def _by_video(vectors: np.ndarray, groups: Sequence[np.ndarray], videos: int) -> np.ndarray:
    """For each video, the sum of its groups' vectors."""
    sums = np.zeros((videos, vectors.shape[1]), np.float32)
    for vector, group in zip(vectors, groups, strict=True):
        sums[group] += vector
    return sums


def _by_group(vectors: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    """For each group, the mean direction of its videos' vectors."""
    units = unit(vectors)
    sums = np.array([units[group].sum(axis=0) for group in groups], np.float32)
    return unit(sums.reshape(-1, vectors.shape[1]))
