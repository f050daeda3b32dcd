"""Make releases, keep them in storage, and copy them out."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from itertools import groupby
from operator import itemgetter
from sys import intern
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import IntegrityError
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import User
from curation.core import release as folders
from curation.core.formats.captions import VideoRecord
from curation.core.garbage import collector_paused
from curation.core.mining import ANSWER_NOTE, SHARED_POOL_NOTE
from curation.core.wording import counted
from curation.models import (
    Caption,
    Collection,
    FeatureEntry,
    FeatureSet,
    Release,
    Source,
    VideoCaption,
)
from curation.services._rows import among, chunks
from curation.services.derived import held_video_ids
from curation.services.features import find_feature_set, frames_of
from curation.services.release_folders import discard_unfinished_releases, new_release_folder
from curation.services.release_lines import Forecast, ReleaseLines, forecast_lines, gather_lines
from curation.services.scoring import score_captions, uncounted_captions
from curation.services.videos import listed_videos
from curation.storage import local_folder, scratch_folder, store_file
from jobs.errors import Conflict, UserError
from jobs.fence import writing
from jobs.models import Job
from jobs.progress import Progress, silent
from jobs.services import enqueue

__all__ = [
    "CrowdFacts",
    "ReleaseOptions",
    "check_release",
    "find_release",
    "forecast_release",
    "make_release",
    "opened_release",
    "queue_release",
    "releases_of",
]


@dataclass(frozen=True)
class ReleaseOptions:
    # Leave in what the filter would drop. Reviewers' decisions still hold.
    unfiltered: bool = False
    accepted_only: bool = False
    withhold_test: bool = False
    features: bool = False
    # Which features, by name. The newest set by default.
    feature_set: str = ""


@dataclass(frozen=True)
class CrowdFacts:
    """What the data card says of the crowd, which only a higher layer knows."""

    instructions: list[str] = field(default_factory=list)
    pay: str = ""
    notes: list[str] = field(default_factory=list)


def releases_of(collection: Collection) -> QuerySet[Release]:
    return collection.releases.select_related("created_by").order_by("-version")


def forecast_release(collection: Collection, options: ReleaseOptions) -> Forecast:
    return forecast_lines(
        collection, unfiltered=options.unfiltered, accepted_only=options.accepted_only
    )


def queue_release(collection: Collection, options: ReleaseOptions, user: User) -> Job:
    """What is sure to fail is refused here, before there is a job."""
    _feature_set(collection, options)
    forecast = forecast_release(collection, options)
    if not forecast.to_score:
        _require_captions(collection, options, forecast.captions, forecast.left_out)
    return enqueue("release", asdict(options), owner=user, scope=collection.scope)


def _require_captions(
    collection: Collection,
    options: ReleaseOptions,
    captions: dict[str, int],
    left_out: dict[str, int],
) -> None:
    if not any(captions.values()):
        why = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        raise UserError(
            f"No caption of {collection} can be released: {why}."
            if why
            else f"{collection} has no group captions yet. Run a campaign, or import groups."
        )
    if options.withhold_test and not captions["test"]:
        raise UserError("There are no test captions to withhold.")


def make_release(
    collection: Collection,
    options: ReleaseOptions,
    crowd: CrowdFacts,
    user: User | None,
    progress: Progress = silent,
) -> tuple[Release, bool]:
    """The release of what the collection now holds, and whether that is a new version."""
    feature_set = _feature_set(collection, options)
    discard_unfinished_releases(collection)
    if not options.unfiltered:
        _score_what_is_ours(collection, progress)
    _complete_counts(collection, options, progress)
    lines = gather_lines(
        collection,
        unfiltered=options.unfiltered,
        accepted_only=options.accepted_only,
        withhold_test=options.withhold_test,
        progress=progress,
    )
    sizes = {split: len(split_lines) for split, split_lines in lines.splits.items()}
    _require_captions(collection, options, sizes, lines.dropped)
    held = held_video_ids(collection)
    videos = _video_records(collection, held)
    unlisted = Q(video__in=held) | Q(video__is_source=True)
    entries = feature_set.entries.exclude(unlisted) if feature_set else None
    facts = _facts(collection, options, crowd, lines, feature_set)

    digest = _content_hash(lines, videos, entries, facts, options)
    latest = collection.releases.order_by("-version").first()
    if latest and latest.content_hash == digest and not check_release(latest):
        return latest, False
    facts = replace(
        facts,
        version=latest.version + 1 if latest else 1,
        created=timezone.now().date().isoformat(),
        tool_version=settings.GROUPCAP_VERSION,
    )
    release = Release(
        collection=collection, version=facts.version, content_hash=digest, created_by=user
    )
    _store(release, lines, videos, entries, facts, options.withhold_test, progress)
    return release, True


def _feature_set(collection: Collection, options: ReleaseOptions) -> FeatureSet | None:
    if options.feature_set:
        return find_feature_set(collection, options.feature_set)
    if not options.features:
        return None
    newest = collection.feature_sets.exclude(entries=None).order_by("-pk").first()
    if newest is None:
        raise UserError(f"{collection} has no features to release. Encode or import some first.")
    return newest


def _score_what_is_ours(collection: Collection, progress: Progress) -> None:
    """No new caption goes out unfiltered by oversight. Imported ones come with their scores."""
    unscored = Caption.objects.filter(
        Q(imported_line="") | Q(revision__gt=1),
        group__collection=collection,
        verdict=Caption.Verdict.UNSCORED,
    )
    score_captions(collection, list(unscored.values_list("pk", flat=True)), progress)


def _complete_counts(collection: Collection, options: ReleaseOptions, progress: Progress) -> None:
    """A dropped caption may go out after all, by a reviewer's word or in an unfiltered release."""
    pending = Q(review=Caption.Review.PENDING)
    if not options.unfiltered:
        pending &= Q(verdict=Caption.Verdict.PASSED)
    going_out = uncounted_captions(collection, pending | Q(review=Caption.Review.ACCEPTED))
    score_captions(collection, going_out, progress, count_all=True)


