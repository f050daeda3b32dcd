"""Take video files into storage, and make from them the clips that pages play."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.utils import timezone

from curation.core import media
from curation.core.checksums import hash_file
from curation.core.formats.ids import split_clip_id
from curation.core.formats.missing import id_within
from curation.core.formats.records import VideoRecord
from curation.core.formats.times import clip_id
from curation.models import (
    CLIP_FILES,
    Clip,
    Collection,
    DamagedFile,
    MediaFile,
    ReplacedFile,
    Video,
    damaged_clips,
)
from curation.services.groups.derived import refresh_availability
from curation.services.imports import journal
from curation.services.imports.journal import Part
from curation.services.rows import save_fields
from curation.services.videos.damage import (
    check_files,
    record_faults,
    recorded_faults,
    refresh_groups_that_play,
)
from curation.services.videos.new_clips import give_clips
from curation.services.videos.records import (
    ImportTally,
    add_records,
    ensure_videos,
    listed_videos,
    mark_sources,
)
from curation.services.videos.rendering import Cut, render_clip
from curation.services.videos.replacing import drop_clips, shown_through
from curation.storage import (
    fault_of,
    local_copy,
    name_by_content,
    scratch_folder,
    store_by_content,
    store_file,
)
from groupcap_common.batches import chunks
from groupcap_common.errors import InputError, UserError
from groupcap_common.parallel import parallel_steps
from groupcap_common.progress import Progress, held_at, silent
from groupcap_common.wording import counted, some_of
from jobs.fence import writing

_ORIGINALS = "media/originals"


class _Examined(NamedTuple):
    """What was learnt of a file ahead of its turn."""

    version: tuple[int, ...]
    digest: str
    info: media.VideoInfo | None


def add_files(
    collection: Collection,
    files: Mapping[str, Path | media.FrameFolder],
    tally: ImportTally,
    *,
    progress: Progress = silent,
) -> list[str]:
    """Store each file under its video id, and return the ids that now have that file.

    A file that cannot be read is named in the tally, and the others still go in. One that is
    stored already repairs its stored copy, if that is damaged. A video keeps a sound file that it
    has, unless the import replaces.
    """
    added = []
    for video_id, given, examined, still_at in _examined_ahead(files, progress):
        path = given if isinstance(given, Path) else given.path
        stored, error = None, ""
        try:
            stored = _store_given(given, examined, tally, still_at)
            _replace_damaged_original(collection.videos.all(), video_id, stored, tally)
        except (InputError, PermissionError) as failure:
            error = str(failure).replace(str(path), path.name)
        with writing():
            video = ensure_videos(collection, [video_id], tally)[video_id]
            row = Video.objects.filter(pk=video.pk)
            if video.clip_id or video.media_id:
                if stored is None:
                    tally.problems.append(f"{video_id} keeps the file that it has: {error}")
                    continue
                if stored.pk == video.media_id:
                    journal.note_brought(row, Part.MEDIA, Part.CLIP)
                elif journal.is_replacing():
                    drop_clips(collection, shown_through(video))
                    _attach(video, stored)
                    tally.replaced_files += 1
                elif _may_replace(video, stored):
                    _attach(video, stored)
                else:
                    tally.problems.append(
                        f"{path.name} was left out: the collection has another file for "
                        f"{video_id}, and captions may rest on it. Rename the new file, or let it "
                        "take the other's place (--replace)."
                    )
                    continue
            elif stored:
                _attach(video, stored)
            else:
                journal.update(row, media_error=error)
                tally.problems.append(f"{video_id}: {error}")
                continue
        added.append(video_id)
        if stored and stored.truncated:
            tally.notes.append(
                f"{path.name} is cut short or damaged: its first {stored.duration:.1f} s are used."
            )
    return added


def _examined_ahead(
    files: Mapping[str, Path | media.FrameFolder], progress: Progress
) -> Iterator[tuple[str, Path | media.FrameFolder, _Examined | None, Progress]]:
    """Each file in its turn, while the other cores hash and probe those that follow."""

    def examine(video_id: str, _: Progress) -> _Examined | None:
        # A file that fails here is read again in its turn, which reports the fault.
        with suppress(UserError, OSError):
            if isinstance(path := files[video_id], Path):
                version, digest = _version(path), hash_file(path)
                is_new = not default_storage.exists(name_by_content(path, _ORIGINALS, digest))
                return _Examined(version, digest, media.probe(path) if is_new else None)
        return None

    with parallel_steps() as steps:
        ahead = steps.start_ahead(partial(examine, video_id) for video_id in files)
        for done, (video_id, step) in enumerate(zip(files, ahead, strict=True)):
            still_at = held_at(progress, "Reading video files", done, len(files))
            examined = steps.result(step, still_at)
            yield video_id, files[video_id], examined, still_at


def _version(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _may_replace(video: Video, stored: MediaFile) -> bool:
    """A faulty file gives way to another, unless workers have been shown it."""
    faulty = bool(
        video.media_error
        or (video.media and video.media.truncated)
        or (video.clip and video.clip.blank)
    )
    if not faulty or stored.pk == video.media_id:
        return False
    groups = video.members.filter(group__frozen=True)
    # Damage makes a group unready, whether or not workers saw it before.
    if not damaged_clips().filter(videos=video).exists():
        groups = groups.filter(group__ready=True)
    return not (video.clip_id and groups.exists())


def _replace_damaged_original(
    videos: QuerySet[Video],
    video_id: str,
    stored: MediaFile,
    tally: ImportTally,
    *,
    downloaded: bool = False,
) -> None:
    """Let another file take the place of a video's damaged original, if it shows the same.

    A video that is fetched a second time seldom has the same bytes. `prepare_clips` cuts it anew.
    """
    video = videos.filter(video_id=video_id).select_related("media", "clip__media").first()
    if video is None:
        return
    original = video.clip.media if video.clip else video.media
    if original is None or original == stored or not check_files([original.file]):
        return
    # A file under the name of a video that was cut from another is that cut.
    is_cut = video.media is None and not downloaded
    affected = videos.filter(pk=video.pk) if is_cut else videos.filter(clip__media=original)
    for clip in Clip.objects.filter(pk__in=affected.values("clip")):
        if not _shows(stored, clip, *((None, None) if is_cut else (clip.start, clip.end))):
            return
    with writing():
        journal.update(affected, clip=None)
        owners = affected if is_cut else videos.filter(media=original)
        journal.update(owners, media=stored, media_error="")
    tally.notes.append(f"The stored file of {video_id} was damaged, and the new one replaces it.")


def _shows(file: MediaFile, clip: Clip, start: float | None, end: float | None) -> bool:
    with local_copy(file.file) as path:
        fingerprint = media.inspect_clip(path, start=start, end=end).fingerprint
    # Still clips are nobody's copies, so they must match exactly.
    return fingerprint == clip.fingerprint or bool(
        media.find_copies(
            [clip.fingerprint, fingerprint], [clip.duration, Cut(file, start, end).duration]
        )
    )


def _attach(video: Video, stored: MediaFile) -> None:
    journal.update(Video.objects.filter(pk=video.pk), media=stored, clip=None, media_error="")


def _store_given(
    given: Path | media.FrameFolder,
    examined: _Examined | None,
    tally: ImportTally,
    progress: Progress,
) -> MediaFile:
    if isinstance(given, Path):
        is_current = examined is not None and examined.version == _version(given)
        return _store(given, tally, examined if is_current else None)
    with scratch_folder() as folder:
        media.write_frames(given.frames, given.fps, folder / "frames.mp4", progress)
        return _store(folder / "frames.mp4", tally)


def _store(path: Path, tally: ImportTally, examined: _Examined | None = None) -> MediaFile:
    digest = examined.digest if examined else hash_file(path)
    if known := MediaFile.objects.filter(sha256=digest).first():
        if fault_of(known.file):
            store_file(path, known.file)
            tally.repaired += 1
        record_faults({known.file: None})
        return known
    info = examined.info if examined and examined.info else media.probe(path)
    name = store_by_content(path, _ORIGINALS, digest=digest)
    with writing():
        return MediaFile.objects.get_or_create(
            sha256=digest, defaults={"file": name, **vars(info)}
        )[0]


def cut_at_fixed_length(
    collection: Collection,
    video_ids: list[str],
    seconds: float,
    tally: ImportTally,
    *,
    split: str | None = None,
) -> None:
    """List the clips of these videos' files. `prepare_clips` then cuts them."""
    records = []
    for some in chunks(video_ids):
        sources = collection.videos.filter(video_id__in=some).exclude(media=None)
        facts = ("video_id", "media__duration", "split", "split_origin")
        for source, duration, own, origin in sources.order_by("pk").values_list(*facts):
            given = own if split is None and origin == Video.SplitOrigin.GIVEN else None
            records += [
                VideoRecord(clip_id(source, start, end), [], [], given, source, start, end)
                for start, end in media.fixed_cuts(duration, seconds)
            ]
    add_records(collection, records, tally, split=split)


