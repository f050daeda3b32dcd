"""Why a release that was made earlier may no longer be passed on.

Each reason follows the words "Version 2", and is blank where there is none.
"""

from collections.abc import Set
from typing import Any

from curation.core.formats.ids import SPLITS
from curation.core.release import ReleaseFolder
from curation.core.release.licences import licence_address
from curation.core.release.manifest import clips_in
from curation.models import Caption, Collection, Member, Release
from curation.services.groups.derived import held_sets, held_video_ids
from curation.services.releases.clips import reported_clips
from curation.services.rows import values_in
from groupcap_common.wording import some_of

_LICENCES = {"license": "captions", "video_license": "videos"}


def obstacle(
    collection: Collection,
    manifest: dict[str, Any],
    video_ids: Set[str],
    pairs: Set[tuple[str, str]],
) -> str:
    """`pairs` are the release's captions, each with the id of a video that it describes."""
    if collection.withhold_test and manifest["sizes"]["test"]["captions"]:
        return "holds the test captions that are now withheld"
    if deleted := video_ids - set(collection.videos.values_list("video_id", flat=True)):
        return f"holds videos that have been deleted ({some_of(sorted(deleted))})"
    reported = values_in(collection.videos.all(), "pk", held_video_ids(collection), "video_id")
    if held := video_ids & reported:
        return f"holds videos whose report nobody has dismissed ({some_of(sorted(held))})"
    in_groups = values_in(collection.videos.all(), "pk", reported_clips(collection), "video_id")
    if held := in_groups.intersection(clips_in(manifest)):
        return f"holds clips of a group whose report nobody has dismissed ({some_of(sorted(held))})"
    if clips_in(manifest) and not collection.card.may_share_videos:
        return "holds clips, and the collection no longer states that they may be passed on"
    for field, what in _LICENCES.items():
        stated = str(manifest["facts"].get(field) or "")
        if stated and licence_address(stated) != licence_address(getattr(collection, field)):
            return f"gives the licence of the {what} as {stated}, and the collection no longer does"
    members = Member.objects.filter(group__collection=collection, role=Member.Role.TARGET)
    columns = ("group__captions__revisions__text", "video__video_id")
    if pairs & set(members.filter(group__set_key__in=held_sets(collection)).values_list(*columns)):
        return "holds a group whose report nobody has dismissed"
    captions = Caption.objects.filter(group__collection=collection)
    columns = ("revisions__text", "group__members__video__video_id")
    withdrawn = pairs & set(captions.filter(withdrawn=True).values_list(*columns))
    # Another writer may have given the same sentence.
    if withdrawn and withdrawn - set(captions.filter(withdrawn=False).values_list(*columns)):
        return "holds a caption that its writer has withdrawn"
    return ""


def folder_obstacle(collection: Collection, release: ReleaseFolder) -> str:
    """For a copy of one of the collection's releases, whether or not that is still stored."""
    assert release.manifest is not None
    collection.refresh_from_db()
    version = release.manifest["facts"].get("version")
    stored = collection.releases.filter(version=version).first() if type(version) is int else None
    # A video may have been imported again under its id, after its clip was taken down.
    if stored and (removed := clips_in(release.manifest).keys() & set(stored.removed_clips)):
        return f"holds clips that were taken down ({some_of(sorted(removed))})"
    pairs = {
        (line.caption, member.video_id)
        for split in SPLITS
        for line in release.lines(split)
        for member in line.videos
        if line.caption
    }
    ids = {video.video_id for video in release.videos()}
    return obstacle(collection, release.manifest, ids, pairs)


def collection_of(manifest: dict[str, Any]) -> Collection | None:
    """The collection that made this release, if it is in this workspace."""
    facts = manifest["facts"]
    name, version = facts.get("name"), facts.get("version")
    if not isinstance(name, str) or type(version) is not int:
        return None
    # Releases keep the name that their collection had, which may have changed since.
    named = Release.objects.filter(manifest__facts__name=name).select_related("collection")
    for release in named.filter(version=version):
        if release.manifest == manifest:
            return release.collection
    # It may have been deleted, as after a takedown.
    candidates = Collection.objects.filter(name=name) | Collection.objects.filter(
        pk__in=named.values("collection")
    )
    deleted = candidates.filter(last_deleted_version__gte=version)
    return deleted.exclude(releases__version=version).first()