@collector_paused()
def _video_records(collection: Collection, held: set[int]) -> list[VideoRecord]:
    """An address stays private, since it may carry a key."""
    rows = listed_videos(collection).values_list(
        "video_id", "pk", "split", "source_video_id", "start", "end", "source_duration"
    )
    records = {
        pk: VideoRecord(
            video_id,
            split=split,
            source_video_id=source or None,
            start=start,
            end=end,
            source_duration=length,
        )
        for video_id, pk, split, source, start, end, length in sorted(rows)
        if pk not in held
    }
    for some in chunks(sorted(records)):
        captions = VideoCaption.objects.filter(video__in=among(some)).order_by("video", "pk")
        for pk, own in groupby(captions.values_list("video", "text", "source"), itemgetter(0)):
            _, texts, sources = zip(*own, strict=True)
            # One copy of each source's name, in place of one a caption.
            records[pk].captions, records[pk].caption_sources = [*texts], [*map(intern, sources)]
    return list(records.values())


def _splits_share_videos(lines: ReleaseLines) -> bool:
    sides = ("videos", "references")
    used = [
        {video["video_id"] for line in own for side in sides for video in line.get(side) or ()}
        for own in lines.splits.values()
    ]
    return sum(map(len, used)) > len(set().union(*used))


def _repeated_groups(lines: ReleaseLines) -> int:
    repeats = 0
    for own in lines.splits.values():
        sides = {
            line["group_id"]: tuple(
                frozenset(video["video_id"] for video in line.get(side) or ())
                for side in ("videos", "references")
            )
            for line in own
        }
        repeats += len(sides) - len(set(sides.values()))
    return repeats


def _facts(
    collection: Collection,
    options: ReleaseOptions,
    crowd: CrowdFacts,
    lines: ReleaseLines,
    feature_set: FeatureSet | None,
) -> folders.ReleaseFacts:
    total = lines.shown
    notes = []
    if lines.published:
        notes.append(
            f"{counted(lines.published, 'line')} of {total:,} were imported, and keep the scores "
            "that they were published with. Scores computed here, if any, are under keys that "
            "start with groupcap_."
        )
    if lines.drafts:
        notes.append(
            f"groupcap drafted {lines.drafts:,} of the {total:,} lines, and no reviewer has "
            f"accepted or edited {lines.unreviewed_drafts:,} of those. A draft is chosen by "
            "entailment from its videos' own captions, so its TER score flatters it. "
            f"Drafted by: {', '.join(sorted(lines.drafters))}."
        )
    is_filtered = bool(lines.filtered or lines.signatures) and not options.unfiltered
    if is_filtered and lines.filtered:
        notes.append(f"The filter judged {lines.filtered:,} of the {total:,} lines.")
    if is_filtered and lines.unjudged_videos:
        notes.append(
            f"It could not judge {lines.unjudged_videos:,} of their videos, which have no "
            "captions of their own: those are kept, with no TER score."
        )
    if notes and options.withhold_test:
        notes.append("These counts leave out the test split.")
    if options.unfiltered:
        notes.append("The filter was not applied.")
    if options.accepted_only:
        notes.append("A reviewer accepted every caption.")
    thresholds = {k: v for k, v in asdict(collection.filter_settings).items() if v is not None}
    released = [line for split_lines in lines.splits.values() for line in split_lines]
    if not any(line.get("references") for line in released):
        del thresholds["max_fitting_references"]
    if any(line["source"] == Source.MINED for line in released):
        notes.append(ANSWER_NOTE)
        if _splits_share_videos(lines):
            notes.append(SHARED_POOL_NOTE)
    if repeats := _repeated_groups(lines):
        notes.append(
            f"Groups that have the same videos as an earlier one of their split: {repeats:,}. "
            "Dropping videos can make groups alike. The audit lists them."
        )
    by_machine = VideoCaption.objects.filter(video__collection=collection).exclude(captioner="")
    if captioners := sorted(set(by_machine.values_list("captioner", flat=True))):
        notes.append(f"Machine captions of single videos were written by {', '.join(captioners)}.")
    described = ("name", "kind", "signature")
    return folders.ReleaseFacts(
        name=collection.name,
        description=collection.description,
        license=collection.license,
        sources=collection.sources,
        generated=collection.generated,
        instructions=crowd.instructions,
        pay=crowd.pay,
        filter=thresholds if is_filtered else {},
        signatures={str(kind): sorted(found) for kind, found in sorted(lines.signatures.items())},
        features={name: getattr(feature_set, name) for name in described} if feature_set else None,
        dropped=dict(sorted(lines.dropped.items())),
        notes=notes + crowd.notes,
    )


