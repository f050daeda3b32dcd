"""Videos that belong in one split: the clips of one source video, and the copies of one clip."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Coalesce, NullIf

from curation.models import Collection, Video
from curation.services.videos.records import listed_videos

# What the clips of one source have in common.
_SOURCE = Coalesce(
    *(NullIf(column, Value("")) for column in ("source_video_id", "url")),
    "video_id",
    output_field=TextField(),
)
# A query lists each of them up to three times.
_MAX_FOLLOWED = 300


class SplitVideo(NamedTuple):
    pk: int
    video_id: str
    split: str
    origin: str
    family: str

    @property
    def is_given(self) -> bool:
        return self.origin == Video.SplitOrigin.GIVEN


class Unions:
    """Disjoint sets of names. Each set goes by its first name."""

    def __init__(self, names: Iterable[str]) -> None:
        self._sizes = Counter(names)
        self._parents: dict[str, str] = {}

    def root(self, name: str) -> str:
        while name in self._parents:
            name = self._parents[name]
        return name

    def size(self, names: Iterable[str]) -> int:
        return sum(self._sizes[root] for root in set(map(self.root, names)))

    def join(self, names: Iterable[str]) -> None:
        first, *others = sorted(set(map(self.root, names)))
        for other in others:
            self._parents[other] = first
            self._sizes[first] += self._sizes[other]


def around(collection: Collection, ids: Sequence[str]) -> QuerySet[Video]:
    """The videos that have or were cut from these ids, and their relatives; if many, all videos."""
    listed = listed_videos(collection).annotate(source=_SOURCE)
    wanted = Q(video_id__in=ids) | Q(source_video_id__in=ids)
    known: list[int] = []
    while max(len(ids), len(known)) <= _MAX_FOLLOWED:
        rows = listed.filter(wanted).values_list("pk", "source", "copy_of")[: _MAX_FOLLOWED + 1]
        if len(rows) == len(known):
            return listed.filter(pk__in=known)
        known, sources, originals = map(list, zip(*rows, strict=True))
        wanted = Q(source__in=sources) | Q(pk__in=originals) | Q(copy_of__in=known)
    return listed


def videos_with_families(videos: QuerySet[Video]) -> list[SplitVideo]:
    """In order of id. Give whole families: `listed_videos`, or those `around` some ids."""
    rows = sorted(videos.values_list("video_id", "pk", "split", "split_origin", _SOURCE, "copy_of"))
    sources = {pk: source for _, pk, _, _, source, _ in rows}
    unions = Unions(sources.values())
    for _, pk, *_, original in rows:
        if original in sources:
            unions.join([sources[pk], sources[original]])
    return [
        SplitVideo(pk, name, split, origin, unions.root(source))
        for name, pk, split, origin, source, _ in rows
    ]
