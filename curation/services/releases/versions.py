"""Make releases, keep them in storage, and copy them out."""

import hashlib
import json
import shlex
from collections.abc import Container, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from sys import intern
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import IntegrityError, connection
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from accounts.models import User
from curation.core import release as folders
from curation.core.checksums import remedy_for
from curation.core.formats.missing import youtube_address
from curation.core.formats.records import VideoRecord
from curation.core.release.manifest import FEATURES, is_clip
from curation.core.release.options import ReleaseOptions
from curation.models import (
    Caption,
    Collection,
    FeatureEntry,
    FeatureSet,
    Release,
    Video,
    VideoCaption,
)
from curation.services.deferred import is_large
from curation.services.features.feature_sets import find_feature_set, frames_of
from curation.services.groups.derived import held_sets, held_video_ids
from curation.services.releases.clips import clips_to_release
from curation.services.releases.facts import CrowdFacts, release_facts
from curation.services.releases.folders import discard_unfinished_releases, new_release_folder
from curation.services.releases.lines import ReleaseLines, gather_lines
from curation.services.releases.selection import as_imported, forecast_release
from curation.services.releases.stored import (
    StoredFolder,
    discard_shared_files,
    local_release,
    public_problems,
    shared_files,
    store_clip,
    store_features,
)
from curation.services.releases.withholding import begin_withholding, set_withholding
from curation.services.rows import among, lock_collection
from curation.services.scoring import verdicts
from curation.services.scoring.scorer_runs import score_captions
from curation.services.scoring.verdicts import captions_in_use
from curation.services.splits.leaks import leaking_groups
from curation.services.videos.records import listed_videos
from curation.storage import (
    absent_files,
    local_copy,
    local_folder,
    scratch_folder,
    scratch_spool,
    store_file,
)
from groupcap_common.batches import chunks
from groupcap_common.errors import Conflict, TemporaryError, UserError
from groupcap_common.garbage import collector_paused
from groupcap_common.progress import Progress, silent
from groupcap_common.spool import Spool
from groupcap_common.wording import counted, some_of
from jobs.fence import snapshot, writing
from jobs.models import Job
from jobs.services import enqueue

_MAX_ATTEMPTS = 3
_VIDEO_COLUMNS = (
    "pk",
    "video_id",
    "split",
    "source_video_id",
    "start",
    "end",
    "source_duration",
    "clip__duration",
    "url",
)


def releases_of(collection: Collection) -> QuerySet[Release]:
    return collection.releases.select_related("created_by").order_by("-version")


def queue_release(collection: Collection, options: ReleaseOptions, user: User) -> Job:
    """What is sure to fail is refused here, before there is a job, if it is quick to tell."""
    begin_withholding(collection, options)
    _check(collection, options)
    if not is_large(collection):
        forecast = forecast_release(collection, options)
        if not forecast.to_score and not verdicts.judged_by_other_thresholds(collection).exists():
            _require_captions(collection, forecast.captions, forecast.left_out)
    arguments = asdict(options) | {"keep_keys": list(options.keep_keys)}
    return enqueue("release", arguments, owner=user, scope=collection.scope)


def _check(collection: Collection, options: ReleaseOptions) -> None:
    _feature_set(collection, options)
    clips_to_release(collection, options)
    if options.withhold_test and options.publish_test:
        raise UserError("The test captions are either withheld or published. Choose one.")
    if unknown := sorted(set(options.keep_keys) - set(collection.imported_keys)):
        there = some_of(collection.imported_keys, 10) or "none"
        raise UserError(f"No imported line has the added key {unknown[0]!r}. There is: {there}.")


def _require_captions(
    collection: Collection, captions: dict[str, int], left_out: dict[str, int]
) -> None:
    if not any(captions.values()):
        why = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        raise UserError(
            f"No caption of {collection} can be released: {why}."
            if why
            else f"{collection} has no group captions yet. Run a campaign, or import groups."
        )


@dataclass(frozen=True)
class _Snapshot:
    """All that goes into a release, as it stood at one moment."""

    lines: ReleaseLines
    videos: Spool[VideoRecord]
    entries: QuerySet[FeatureEntry] | None
    clips: dict[str, str]
    facts: folders.ReleaseFacts
    withhold_test: bool
    digest: str
    guard: list[Any]