def prepare_clips(
    collection: Collection,
    tally: ImportTally,
    *,
    urls: Mapping[str, bool],
    encode: bool = False,
    progress: Progress = silent,
) -> None:
    """Give a clip to each video that can now have one, whichever of its parts arrived last.

    `urls` has the addresses that may be downloaded, and whether each may be a private one. With
    `encode`, a new clip's features are computed from the same pass over its file.
    """
    downloads = _download(collection, tally, urls, progress)
    stored = collection.videos.exclude(media=None).order_by("-pk")
    files = dict(stored.values_list("video_id", "media"))
    # The file that stands for each id. One that has that very name wins.
    names = {id_within(name): name for name in files} | {name: name for name in files}
    mark_sources(collection, _source_files(collection, names) if names else ())
    if not files and not downloads:
        return

    waiting: list[tuple[Video, int, bool]] = []
    for video in listed_videos(collection).filter(clip=None).order_by("pk"):
        if video.media_id:
            waiting.append((video, video.media_id, False))
        elif video.url in downloads:
            waiting.append((video, downloads[video.url].pk, True))
        elif video.video_id in names:
            waiting.append((video, files[names[video.video_id]], False))
        elif video.source_video_id in names and video.start is not None:
            waiting.append((video, files[names[video.source_video_id]], True))
    clips_of = Counter(collection.videos.values_list("source_video_id", flat=True))
    sources = MediaFile.objects.in_bulk({media_pk for _, media_pk, _ in waiting})
    cuts = {}
    for video, media_pk, cut in waiting:
        file = sources[media_pk]
        if cut and clips_of[video.source_video_id] == 1 and _is_the_clip_itself(video, file):
            cut = False
            tally.notes.append(
                f"The file for {video.video_id} is as long as that clip, and too short to be "
                "its whole source, so it is taken as already cut."
            )
        cuts[video] = Cut(file, video.start, video.end) if cut else Cut(file, None, None)
    give_clips(collection, cuts, tally, encode=encode, progress=progress)
    _flag_copies(collection)
    refresh_availability(collection)


