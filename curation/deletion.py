"""What studies hold of deleted things, curation's stored files, and its undisturbed jobs."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from curation.models import Pair, Release, ReplacedFile
from curation.services.deletion.hooks import Impact, Selection, StorageFolder
from curation.services.deletion.unused import used_clips, used_originals, used_shards
from curation.services.releases.stored import files_of
from curation.services.rows import among, values_in
from groupcap_common.wording import some_of
from jobs.models import Job

MEDIA, FEATURES, RELEASES = "media", "features", "releases"
STORAGE_FOLDERS = (
    StorageFolder(MEDIA, jobs=("import", "clips-chunk", "undo", "update-clips")),
    StorageFolder(FEATURES, jobs=("import", "undo", "encode", "encode-chunk", "preview", "build")),
    StorageFolder(RELEASES, jobs=("certify",)),
)
UNAFFECTED_JOBS = ("filter", "rescore", "score-new", "search", "check-clips")

_NAMES_PER_QUERY = 900


def describe(selection: Selection, impact: Impact) -> None:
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
        for release in Release.objects.defer("manifest"):
            yield from files_of(release)
    if "uploads" in folders:
        active = Job.objects.filter(state__in=Job.ACTIVE).values_list("arguments", flat=True)
        homes = tuple(f"{home}/" for arguments in active if (home := arguments.get("uploads")))
        yield from (name for name in names if name.startswith(homes))


def _named(rows: QuerySet[Any], names: set[str], *columns: str) -> Iterator[str]:
    for column in columns:
        some = {f"{column}__in": among(names)} if len(names) <= _NAMES_PER_QUERY else {}
        yield from rows.filter(**some).values_list(column, flat=True)