class _Overtaken(Exception):
    """Something that must not be published came up while the files were written."""


def make_release(
    collection: Collection,
    options: ReleaseOptions,
    crowd: CrowdFacts,
    user: User | None,
    progress: Progress = silent,
) -> tuple[Release, bool]:
    """The release of what the collection now holds, and whether that is a new version."""
    collection.refresh_from_db()
    begin_withholding(collection, options)
    _check(collection, options)
    discard_unfinished_releases(collection)
    for attempts_left in reversed(range(_MAX_ATTEMPTS)):
        _bring_verdicts_up_to_date(collection, options, progress)
        progress("Gathering captions")
        with snapshot(connection):
            taken = _take_snapshot(collection, options, crowd, may_retry=bool(attempts_left))
        if taken is None:
            continue
        latest = collection.releases.order_by("-version").first()
        is_same = latest and latest.content_hash == taken.digest and not latest.removed_clips
        if latest and is_same and not check_release(latest):
            _note_withholding(collection, options)
            return latest, False
        version = max(latest.version if latest else 0, collection.last_deleted_version) + 1
        release = Release(
            collection=collection, version=version, content_hash=taken.digest, created_by=user
        )
        with suppress(_Overtaken):
            _store(release, taken, options, progress)
            return release, True
    raise Conflict("Reports or features kept changing while the release was made. Try again.")


def _bring_verdicts_up_to_date(
    collection: Collection, options: ReleaseOptions, progress: Progress
) -> None:
    collection.refresh_from_db()
    reviews = [
        Caption.Review.ACCEPTED,
        *([] if options.accepted_only else [Caption.Review.PENDING]),
    ]
    wanted = captions_in_use(collection).filter(review__in=reviews).exclude(as_imported(collection))
    if options.unfiltered:
        wanted = wanted.filter(fingerprint__isnull=False)
    score_captions(collection, verdicts.stale_captions(collection, wanted), progress)
    verdicts.apply_thresholds(collection, progress)


@collector_paused()
def _take_snapshot(
    collection: Collection, options: ReleaseOptions, crowd: CrowdFacts, *, may_retry: bool
) -> _Snapshot | None:
    """None if scores went out of date just now, and there is time to compute them again."""
    collection.refresh_from_db()
    clips = clips_to_release(collection, options)
    held = held_video_ids(collection)
    lines = gather_lines(collection, options, held)
    if lines.overtaken and may_retry:
        return None
    sizes = {split: len(split_lines) for split, split_lines in lines.splits.items()}
    _require_captions(collection, sizes, lines.dropped)
    _refuse_leaks(collection, lines)
    videos = _video_records(collection, held)
    feature_set, entries = _feature_set(collection, options), None
    if feature_set:
        last = feature_set.entries.aggregate(last=Max("pk", default=0))["last"]
        unlisted = Q(video__in=held) | Q(video__is_source=True)
        entries = feature_set.entries.filter(pk__lte=last).exclude(unlisted)
    facts = release_facts(collection, options, crowd, lines, videos, feature_set)
    facts.notes += clips.notes()
    withhold_test = options.withholds(collection.withhold_test) and bool(sizes["test"])
    digest = _content_hash(lines, videos, entries, clips.files, facts, withhold_test)
    guard = _guard(collection, entries)
    return _Snapshot(lines, videos, entries, clips.files, facts, withhold_test, digest, guard)


def _guard(collection: Collection, entries: QuerySet[FeatureEntry] | None) -> list[Any]:
    """What must be the same when a release is listed as when its snapshot was taken."""
    # The version of the splits also rises when a video is deleted.
    columns = ("withhold_test", "split_version", "share_videos", "video_license")
    state = Collection.objects.values_list(*columns).get(pk=collection.pk)
    features = entries is not None and entries.count()
    withdrawn = Caption.objects.filter(group__collection=collection, withdrawn=True)
    held = [held_video_ids(collection), held_sets(collection)]
    return [*held, set(withdrawn.values_list("pk", flat=True)), state, features]


