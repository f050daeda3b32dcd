"""What studies, reports and replies hold of deleted things, stored files, and undisturbed jobs."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from curation.models import ChatReply, Pair, Release, ReleaseReport, ReplacedFile
from curation.services.deletion.hooks import Impact, Selection, StorageFolder, discard
from curation.services.deletion.selecting import video_ids
from curation.services.deletion.unused import used_clips, used_originals, used_shards
from curation.services.releases.stored import files_of
from curation.services.rows import among, batches, values_in
from groupcap_common.wording import some_of
from jobs.models import Job

MEDIA, FEATURES, RELEASES, REPORTS = "media", "features", "releases", "reports"
STORAGE_FOLDERS = (
    StorageFolder(MEDIA, jobs=("import", "clips-chunk", "undo", "update-clips")),
    StorageFolder(FEATURES, jobs=("import", "undo", "encode", "encode-chunk", "preview", "build")),
    StorageFolder(RELEASES, jobs=("certify",)),
    StorageFolder(REPORTS, jobs=("release-report",)),
)
UNAFFECTED_JOBS = ("filter", "rescore", "score-new", "search", "check-clips")

_NAMES_PER_QUERY = 900


def describe(selection: Selection, impact: Impact) -> None:
    if versions := [f"v{report.release.version}" for report in _reports(selection)]:
        impact.deletes.append(f"the statistics report of {some_of(versions)}")
    studies = selection.collection.studies.all()
    if selection.whole:
        if count := studies.count():
            impact.notes.append(
                f"Its studies ({count:,}) and their votes go too, unless it stays for paid work."
            )
        return
    pairs = Pair.objects.all()
    numbers = values_in(pairs, "video", selection.videos, "item__study")
    numbers |= values_in(pairs, "item__group", selection.groups, "item__study")
    numbers |= values_in(studies, "release", selection.releases, "pk")
    if numbers:
        impact.notes.append(
            "Studies keep their captions and votes, without what is deleted: "
            f"{some_of([f'study {number}' for number in sorted(numbers)])}."
        )


def remove(selection: Selection) -> None:
    for report in _reports(selection):
        discard(report.files.values())
        report.delete()
    if selection.videos or selection.whole:
        _forget_replies(selection)


def _reports(selection: Selection) -> list[ReleaseReport]:
    """Those of the selected releases, and those that show one of the selected videos."""
    if not (selection.releases or selection.videos):
        return []
    reports = ReleaseReport.objects.filter(release__collection=selection.collection)
    found = list(reports.select_related("release").defer("release__manifest").order_by("release"))
    ids = set(video_ids(selection.videos)) if found else set()
    return [
        report
        for report in found
        if report.release_id in selection.releases
        or any(ids.intersection(one["video_ids"] + one["reference_ids"]) for one in report.samples)
    ]


def _forget_replies(selection: Selection) -> None:
    replies = ChatReply.objects.filter(collection=selection.collection)
    if selection.whole:
        replies.delete()
        return
    ids = set(video_ids(selection.videos))
    rows = replies.values_list("pk", "videos").iterator()
    for some in batches(replies, "pk", [pk for pk, shown in rows if not ids.isdisjoint(shown)]):
        some.delete()


def files_in_use(names: set[str]) -> Iterator[str]:
    folders = {name.partition("/")[0] for name in names}
    if MEDIA in folders:
        yield from _named(used_originals(), names, "file")
        yield from _named(used_clips(), names, "playable_file", "poster_file")
        yield from _named(ReplacedFile.objects.filter(clip__in=used_clips()), names, "name")
        # The check of a campaign's public address stores one for a moment.
        yield from (name for name in names if name.startswith(f"{MEDIA}/check-"))
    if FEATURES in folders:
        yield from _named(used_shards(), names, "frames_file", "means_file")
    if RELEASES in folders:
        for release in Release.objects.defer("manifest").iterator():
            yield from files_of(release)
    if REPORTS in folders:
        for files in ReleaseReport.objects.values_list("files", flat=True):
            yield from files.values()
    if "uploads" in folders:
        active = Job.objects.filter(state__in=Job.ACTIVE).values_list("arguments", flat=True)
        homes = tuple(f"{home}/" for arguments in active if (home := arguments.get("uploads")))
        yield from (name for name in names if name.startswith(homes))


def _named(rows: QuerySet[Any], names: set[str], *columns: str) -> Iterator[str]:
    for column in columns:
        some = {f"{column}__in": among(names)} if len(names) <= _NAMES_PER_QUERY else {}
        yield from rows.filter(**some).values_list(column, flat=True)