def _is_the_clip_itself(video: Video, file: MediaFile) -> bool:
    """A downloader that fetches one section still names the file after the whole video."""
    if (place := split_clip_id(video.video_id)) is None or video.url:
        return False
    _, start, end = place
    return abs(file.duration - (end - start)) <= 0.5 and file.duration < end - 0.5


def _download(
    collection: Collection, tally: ImportTally, urls: Mapping[str, bool], progress: Progress
) -> dict[str, MediaFile]:
    """Each address is fetched once. One that failed is tried again when it is next asked for."""
    wanting = defaultdict(list)
    for video in collection.videos.filter(clip=None, media=None).exclude(url="").order_by("pk"):
        if video.url in urls:
            wanting[video.url].append(video)
    downloads = {}
    for done, (url, videos) in enumerate(wanting.items()):
        still_at = held_at(progress, "Downloading videos", done, len(wanting))
        try:
            downloads[url] = _fetch(url, tally, urls[url], still_at)
        except InputError as failure:
            error = str(failure)
            tally.problems += [f"{video.video_id}: {error}" for video in videos]
            with writing():
                failed = Video.objects.filter(pk__in=[video.pk for video in videos])
                journal.update(failed, media_error=error)
            continue
        with writing():
            for video in videos:
                # Times that merely repeat the id describe the source, not this file.
                if video.start is None or _times_come_from_id(video):
                    _attach(video, downloads[url])
    return downloads


def _fetch(url: str, tally: ImportTally, allow_private: bool, progress: Progress) -> MediaFile:
    with scratch_folder() as folder:
        path = folder / "download.mp4"
        try:
            media.download_video(url, path, progress, allow_private=allow_private)
            return _store(path, tally)
        except InputError as error:
            message = str(error).replace(str(path), "the file").replace(path.name, "the file")
            raise InputError(message) from error


def _times_come_from_id(video: Video) -> bool:
    place = (video.source_video_id, video.start, video.end)
    return split_clip_id(video.video_id) == place and video.video_id in video.url


def _source_files(collection: Collection, names: Mapping[str, str]) -> set[str]:
    fileless = collection.videos.filter(media=None)
    wanted = set(
        fileless.filter(url="").exclude(start=None).values_list("source_video_id", flat=True)
    )
    wanted.update(fileless.values_list("video_id", flat=True))
    return {names[video_id] for video_id in wanted & names.keys()}


