"""Which of a collection's clips go into a release, and what reaches them afterwards."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from curation.core.release.manifest import clips_in
from curation.core.release.options import ReleaseOptions
from curation.models import Collection, Member, Release
from curation.services.collections.setup import locked
from curation.services.deletion.hooks import discard
from curation.services.groups.derived import held_sets, held_video_ids
from curation.services.releases.stored import stored_clip
from curation.services.rows import values_in
from curation.services.videos.records import listed_videos
from groupcap_common.errors import UserError
from groupcap_common.wording import counted, some_of


@dataclass
class ChosenClips:
    # By video id, the stored file that pages play.
    files: dict[str, str] = field(default_factory=dict)
    # How many of the release's videos have no clip in it, by reason.
    left_out: Counter[str] = field(default_factory=Counter)

    def notes(self) -> Iterator[str]:
        if self.left_out:
            why = ", ".join(
                f"{count:,} {reason}" for reason, count in sorted(self.left_out.items())
            )
            yield f"Videos whose clips are not in this release: {why}."


def clips_to_release(collection: Collection, options: ReleaseOptions) -> ChosenClips:
    """None unless they are asked for. It refuses where they cannot be released."""
    if not options.videos:
        return ChosenClips()
    if not collection.card.may_share_videos:
        raise UserError(
            "A release can hold the clips only once you have named their licence and stated that "
            "it lets you pass them on. Do so on the collection's data card, or with: groupcap "
            f"card {shlex.quote(collection.name)} --video-license LICENCE --share-videos"
        )
    if not (chosen := choose_clips(collection)).files:
        raise UserError(
            f"{collection} has no clip that can be released. Import the video files, or release "
            "it without them."
        )
    return chosen


def choose_clips(collection: Collection) -> ChosenClips:
    """A group that was reported as a whole holds back all its clips, since any may be the cause."""
    chosen, held, reported = ChosenClips(), held_video_ids(collection), reported_clips(collection)
    rows = listed_videos(collection).values_list(
        "video_id", "pk", "clip__playable_file", "clip__blank"
    )
    for video_id, pk, file, is_blank in sorted(rows):
        if pk in held:
            continue
        if not file:
            chosen.left_out["with no file"] += 1
        elif pk in reported:
            chosen.left_out["in a reported group"] += 1
        elif is_blank:
            chosen.left_out["blank"] += 1
        else:
            chosen.files[video_id] = file
    return chosen


def reported_clips(collection: Collection) -> set[int]:
    """The videos that were reported alone or in their group, with their copies."""
    members = Member.objects.filter(
        group__collection=collection, group__set_key__in=held_sets(collection)
    )
    originals = {copied or pk for pk, copied in members.values_list("video__pk", "video__copy_of")}
    copies = values_in(collection.videos.all(), "copy_of", originals, "pk")
    return held_video_ids(collection) | originals | copies


def clips_warning(release: Release) -> str:
    """Why this version's clips should not be passed on now, if there is a reason."""
    if not (clips := clips_in(release.manifest)):
        return ""
    collection = release.collection
    reported = values_in(collection.videos.all(), "pk", reported_clips(collection), "video_id")
    if found := sorted(reported & clips.keys()):
        return (
            f"This version holds {counted(len(found), 'clip')} with a report that nobody has "
            f"dismissed ({some_of(found)}). Do not publish it."
        )
    if not collection.card.may_share_videos:
        return "This version holds clips, and the data card no longer says that you may share them."
    return ""


def releases_with_clips(
    collection: Collection, video_ids: Iterable[str]
) -> dict[Release, list[str]]:
    """The versions that still hold clips of these videos, each with their ids."""
    ids = set(video_ids)
    releases = collection.releases.filter(manifest__has_key="clips").order_by("version")
    held = {r: (ids & clips_in(r.manifest).keys()).difference(r.removed_clips) for r in releases}
    return {release: sorted(own) for release, own in held.items() if own}


def take_down_clips(collection: Collection, video_ids: Iterable[str]) -> None:
    """Take these videos' clips out of every version, and note the files for `free_discarded`."""
    with locked(collection):
        for release, ids in releases_with_clips(collection, video_ids).items():
            discard(stored_clip(release, video_id) for video_id in ids)
            release.removed_clips = sorted([*release.removed_clips, *ids])
            release.save(update_fields=["removed_clips"])
