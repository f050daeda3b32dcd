"""The plain method: of the nearest bank captions, the one that agrees most with the others."""

from collections.abc import Sequence

import numpy as np

from curation.core.encoders import SentenceVectors
from groupcap_common.progress import Progress
from groupcap_common.vectors import unit
from modeling.core.consensus.agreement import Agreement
from modeling.core.consensus.vectors import Query, nearest, video_vectors

_TEMPERATURE = 0.1


class PlainMethod:
    def __init__(
        self, captions: Sequence[str], neighbours: int, encoder: SentenceVectors, progress: Progress
    ) -> None:
        self._captions = captions
        self._neighbours = neighbours
        self._encoder = encoder
        self._vectors = encoder.encode(captions, progress)
        self._agreement = Agreement(captions)

    def caption(self, queries: Sequence[Query], progress: Progress) -> list[str]:
        groups = [query.videos for query in queries]
        vectors = video_vectors(self._encoder, groups, progress)
        written = []
        for done, videos in enumerate(groups):
            progress("Choosing captions", done, len(groups))
            similarity = self._vectors @ unit(sum(vectors[video] * len(video) for video in videos))
            rows = nearest(similarity, self._neighbours)
            pool = [self._captions[row] for row in rows]
            table = self._agreement.table(pool, pool)
            np.fill_diagonal(table, 0)
            written.append(pool[(table @ np.exp(similarity[rows] / _TEMPERATURE)).argmax()])
        return written
