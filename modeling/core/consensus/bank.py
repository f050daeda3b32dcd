"""The captioned groups that the weighted method draws on."""

from collections.abc import Mapping, Sequence

import numpy as np

from curation.core.encoders import SentenceVectors
from groupcap_common.progress import Progress
from modeling.core.consensus.phrases import is_progressive
from modeling.core.consensus.vectors import Video, Whitening, unit, video_vectors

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

        # Groups overlap, so the captions of all a video's groups describe it, even if it has none.
        described = {v: np.zeros(encoder.width, np.float32) for group in members for v in group}
        for row, group in zip(self._rows, members, strict=True):
            for video in group:
                described[video] += self.vectors[row]
        means = video_vectors(encoder, [tuple(video_captions.values())], progress)
        for video, texts in video_captions.items():
            described[video] += self.whiten(unit(means[texts]))
        self._contexts = _group_vectors(described, members, encoder.width)
        # One step further, to what was written of videos that only look like a caption's own.
        around = {video: np.zeros(encoder.width, np.float32) for video in described}
        for context, group in zip(self._contexts, members, strict=True):
            for video in group:
                around[video] += context
        self._wide_contexts = _group_vectors(around, members, encoder.width)

    def context_similarity(self, queries: np.ndarray, wide: bool = False) -> np.ndarray:
        """(queries, sentences): a soft maximum of how like a query a sentence's groups are."""
        each = np.exp(_SHARPNESS * (queries @ (self._wide_contexts if wide else self._contexts).T))
        sums = np.array([np.bincount(self._rows, row) for row in each])
        return np.log(sums / self.repeats) / _SHARPNESS

    def spell(self, sentence: str) -> str:
        """A bank caption as it was written, and any other sentence in the bank's manner."""
        styled = (sentence.capitalize() if self._capitals else sentence) + "." * self._stops
        return self._spellings.get(sentence, styled)


def _group_vectors(
    videos: Mapping[str, np.ndarray], members: Sequence[Sequence[str]], width: int
) -> np.ndarray:
    units = {video: unit(vector) for video, vector in videos.items()}
    sums = [sum(units[video] for video in group) for group in members]
    return unit(np.array(sums, np.float32).reshape(-1, width))
