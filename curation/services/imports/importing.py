"""One import: read and check every input first, then write. Running it again adds nothing."""

from collections import UserDict
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from curation.core.formats.records import VideoRecord
from curation.core.languages import language_name
from curation.core.media import FrameFolder
from curation.models import Collection, FeatureSet, Video
from curation.services.collections import totals
from curation.services.collections.language import language_warning, set_language
from curation.services.features.clip_features import cut_features
from curation.services.features.feature_sets import add_features
from curation.services.imports.card_facts import adopt_card_facts
from curation.services.imports.fetching import unfetched_notes, urls_to_fetch
from curation.services.imports.group_import import add_groups
from curation.services.imports.history import recording
from curation.services.imports.inputs import Inputs, read_inputs
from curation.services.imports.options import ImportRequest
from curation.services.imports.summary import count_splits
from curation.services.splits.drawing import join_relatives
from curation.services.videos.media import (
    add_files,
    cut_at_fixed_length,
    prepare_clips,
    repair_clips,
)
from curation.services.videos.new_clips import encode_the_rest
from curation.services.videos.records import ImportTally, add_records, listed_videos
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted, some_of
from jobs.server_paths import allowed_path


class _CheckedFiles(UserDict[str, Path | FrameFolder]):
    """Each is checked against the allowed folders at the moment that it is taken."""

    def __getitem__(self, video_id: str) -> Path | FrameFolder:
        video = super().__getitem__(video_id)
        allowed_path(str(video if isinstance(video, Path) else video.path))
        return video


def run_import(
    collection: Collection, request: ImportRequest, progress: Progress = silent
) -> ImportTally:
    names = [Path(getattr(request, kind)).name for kind in request.given]
    names += [request.hub] if request.hub else []
    title = ", ".join(names).encode(errors="replace").decode()
    title = title or ("downloads" if request.fetch else "language")
    with recording(collection, title, request=asdict(request), replace=request.replace):
        return _import(collection, request, progress)


def _import(collection: Collection, request: ImportRequest, progress: Progress) -> ImportTally:
    inputs, split = Inputs(), request.default_split
    newest = collection.videos.order_by("pk").values_list("pk", flat=True).last() or 0
    with ExitStack() as stack:
        read_inputs(collection, request, inputs, stack, progress)
        tally = ImportTally(
            skipped_files=inputs.skipped_files,
            problems=inputs.problems,
            notes=inputs.notes + inputs.ignored_columns,
        )
        if inputs.language != collection.language:
            set_language(collection, inputs.language)
            tally.notes.append(
                f"The collection's language is now {language_name(inputs.language)}."
            )
        for records in inputs.records:
            add_records(collection, records, tally, split=split, progress=progress)
        files = (
            _CheckedFiles(inputs.files) if request.videos in request.server_paths else inputs.files
        )
        added = add_files(collection, files, tally, progress=progress)
        if request.cut_seconds is not None:
            cut_at_fixed_length(collection, added, request.cut_seconds, tally, split=split)
        if inputs.features is not None:
            # Storing the videos may have taken hours since the job checked its paths.
            if request.features in request.server_paths:
                allowed_path(request.features)
            add_features(
                collection,
                inputs.feature_set,
                inputs.features,
                inputs.feature_width,
                tally,
                kind=inputs.feature_facts.get("kind", FeatureSet.Kind.IMPORTED),
                signature=inputs.feature_facts.get("signature", ""),
                progress=progress,
            )
        if split:
            named = {record.video_id for records in inputs.records for record in records}
            unnamed = dict.fromkeys([*added, *(inputs.features or ())]).keys() - named
            add_records(collection, [VideoRecord(i) for i in sorted(unnamed)], tally, split=split)
    for name, lines, default_split in inputs.groups:
        add_groups(collection, name, lines, default_split, tally, progress)
    urls = urls_to_fetch(collection, request, inputs)
    linked = [record.video_id for records in inputs.records for record in records if record.url]
    repair_clips(collection, added + linked, tally, urls=urls, progress=progress)
    prepare_clips(collection, tally, urls=urls, encode=request.encode, progress=progress)
    if request.encode:
        encode_the_rest(collection, tally, progress)
    cut_features(collection, tally, fps=request.features_fps, progress=progress)
    # Long files that are only there to be cut are not listed as videos.
    tally.videos -= collection.videos.filter(is_source=True, pk__gt=newest).count()
    tally.unplayable = totals.unplayable(collection).filter(pk__gt=newest).count()
    tally.notes += join_relatives(collection)
    tally.notes += adopt_card_facts(collection, inputs)
    if tally.repaired:
        repaired = counted(
            tally.repaired, "damaged clip or feature array", "damaged clips or feature arrays"
        )
        tally.notes.append(f"Repaired {repaired}.")
    tally.notes += unfetched_notes(collection, inputs, urls)
    tally.splits = _splits_of_named(collection, inputs, cut=request.cut_seconds is not None)
    _note_gaps(collection, tally)
    if warning := language_warning(collection):
        tally.notes.append(warning)
    return tally


def _splits_of_named(collection: Collection, inputs: Inputs, *, cut: bool) -> dict[str, int]:
    named = {record.video_id for records in inputs.records for record in records}
    named.update(*inputs.ids.values())
    rows = listed_videos(collection).values_list(
        "video_id", "source_video_id", "split", "split_origin"
    )
    return count_splits(
        None if origin == Video.SplitOrigin.DEFAULT else split
        for video_id, source, split, origin in rows
        if video_id in named or (cut and source in inputs.files)
    )


def _note_gaps(collection: Collection, tally: ImportTally) -> None:
    """Name the videos that lack a part which others in the collection have."""
    videos = listed_videos(collection).order_by("video_id")
    gaps = {
        "Blank, so left out of groups": videos.filter(clip__blank=True),
        "Without captions of their own": videos.filter(caption_count=0),
        "Without a file": videos.filter(clip=None, media_error=""),
    }
    if not videos.filter(caption_count__gt=0).exists():
        del gaps["Without captions of their own"]
    if not videos.exclude(clip=None).exists():
        del gaps["Without a file"]
    for title, lacking in gaps.items():
        if ids := list(lacking.values_list("video_id", flat=True)):
            tally.notes.append(f"{title}: {counted(len(ids), 'video')} ({some_of(ids)}).")
    copies = videos.exclude(copy_of=None).values_list("video_id", "copy_of__video_id")
    if pairs := [f"{copy} is a copy of {original}" for copy, original in copies]:
        tally.notes.append(f"Duplicates, so left out of groups: {some_of(pairs)}.")
