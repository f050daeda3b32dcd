"""What still holds a video after it is deleted. Whoever honours a takedown needs to know."""

import json
from collections.abc import Iterator

from django.db.models import Q

from accounts.models import User
from curation.core.checksums import DamagedFileError
from curation.core.release.manifest import VIDEO_CAPTIONS
from curation.models import Collection, FeatureEntry, ImportChange, Release, Video
from curation.services.collections.setup import visible_collections
from curation.services.deletion.hooks import Selection
from curation.services.deletion.selecting import video_ids
from curation.services.rows import values_in
from curation.storage import local_copy
from groupcap_common.wording import counted, some_of

_NAMES_SHOWN = 20


def holders_of(selection: Selection, user: User) -> Iterator[str]:
    """Sentences. They name only the collections that `user` may open."""
    if not selection.videos:
        return
    if versions := _releases(selection):
        yield (
            f"Still in these releases, which never change: {', '.join(versions)}. Delete them "
            "too, and withdraw any copy that was published."
        )
    staying = _videos_with_the_same(selection)
    others = values_in(Video.objects.all(), "pk", staying, "collection")
    own = values_in(selection.collection.videos.all(), "pk", staying, "video_id")
    if own:
        names = some_of(sorted(own), _NAMES_SHOWN)
        yield f"These videos have the same file or show the same, and stay: {names}."
    if others := others - {selection.collection.pk}:
        yield f"The same files stay in use in other collections: {_collections(others, user)}."


def _releases(selection: Selection) -> list[str]:
    releases = selection.collection.releases.exclude(pk__in=selection.releases)
    ids, versions = set(video_ids(selection.videos)), []
    for release in releases.order_by("version"):
        try:
            if not ids.isdisjoint(ids_in(release, sources=True)):
                versions.append(f"v{release.version}")
        except DamagedFileError:
            versions.append(f"perhaps v{release.version} (it is damaged)")
    return versions


def ids_in(release: Release, *, sources: bool) -> Iterator[str]:
    """The ids of a release's videos, and with `sources` of those that they were cut from."""
    if VIDEO_CAPTIONS in release.files:
        checksum = release.manifest["files"][VIDEO_CAPTIONS]["sha256"]
        stored = local_copy(f"{release.folder}/{VIDEO_CAPTIONS}", checksum)
        with stored as path, path.open("rb") as lines:
            for video in map(json.loads, lines):
                yield video["video_id"]
                if sources and video.get("source_video_id"):
                    yield video["source_video_id"]


def _videos_with_the_same(selection: Selection) -> set[int]:
    """Of any collection: those that have one of the files, or had it before an import."""
    going, videos, changes = selection.videos, Video.objects.all(), ImportChange.objects.all()
    found: set[int] = set()
    files: set[int] = set()
    for original in ("media", "clip__media"):
        files |= values_in(videos, "pk", going, original)
        files |= values_in(changes, "video", going, original)
    for original in ("media", "clip__media"):
        found |= values_in(videos, original, files, "pk")
        found |= values_in(changes, original, files, "video")
    originals = going | values_in(videos, "pk", going, "copy_of")
    found |= originals | values_in(videos, "copy_of", originals, "pk")
    entries = FeatureEntry.objects.filter(~Q(feature_set__kind="text"))
    elsewhere = entries.exclude(feature_set__collection=selection.collection)
    keys = values_in(entries, "video", going, "content_key")
    return (found | values_in(elsewhere, "content_key", keys, "video")) - going


def _collections(pks: set[int], user: User) -> str:
    names = list(visible_collections(user).filter(pk__in=pks).values_list("name", flat=True))
    hidden = Collection.objects.filter(pk__in=pks).count() - len(names)
    unnamed = f"{counted(hidden, 'collection')} that only the server's operator can name for you"
    return ", ".join([*names, *([unnamed] if hidden else [])])