def _refuse_leaks(collection: Collection, lines: ReleaseLines) -> None:
    leaks = leaking_groups(collection)
    if videos := sorted({video for pk in leaks.keys() & lines.group_pks for video in leaks[pk]}):
        raise UserError(
            f"This release would leak between splits, through {counted(len(videos), 'video')} "
            f"({some_of(videos)}), so it was not made. Repair the splits on the Audit page, or "
            f"with: groupcap audit {shlex.quote(collection.name)} --repair"
        )


def _note_withholding(collection: Collection, options: ReleaseOptions) -> None:
    if options.withhold_test or options.publish_test:
        set_withholding(collection, options.withhold_test)


def _feature_set(collection: Collection, options: ReleaseOptions) -> FeatureSet | None:
    if options.feature_set:
        return find_feature_set(collection, options.feature_set)
    if not options.features:
        return None
    newest = collection.feature_sets.exclude(entries=None).order_by("-pk").first()
    if newest is None:
        raise UserError(f"{collection} has no features to release. Encode or import some first.")
    return newest


def _video_records(collection: Collection, held: set[int]) -> Spool[VideoRecord]:
    """An address stays private, since it may carry a key. Only a YouTube video's id goes in."""
    listed = listed_videos(collection)
    # Sorted here, since databases differ in how they order text.
    in_order = [pk for _, pk in sorted(listed.values_list("video_id", "pk")) if pk not in held]
    spool = scratch_spool()
    for some in chunks(in_order):
        rows = Video.objects.filter(pk__in=among(some)).values_list(*_VIDEO_COLUMNS)
        records = {
            pk: VideoRecord(
                video_id,
                split=split,
                source_video_id=source or None,
                start=start,
                end=end,
                source_duration=length,
                clip_duration=seconds and round(seconds, 3),
                url=youtube_address(url),
            )
            for pk, video_id, split, source, start, end, length, seconds, url in rows
        }
        captions = VideoCaption.objects.filter(video__in=among(some)).order_by("video", "pk")
        for pk, own in groupby(captions.values_list("video", "text", "source"), itemgetter(0)):
            _, texts, sources = zip(*own, strict=True)
            # One copy of each source's name, in place of one a caption.
            records[pk].captions, records[pk].caption_sources = [*texts], [*map(intern, sources)]
        for pk in some:
            spool.append(records[pk])
    return spool


def _content_hash(
    lines: ReleaseLines,
    videos: Spool[VideoRecord],
    entries: QuerySet[FeatureEntry] | None,
    clips: dict[str, str],
    facts: folders.ReleaseFacts,
    withhold_test: bool,
) -> str:
    keys = [] if entries is None else sorted(entries.values_list("video__video_id", "content_key"))
    digest = hashlib.sha256(json.dumps([asdict(facts), withhold_test, keys, clips]).encode())
    for split, split_lines in lines.splits.items():
        for some in chunks(split_lines):
            digest.update(json.dumps([split, some], check_circular=False).encode())
    for some in chunks(map(vars, videos)):
        digest.update(json.dumps(some, check_circular=False).encode())
    return digest.hexdigest()


def _store(release: Release, taken: _Snapshot, options: ReleaseOptions, progress: Progress) -> None:
    """The row comes last, so a release that is listed has all its files."""
    prefix = new_release_folder(release)
    stored: list[str] = []
    lines, entries, withhold_test = taken.lines, taken.entries, taken.withhold_test
    facts = replace(
        taken.facts,
        version=release.version,
        created=timezone.now().date().isoformat(),
        tool_version=settings.GROUPCAP_VERSION,
    )

    def write(folder: str, **parts: Any) -> list[str]:
        with scratch_folder() as scratch:
            local = scratch / "release"
            manifest = folders.write_release(local, facts=facts, progress=progress, **parts)
            names = sorted(p.relative_to(local).as_posix() for p in local.rglob("*") if p.is_file())
            if folder == prefix:
                release.manifest, release.files = manifest, names
            for done, name in enumerate(names):
                if name == FEATURES:
                    store_features(release, local / name, progress)
                elif is_clip(name):
                    progress("Storing clips", done, len(names))
                    store_clip(release, local / name, name)
                else:
                    stored.append(store_file(local / name, f"{folder}/{name}"))
        return names

    try:
        release.folder = prefix
        write(
            prefix,
            splits=lines.splits,
            videos=taken.videos,
            features=None if entries is None else frames_of(entries),
            withhold_test=withhold_test,
            clips={video: partial(local_copy, file) for video, file in taken.clips.items()},
        )
        if withhold_test:
            release.answers_folder = f"{prefix}-answers"
            facts = replace(facts, features=None, answers_copy=True)
            release.answers_files = write(
                release.answers_folder, splits=lines.splits, videos=[], features=None
            )
        with writing():
            lock_collection(release.collection)
            if _guard(release.collection, entries) != taken.guard or absent_files(
                shared_files(release)
            ):
                raise _Overtaken
            release.save()
            _note_withholding(release.collection, options)
    except BaseException as error:
        # An interrupt can come just after the commit, and the files must then stay.
        if not Release.objects.filter(folder=prefix).exists():
            for name in stored:
                default_storage.delete(name)
            discard_shared_files(release)
        if isinstance(error, IntegrityError):
            raise Conflict("Another release was made at the same moment. Try again.") from error
        raise


