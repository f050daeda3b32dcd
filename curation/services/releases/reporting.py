"""Make a release's report, keep it in storage, and stop giving it out once it shows too much."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from accounts.models import User
from curation.core.chat.messages import ClipFile
from curation.core.release.staging import publish, staged, taken
from curation.core.report import ReportOptions, build_report, check_destination, write_report
from curation.core.report.build import clips_of
from curation.core.report.items import Sample
from curation.core.report.write import INDEX
from curation.models import Caption, Collection, Release, ReleaseReport
from curation.services.collections.setup import locked
from curation.services.deletion.hooks import discard
from curation.services.groups.derived import held_sets, held_video_ids
from curation.services.releases.versions import opened_release
from curation.services.releases.withholding import holds_answers
from curation.storage import fetch_file, local_copy, read_file, scratch_folder, store_by_content
from groupcap_common.errors import Conflict, UserError
from groupcap_common.progress import Progress, silent
from jobs.models import Job
from jobs.services import enqueue

JOB_KIND = "release-report"
FOLDER = "reports"
_MAX_ATTEMPTS = 3


def queue_report(release: Release, options: ReportOptions, user: User) -> Job:
    arguments = {"release": release.pk, **asdict(options)}
    title = f"Report on version {release.version}"
    return enqueue(JOB_KIND, arguments, owner=user, scope=release.collection.scope, title=title)


def last_job(release: Release) -> Job | None:
    jobs = Job.objects.filter(scope=release.collection.scope, kind=JOB_KIND)
    return jobs.filter(arguments__release=release.pk).defer("log").order_by("-pk").first()


def report_of(release: Release) -> ReleaseReport | None:
    return (
        ReleaseReport.objects.filter(release=release).select_related("release__collection").first()
    )


def make_report(
    collection: Collection, release_pk: int, options: ReportOptions, progress: Progress = silent
) -> ReleaseReport:
    """It takes the place of the release's earlier report."""
    for _ in range(_MAX_ATTEMPTS):
        report = _stored_report(_release(collection, release_pk), options, progress)
        with locked(collection):
            report.release = _release(collection, release_pk)
            if why_outdated(report):
                discard(report.files.values())
                continue
            if earlier := report_of(report.release):
                discard(set(earlier.files.values()) - set(report.files.values()))
                earlier.delete()
            report.save()
            return report
    raise Conflict("Sample groups kept being reported or deleted while the report was made.")


def _release(collection: Collection, pk: int) -> Release:
    """With its collection as that now stands."""
    found = (
        Release.objects.filter(collection=collection, pk=pk).select_related("collection").first()
    )
    if found is None:
        raise UserError("The release has been deleted.")
    return found


def _stored_report(release: Release, options: ReportOptions, progress: Progress) -> ReleaseReport:
    """A row that is not yet saved, whose files are in storage."""
    collection = release.collection
    with opened_release(release, features=False) as opened, scratch_folder() as scratch:
        built = build_report(
            opened,
            options,
            progress,
            clips=_Clips(collection, clips_of(opened)),
            withhold_test=collection.withhold_test,
            objection=_Objection(collection),
        )
        folder = scratch / "report"
        write_report(built, folder, progress)
        progress("Storing the report")
        files = {
            path.relative_to(folder).as_posix(): store_by_content(path, FOLDER)
            for path in sorted(folder.rglob("*"))
            if path.is_file()
        }
    return ReleaseReport(
        release=release,
        options=asdict(options),
        files=files,
        samples=list(map(asdict, built.samples)),
        counts_test=holds_answers(release) and not collection.withhold_test,
    )


class _Clips(Mapping[str, ClipFile]):
    """The release's own clips, and for its other videos those that the collection has."""

    def __init__(self, collection: Collection, released: Mapping[str, ClipFile]) -> None:
        rows = collection.videos.exclude(clip=None).values_list(
            "video_id", "clip__playable_file", "clip__duration"
        )
        self._released = released
        self._stored = {video_id: (name, seconds) for video_id, name, seconds in rows.iterator()}

    def __getitem__(self, video_id: str) -> ClipFile:
        if video_id in self._released:
            return self._released[video_id]
        name, seconds = self._stored[video_id]
        return ClipFile(lambda: name, partial(local_copy, name), 0, seconds)

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored.keys() | self._released.keys())

    def __len__(self) -> int:
        return len(self._stored.keys() | self._released.keys())


class _Objection:
    """Says why a released group may no longer be shown. A release itself never changes."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._held_videos, self._held_sets = held_video_ids(collection), held_sets(collection)

    def __call__(self, sample: Sample) -> str:
        ids = set(sample.all_ids)
        videos = dict(
            self._collection.videos.filter(video_id__in=ids).values_list("video_id", "pk")
        )
        if len(videos) < len(ids):
            return "A video has been deleted since the release."
        if not self._held_videos.isdisjoint(videos.values()):
            return "A video has been reported since the release."
        captions = Caption.objects.filter(
            group__members__video=videos[sample.video_ids[0]], revisions__text=sample.caption
        )
        found = list(captions.values_list("withdrawn", "group__set_key"))
        if any(set_key in self._held_sets for _, set_key in found):
            return "A group has been reported since the release."
        if all(withdrawn for withdrawn, _ in found):
            return "A caption has been withdrawn or deleted since the release."
        return ""


def why_outdated(report: ReleaseReport) -> str:
    """Why a report may no longer be given out, or the empty string."""
    collection = report.release.collection
    if report.counts_test and collection.withhold_test:
        return "It counts the test captions, which are now withheld."
    objection = _Objection(collection)
    for sample in report.samples:
        if reason := objection(Sample(**sample)):
            return f"One of its sample groups may no longer be shown. {reason}"
    return ""


def require_current(report: ReleaseReport) -> None:
    if reason := why_outdated(report):
        raise Conflict(f"This report is no longer given out. {reason} Make it again.")


def index_of(report: ReleaseReport) -> dict[str, Any]:
    """What its report.json holds."""
    require_current(report)
    return json.loads(read_file(report.files[INDEX]))


def copy_report(report: ReleaseReport, folder: Path) -> None:
    """Put it in a new or empty folder, whole or not at all."""
    require_current(report)
    check_destination(folder)
    with staged(folder) as stage:
        for name, stored in report.files.items():
            fetch_file(stored, stage / name)
        if not publish(stage, folder):
            raise taken(folder)
