"""Give videos their clips. Any worker may render one, and only the import itself saves it."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from curation.models import Clip, Collection, FeatureSet, MediaFile, Video
from curation.services.features import encoding
from curation.services.features.feature_sets import FeatureItem, write_shard
from curation.services.imports import journal
from curation.services.videos.damage import record_faults
from curation.services.videos.records import ImportTally, listed_videos
from curation.services.videos.rendering import Cut, Rendered, render_clips
from groupcap_common.parallel import step_count
from groupcap_common.progress import Progress
from groupcap_common.wording import counted
from jobs.fence import writing
from jobs.models import Lane
from jobs.sharing import fan_out, other_workers

_STAGE = "Preparing clips and posters"
# Cores idle at the end of each chunk, so chunks are large unless workers must share them evenly.
_MAX_CHUNK, _MAX_SHARED_CHUNK = 200, 64
_CHUNKS_PER_WORKER = 4
_CLIPS_PER_SHARD = 32

# A cut as JSON: its file's id, its start and its end.
_Place = tuple[int, float | None, float | None]


def give_clips(
    collection: Collection,
    cuts: Mapping[Video, Cut],
    tally: ImportTally,
    *,
    encode: bool,
    progress: Progress,
) -> None:
    """Render the clips that are new, and save each as it is done. A bad one goes in the tally."""
    keeper = _Keeper(cuts, tally)
    for key, clip in Clip.objects.in_bulk(list(keeper.videos), field_name="key").items():
        progress(_STAGE, 0, len(cuts))
        with writing():
            keeper.attach(key, clip)
    new = sorted(keeper.unsaved(), key=lambda cut: (cut.source.pk, cut.start or 0))
    if new and encode:
        keeper.feature_set = encoding.set_for_new_clips(collection, progress)

    def work(places: list[_Place], report: Progress) -> None:
        _render(places, keeper.feature_set, keeper.save, report)

    def collect(results: list[dict[str, Any]]) -> None:
        for result in results:
            keeper.save(Rendered.from_json(result))

    fan_out(
        [(cut.source.pk, cut.start, cut.end) for cut in new],
        work,
        size=_chunk_size(len(new)),
        kind="clips-chunk",
        arguments={"feature_set": keeper.feature_set and keeper.feature_set.pk},
        stage=_STAGE,
        progress=progress,
        collect=collect,
    )
    keeper.save_features()
    tally.problems += [keeper.problems[video] for video in cuts if video in keeper.problems]


def render_chunk(
    places: list[_Place], feature_set: FeatureSet | None, progress: Progress
) -> list[dict[str, Any]]:
    """Another worker's part of `give_clips`."""
    results: list[Rendered] = []
    _render(places, feature_set, results.append, progress)
    return [rendered.to_json() for rendered in results]


def encode_the_rest(collection: Collection, tally: ImportTally, progress: Progress) -> None:
    """Encode the clips that `give_clips` did not: earlier ones, and those of a stopped import."""
    if not listed_videos(collection).filter(clip__blank=False).exists():
        tally.notes.append("There is no playable video to encode.")
        return
    with journal.writing_to(None):
        feature_set = encoding.set_for_new_clips(collection, progress)
        tally.problems += encoding.fill_from_clips(feature_set, progress).problems
    encoded = counted(feature_set.entries.count(), "video")
    tally.notes.append(f"The features {feature_set} are ready for {encoded}.")


def _chunk_size(count: int) -> int:
    if not (others := other_workers(Lane.CPU)):
        return _MAX_CHUNK
    even = math.ceil(count / (_CHUNKS_PER_WORKER * (others + 1)))
    return min(max(even, 2 * step_count()), _MAX_SHARED_CHUNK)


def _render(
    places: list[_Place],
    feature_set: FeatureSet | None,
    keep: Callable[[Rendered], object],
    progress: Progress,
) -> None:
    encoder = encoding.checked_encoder(feature_set, progress) if feature_set else None
    sources = MediaFile.objects.in_bulk({pk for pk, _, _ in places})
    cuts = [Cut(sources[pk], _float(start), _float(end)) for pk, start, end in places]
    render_clips(cuts, encoder, keep, progress)


def _float(time: float | None) -> float | None:
    """A clip's key rests on its times as floats, and a database may give 10.0 back as 10."""
    return None if time is None else float(time)


class _Keeper:
    """Saves a clip together with the videos that show it, so that no clip is left without one."""

    def __init__(self, cuts: Mapping[Video, Cut], tally: ImportTally) -> None:
        self.feature_set: FeatureSet | None = None
        self.problems: dict[Video, str] = {}
        # By a clip's key, the videos that still wait for it.
        self.videos: dict[str, list[Video]] = defaultdict(list)
        self._cuts, self._tally = cuts, tally
        self._features: list[FeatureItem] = []
        for video, cut in cuts.items():
            self.videos[cut.key].append(video)

    def unsaved(self) -> list[Cut]:
        return [self._cuts[videos[0]] for videos in self.videos.values()]

    def attach(self, key: str, clip: Clip | None, error: str = "") -> None:
        for video in self.videos.pop(key):
            journal.update(Video.objects.filter(pk=video.pk), clip=clip, media_error=error)
            if clip:
                self._tally.clips += 1
            else:
                self.problems[video] = f"{video.video_id}: {error}"

    def save(self, rendered: Rendered) -> None:
        if (videos := self.videos.get(rendered.key)) is None:  # Its chunk ran twice.
            return
        if rendered.faults:
            record_faults(rendered.faults)
        source, start, end = cut = self._cuts[videos[0]]
        facts = {"media": source, "start": start, "end": end, "duration": cut.duration}
        with writing():
            clip = None
            if not rendered.error:
                clip = Clip.objects.get_or_create(key=cut.key, defaults=facts | rendered.fields)[0]
            self.attach(cut.key, clip, rendered.error)
        if self.feature_set and rendered.features is not None:
            self._features += [
                encoding.clip_item(self.feature_set, video.pk, cut.key, rendered.features)
                for video in videos
            ]
        if len(self._features) >= _CLIPS_PER_SHARD:
            self.save_features()

    def save_features(self) -> None:
        """They are the same as a later `encode` would make, and an undo treats them so."""
        if self.feature_set and self._features:
            with journal.writing_to(None):
                write_shard(self.feature_set, self._features)
            self._features = []