def repair_clips(
    collection: Collection,
    video_ids: Iterable[str],
    tally: ImportTally,
    *,
    urls: Mapping[str, bool],
    progress: Progress = silent,
) -> None:
    """Check the clips of these videos, and repair all of the collection's that are damaged.

    An original is downloaded again if its address is among `urls`, as `prepare_clips` takes them.
    The other files are made from it again.
    """
    damaged = collection.videos.filter(clip__in=damaged_clips()).order_by("pk")
    suspects = set(damaged.values_list("clip", flat=True))
    for some in chunks(video_ids):
        named = collection.videos.filter(video_id__in=some)
        cuts = Clip.objects.filter(media__in=named.values("media"), videos__collection=collection)
        suspects.update(named.values_list("clip", flat=True), cuts.values_list("pk", flat=True))
    names: list[str] = []
    for pks in chunks(suspects):
        names += chain.from_iterable(Clip.objects.filter(pk__in=pks).values_list(*CLIP_FILES))
    check_files(names, progress)

    lost = damaged.filter(clip__in=damaged_clips("media__file")).exclude(url="")
    addresses = {url: name for url, name in lost.values_list("url", "video_id") if url in urls}
    for done, (url, video_id) in enumerate(addresses.items()):
        still_at = held_at(progress, "Downloading videos again", done, len(addresses))
        try:
            stored = _fetch(url, tally, urls[url], still_at)
            _replace_damaged_original(
                collection.videos.all(), video_id, stored, tally, downloaded=True
            )
        except InputError as error:
            tally.problems.append(f"{video_id}: {error}")

    faults = recorded_faults()
    clips = list(Clip.objects.filter(pk__in=damaged.values("clip")).select_related("media"))
    for done, clip in enumerate(clips):
        if clip.media.file in faults:
            continue
        try:
            still_at = held_at(progress, "Repairing clips", done, len(clips))
            render_again(clip, still_at, keep_playable=clip.playable_file not in faults)
            tally.repaired += 1
        except InputError as error:
            tally.problems.append(f"{clip.playable_file} could not be made again: {error}")
    if ids := list(damaged.values_list("video_id", flat=True)):
        tally.problems.append(
            f"The stored files of {counted(len(ids), 'video')} ({some_of(ids)}) are missing or "
            "damaged. Import their files again."
        )


def render_again(clip: Clip, progress: Progress, *, keep_playable: bool = False) -> None:
    """Make a clip's poster and playable file from its original, and put them in place."""
    kept = clip.playable_file if keep_playable else ""
    fields = render_clip(Cut(clip.media, clip.start, clip.end), progress, playable=kept)
    # Another version of the codecs writes other bytes, and so other names.
    files = {name: fields[name] for name in ("playable_file", "poster_file")}
    with writing():
        Clip.objects.filter(pk=clip.pk).update(**files, outdated=clip.outdated and keep_playable)
        record_faults(dict.fromkeys(files.values()))
        for name in {clip.playable_file, clip.poster_file} - {*files.values(), clip.media.file}:
            ReplacedFile.objects.update_or_create(
                name=name, defaults={"replaced_at": timezone.now(), "clip": clip}
            )
        if DamagedFile.objects.filter(name=clip.playable_file).exists():
            refresh_groups_that_play([files["playable_file"]])


def _flag_copies(collection: Collection) -> None:
    """Of the videos that show the same thing, the original is the first that has captions."""
    with_clips = listed_videos(collection).exclude(clip=None).order_by("pk")
    rows = with_clips.values_list(
        "pk", "copy_of", "caption_count", "clip", "clip__fingerprint", "clip__duration", named=True
    )
    videos = sorted(rows, key=lambda video: not video.caption_count)
    copies = media.find_copies(
        [video.clip__fingerprint for video in videos], [video.clip__duration for video in videos]
    )
    first_with_clip: dict[int, int] = {}
    changed = []
    for index, video in enumerate(videos):
        original = first_with_clip.setdefault(video.clip, copies.get(index, index))
        copy_of = None if original == index else videos[original].pk
        if copy_of != video.copy_of:
            changed.append(Video(pk=video.pk, copy_of_id=copy_of))
    for some in chunks(changed):
        flagged = Video.objects.filter(pk__in=[video.pk for video in some])
        with writing(), journal.watching(flagged, Part.COPY_OF):
            save_fields(some, ["copy_of"])