def _content_hash(
    lines: ReleaseLines,
    videos: list[VideoRecord],
    entries: QuerySet[FeatureEntry] | None,
    facts: folders.ReleaseFacts,
    options: ReleaseOptions,
) -> str:
    keys = [] if entries is None else sorted(entries.values_list("video__video_id", "content_key"))
    digest = hashlib.sha256(json.dumps([asdict(facts), options.withhold_test, keys]).encode())
    for split, split_lines in lines.splits.items():
        for some in chunks(split_lines):
            digest.update(json.dumps([split, some], check_circular=False).encode())
    for some in chunks(map(vars, videos)):
        digest.update(json.dumps(some, check_circular=False).encode())
    return digest.hexdigest()


def _store(
    release: Release,
    lines: ReleaseLines,
    videos: list[VideoRecord],
    entries: QuerySet[FeatureEntry] | None,
    facts: folders.ReleaseFacts,
    withhold_test: bool,
    progress: Progress,
) -> None:
    """The row comes last, so a release that is listed has all its files."""
    prefix = new_release_folder(release)
    stored: list[str] = []

    def write(folder: str, **parts: Any) -> tuple[dict[str, Any], list[str]]:
        with scratch_folder() as scratch:
            local = scratch / "release"
            manifest = folders.write_release(local, facts=facts, progress=progress, **parts)
            names = sorted(p.relative_to(local).as_posix() for p in local.rglob("*") if p.is_file())
            for name in names:
                stored.append(store_file(local / name, f"{folder}/{name}"))
        return manifest, names

    try:
        release.folder = prefix
        release.manifest, release.files = write(
            prefix,
            splits=lines.splits,
            videos=videos,
            features=None if entries is None else frames_of(entries),
            withhold_test=withhold_test,
        )
        if withhold_test:
            release.answers_folder = f"{prefix}-answers"
            facts = replace(facts, features=None)
            _, release.answers_files = write(
                release.answers_folder, splits=lines.splits, videos=[], features=None
            )
        with writing():
            release.save()
    except BaseException as error:
        # An interrupt can come just after the commit, and the files must then stay.
        if not Release.objects.filter(folder=prefix).exists():
            for name in stored:
                default_storage.delete(name)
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
def opened_release(release: Release, *, answers: bool = False) -> Iterator[folders.ReleaseFolder]:
    """The release as a folder to read. With `answers`, one whose test lines have captions."""
    private = answers and release.answers_folder
    place = (release.answers_folder, release.answers_files) if private else None
    with local_folder(*(place or (release.folder, release.files))) as folder:
        yield folders.open_release(folder)


def check_release(release: Release) -> list[str]:
    """What is wrong with the stored files, by the checksums recorded when they were made."""
    lost = [n for n in release.files if not default_storage.exists(f"{release.folder}/{n}")]
    if lost:
        return [f"{name} is missing." for name in lost]
    with local_folder(release.folder, release.files) as folder:
        problems = [problem.replace(f"{folder}/", "") for problem in folders.verify_release(folder)]
        if not problems and folders.open_release(folder).manifest != release.manifest:
            problems = ["manifest.json is not the one that was released."]
    return problems
