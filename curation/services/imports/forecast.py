"""What an import would change, from its inputs and the collection's rows. Nothing is written."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from curation.core import media
from curation.core.checksums import hash_file
from curation.core.formats.ids import split_clip_id
from curation.core.formats.missing import id_within
from curation.core.formats.records import VideoRecord
from curation.core.formats.times import clip_id
from curation.models import Collection, FeatureEntry, Member, Video, VideoCaption
from curation.services.features.feature_sets import array_key
from curation.services.imports.fetching import unfetched_notes, urls_to_fetch
from curation.services.imports.group_import import count_new_groups
from curation.services.imports.inputs import Inputs
from curation.services.imports.options import ImportRequest
from curation.services.imports.summary import count_splits
from curation.services.rows import among
from curation.services.splits.moving import plan_moves
from curation.services.videos.records import IMPORTED_CAPTIONS, captions_of
from curation.services.videos.replacing import what_depends_on
from curation.storage import scratch_folder
from groupcap_common.batches import chunks
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress
from groupcap_common.wording import counted, some_of


@dataclass
class _Video:
    """A video as it would be after the import. A new one has no `pk`."""

    pk: int | None = None
    split: str | None = None
    source: str = ""
    start: float | None = None
    url: str = ""
    # The checksum of its own file, or "new".
    file: str | None = None
    clip: int | None = None
    captions: int = 0
    is_source: bool = False


@dataclass
class Forecast:
    # Under the names that an ImportTally has for them.
    counts: Counter[str] = field(default_factory=Counter)
    splits: dict[str, int] = field(default_factory=dict)
    # By input, the ids that meet no video.
    unmatched: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def forecast_import(
    collection: Collection, request: ImportRequest, inputs: Inputs, progress: Progress
) -> Forecast:
    return _Forecaster(collection, request, inputs).run(progress)


def _duration(video: Path | media.FrameFolder) -> float:
    return media.probe(video).duration if isinstance(video, Path) else len(video.frames) / video.fps


def _checksum(video: Path | media.FrameFolder) -> str:
    if isinstance(video, Path):
        return hash_file(video)
    with scratch_folder() as folder:
        media.write_frames(video.frames, video.fps, folder / "frames.mp4")
        return hash_file(folder / "frames.mp4")


class _Forecaster:
    """It takes the steps of `run_import` in their order, on a copy of the videos in memory."""

    def __init__(self, collection: Collection, request: ImportRequest, inputs: Inputs) -> None:
        self.collection, self.request, self.inputs = collection, request, inputs
        self.result = Forecast()
        self.urls = urls_to_fetch(collection, request, inputs)
        rows = collection.videos.values_list(
            "video_id", "split_origin", "pk", "split", "source_video_id", "start", "url",
            "media__sha256", "clip", "caption_count", "is_source",
        )  # fmt: skip
        self.videos: dict[str, _Video] = {}
        for row in rows:
            self.videos[row[0]] = video = _Video(*row[2:])
            video.split = None if row[1] == Video.SplitOrigin.DEFAULT else video.split
        self.stored = set(self.videos)
        # The videos whose file, and whose captions, would be replaced.
        self.refiled: list[int] = []
        self.recaptioned: list[int] = []
        # The ids that the import names, with the split that it gives each.
        self.named: dict[str, str | None] = {}

    def run(self, progress: Progress) -> Forecast:
        for records in self.inputs.records:
            self._add_records(records)
        self._add_captions()
        self._add_files(progress)
        self._add_features()
        self._give_splits()
        self._mark_sources(self._add_groups())
        self._join_relatives()
        listed = [video for name in self.named if not (video := self.videos[name]).is_source]
        self.result.counts["videos"] = sum(video.pk is None for video in listed)
        self.result.splits = count_splits(video.split for video in listed)
        self._match_ids()
        self._note_downloads()
        self.result.notes += what_depends_on(self.collection, self.refiled, self.recaptioned)
        return self.result

    def _name(self, video_id: str, split: str | None) -> _Video:
        self.named[video_id] = split or self.named.get(video_id)
        if video_id not in self.videos:
            source, start, _ = split_clip_id(video_id) or ("", None, None)
            self.videos[video_id] = _Video(source=source, start=start)
        return self.videos[video_id]

    def _add_records(self, records: Iterable[VideoRecord]) -> None:
        split = self.request.default_split
        for record in records:
            video = self._name(record.video_id, record.split or split)
            video.url = record.url or video.url
            video.captions += len(record.captions)
            if record.source_video_id is not None or record.start is not None:
                video.source, video.start = record.source_video_id or "", record.start

    def _add_captions(self) -> None:
        given = defaultdict(list)
        for record in chain.from_iterable(self.inputs.records):
            if record.captions:
                given[record.video_id].append(record.captions)
        pks = [pk for name in given if (pk := self.videos[name].pk)]
        stored, imported = captions_of(pks), defaultdict(list)
        for some in chunks(pks if self.request.replace else ()):
            rows = VideoCaption.objects.filter(IMPORTED_CAPTIONS, video__in=among(some))
            for video, text in rows.values_list("video__pk", "text"):
                imported[video].append(text)
        for name, lists in given.items():
            pk = self.videos[name].pk or 0
            have = Counter(stored.get(pk, ()))
            if imported.get(pk, lists[0]) != lists[0]:
                have -= Counter(imported[pk])
                self.result.counts["replaced_captions"] += 1
                self.recaptioned.append(pk)
            for texts in lists:
                new = Counter(texts) - have
                self.result.counts["video_captions"] += new.total()
                have += new

    def _add_files(self, progress: Progress) -> None:
        split, seconds, others = self.request.default_split, self.request.cut_seconds, []
        for done, (video_id, given) in enumerate(self.inputs.files.items()):
            progress("Looking at video files", done, len(self.inputs.files))
            video = self._name(video_id, None)
            try:
                duration = _duration(given)
                is_other = bool(video.file or video.clip) and _checksum(given) != video.file
            except (InputError, PermissionError) as error:
                path = given if isinstance(given, Path) else given.path
                fault = str(error).replace(str(path), path.name)
                self.result.problems.append(f"{video_id}: {fault}")
                self.result.counts["unplayable"] += video.pk is None
                continue
            if is_other and not self.request.replace:
                others.append(video_id)
                continue
            self.result.counts["replaced_files"] += is_other
            self.refiled += [video.pk] if is_other and video.pk else []
            self.result.counts["files"] += not (video.file or video.clip)
            video.file = video.file or "new"
            self.named[video_id] = self.named[video_id] or split
            self._add_records(
                VideoRecord(clip_id(video_id, start, end), source_video_id=video_id, start=start)
                for start, end in (media.fixed_cuts(duration, seconds) if seconds else ())
            )
        if others:
            self.result.problems.append(
                f"The collection has another file for {counted(len(others), 'video')} "
                f"({some_of(others)}). Unless that is faulty, it stays, or needs --replace."
            )

    def _add_features(self) -> None:
        if (arrays := self.inputs.features) is None:
            return
        entries = FeatureEntry.objects.filter(
            feature_set__collection=self.collection, feature_set__name=self.inputs.feature_set
        )
        keys = dict(entries.values_list("video__video_id", "content_key"))
        for video_id in arrays:
            self._name(video_id, self.named.get(video_id) or self.request.default_split)
            if video_id not in keys:
                self.result.counts["features"] += 1
            elif self.request.replace and array_key(arrays[video_id]) != keys[video_id]:
                self.result.counts.update(["features", "replaced_features"])

    def _give_splits(self) -> None:
        given = [(name, self.videos[name], split) for name, split in self.named.items() if split]
        stored = {video.pk: split for _, video, split in given if video.pk}
        changes, pinned = plan_moves(self.collection, stored)
        moving, staying = [], []
        for name, video, split in given:
            if video.pk in pinned:
                staying.append(name)
                continue
            moving += [name] if video.split not in (None, split) else []
            video.split = split
        for title, ids in {
            "Moving to another split": moving,
            "Staying in their split, with groups that were imported or worked on": staying,
        }.items():
            if ids:
                self.result.notes.append(f"{title}: {counted(len(ids), 'video')} ({some_of(ids)}).")
        for title, groups in {
            "Moving with their videos": changes.following,
            "Going out of use, as their videos end in different splits": changes.torn,
        }.items():
            if groups:
                self.result.notes.append(f"{title}: {counted(len(groups), 'group')}.")

    def _add_groups(self) -> set[str]:
        """Returns the videos of groups that were worked on or have a caption."""
        frozen = Member.objects.filter(group__collection=self.collection, group__frozen=True)
        in_use = set(frozen.values_list("video__video_id", flat=True))
        for _, lines, split in self.inputs.groups:
            groups, captions = count_new_groups(self.collection, lines, split)
            self.result.counts.update(groups=groups, group_captions=captions)
            for line in lines:
                ids = [member.video_id for member in (*line.videos, *line.references)]
                in_use.update(ids if line.caption is not None else ())
                for video in (self._name(video_id, None) for video_id in ids):
                    video.split = video.split or line.split or split
        return in_use

    def _file_names(self) -> dict[str, str]:
        """The id of the file that stands for each id."""
        files = [name for name, video in self.videos.items() if video.file]
        return {id_within(name): name for name in files} | {name: name for name in files}

    def _mark_sources(self, in_use: set[str]) -> None:
        names, arrays = self._file_names(), self.inputs.features or ()
        sources = set()
        for name, video in self.videos.items():
            is_cut = video.start is not None
            if not video.file:
                sources.add(names.get(name))
                sources.add(names.get(video.source) if is_cut and not video.url else None)
            if is_cut and video.source in arrays and name not in arrays:
                sources.add(video.source)
        for name, video in self.videos.items():
            is_used = video.captions or name in in_use
            video.is_source = not is_used and (video.is_source or name in sources)

    def _join_relatives(self) -> None:
        listed = [(name, video) for name, video in self.videos.items() if not video.is_source]
        splits = {v.source or v.url or name: v.split for name, v in listed if v.split}
        for name, video in listed:
            video.split = video.split or splits.get(video.source or video.url or name)

    def _match_ids(self) -> None:
        """An id meets a video's file. Where there are no files, it meets any other input's id."""
        ids, files = self.inputs.ids, self._file_names()
        for kind, own in ids.items():
            others = self.stored.union(*(ids[other] for other in ids if other != kind))
            if kind in ("release", "urls") or (kind == "videos" and not others):
                continue
            if kind == "videos" or not files:
                others |= {self.videos[name].source for name in others}
                met = [name for name in own if others & self._ways_to(name)]
            else:
                sources = {video.source for video in self.videos.values() if video.clip}
                met = [name for name in own if self._has_file(name, files) or name in sources]
            self.result.unmatched[kind] = sorted(set(own).difference(met))

    def _ways_to(self, name: str) -> set[str]:
        return {name, id_within(name), self.videos[name].source or name}

    def _has_file(self, name: str, files: dict[str, str]) -> bool:
        video = self.videos[name]
        is_cut = video.start is not None and video.source in files
        return bool(video.clip or name in files or is_cut or video.url in self.urls)

    def _note_downloads(self) -> None:
        lacking = {video.url for video in self.videos.values() if not (video.file or video.clip)}
        self.result.counts["downloads"] = len(lacking & self.urls.keys())
        self.result.notes += unfetched_notes(self.collection, self.inputs, self.urls)