def find_release(collection: Collection, version: int) -> Release:
    release = collection.releases.filter(version=version).first()
    if release is None:
        count = counted(collection.releases.count(), "release")
        raise UserError(f"{collection} has no version {version}. It has {count}.")
    return release


@contextmanager
def opened_release(
    release: Release, *, answers: bool = False, features: bool = True, clips: bool = False
) -> Iterator[folders.ReleaseFolder]:
    """The release as a checked folder to read. With `answers`, its test lines have captions.

    Turn `features` off where they are not read, which spares fetching them. `clip()` fetches a
    clip when it is asked for, and `clips` puts them all in the folder, for handing it on whole.
    """
    if answers and release.answers_folder:
        with local_folder(release.answers_folder, release.answers_files) as folder:
            _require_sound(release, _problems(folder, None))
            yield folders.open_release(folder)
        return
    if clips:
        require_all_clips(release)
    skip = {
        n for n in release.files if (n == FEATURES and not features) or (is_clip(n) and not clips)
    }
    with local_release(release, features=features, clips=clips) as folder, ExitStack() as stack:
        _require_sound(release, _problems(folder, release.manifest, skip))
        yield folders.open_release(folder) if clips else StoredFolder(release, folder, stack)


def require_all_clips(release: Release) -> None:
    """A release never changes, so one that has lost a clip is no longer handed on whole."""
    if notice := takedown_notice(release):
        raise Conflict(notice)


def takedown_notice(release: Release) -> str:
    if not (ids := release.removed_clips):
        return ""
    return (
        f"A takedown removed {counted(len(ids), 'clip')} ({some_of(ids)}) from version "
        f"{release.version}, so it is no longer given out whole. Its other files, its runs and "
        "their scores stay. Make a new release to publish."
    )


def require_sound_files(release: Release) -> None:
    """Refuse a release whose public files are damaged, or are not all there."""
    require_all_clips(release)
    _require_sound(release, public_problems(release))


def _require_sound(release: Release, problems: list[str]) -> None:
    if problems:
        raise TemporaryError(
            f"{release} is damaged. {' '.join(problems[:10])} {remedy_for(release.folder)}"
        )


def check_release(release: Release) -> list[str]:
    """What is wrong with the stored files, by the checksums recorded when they were made."""
    lost = _answers_problems(release) if release.answers_folder else []
    return public_problems(release) + [f"Withheld answers: {problem}" for problem in lost]


def _answers_problems(release: Release) -> list[str]:
    stored, files = release.answers_folder, release.answers_files
    if lost := [name for name in files if not default_storage.exists(f"{stored}/{name}")]:
        return [f"{name} is missing." for name in lost]
    with local_folder(stored, files) as folder:
        return _problems(folder, None)


def _problems(
    folder: Path, manifest: dict[str, Any] | None, skip: Container[str] = ()
) -> list[str]:
    found = folders.verify_release(folder, skip=skip)
    problems = [problem.replace(f"{folder}/", "") for problem in found]
    if manifest and not problems and folders.open_release(folder).manifest != manifest:
        return ["manifest.json is not the one that was released."]
    return problems
