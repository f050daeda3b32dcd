"""From what a user names to the rows that go with it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import Model, QuerySet

from curation.models import Caption, Collection, Group, Member, Video
from curation.services.deletion.hooks import Selection, hooks
from curation.services.rows import values_in
from curation.services.videos.records import listed_videos
from groupcap_common.errors import UserError
from groupcap_common.wording import some_of

# How a clip names what it was cut from, and the source's column that it refers to.
_ORIGINS = {"source_video_id": "video_id", "clip__media": "media"}


def _pks(rows: QuerySet[Model]) -> frozenset[int]:
    return frozenset(rows.values_list("pk", flat=True))


def select(
    collection: Collection,
    *,
    videos: Sequence[str] = (),
    groups: Sequence[int] = (),
    groupings: Sequence[int] = (),
    feature_sets: Sequence[str] = (),
    releases: Sequence[int] = (),
    whole: bool = False,
    with_answers: bool = False,
) -> Selection:
    """Videos go by their ids, feature sets by their names, and the rest by their numbers."""
    if whole == any((videos, groups, groupings, feature_sets, releases)):
        raise UserError("Name either the things to delete, or the whole collection.")
    if with_answers and not whole:
        raise UserError("Crowdworkers' answers can be deleted only with their whole collection.")

    def find(rows: QuerySet[Any], column: str, names: Sequence[Any], noun: str) -> frozenset[int]:
        storable = {name for name in names if _is_storable(name)}
        found = values_in(rows, column, storable, column)
        if unknown := [repr(name) for name in names if name not in found]:
            raise UserError(f"{collection} has no {noun} {some_of(unknown)}. Nothing was deleted.")
        return frozenset(values_in(rows, column, found, "pk"))

    return Selection(
        collection,
        _with_cuts(collection, find(collection.videos.all(), "video_id", videos, "video")),
        find(collection.groups.all(), "pk", groups, "group"),
        find(collection.groupings.all(), "pk", groupings, "grouping"),
        find(collection.feature_sets.all(), "name", feature_sets, "feature set"),
        find(collection.releases.all(), "version", releases, "release"),
        whole,
        with_answers,
    )


def _is_storable(name: str | int) -> bool:
    if isinstance(name, int):
        return 0 <= name < 2**31
    return "\0" not in name and name == name.encode(errors="replace").decode()


def _with_cuts(collection: Collection, video_pks: frozenset[int]) -> frozenset[int]:
    """A long video takes the clips that were cut from it, and its last clip takes it."""
    videos = collection.videos.all()
    cuts = videos.filter(media=None).exclude(start=None)
    ids = values_in(videos, "pk", video_pks, "video_id")
    chosen = video_pks | values_in(cuts, "source_video_id", ids, "pk")
    files = values_in(videos.filter(is_source=True), "pk", video_pks, "media")
    chosen |= values_in(videos.filter(media=None), "clip__media", files, "pk")
    listed, hidden = listed_videos(collection), videos.filter(is_source=True)
    sources: set[int] = set()
    for origin, name in _ORIGINS.items():
        sources |= values_in(hidden, name, values_in(listed, "pk", chosen, origin), "pk")
    for origin, name in _ORIGINS.items():
        clips = values_in(listed, origin, values_in(hidden, "pk", sources, name), "pk")
        sources -= values_in(hidden, name, values_in(listed, "pk", clips - chosen, origin), "pk")
    return chosen | sources


def expanded(selection: Selection) -> Selection:
    """With all that the collection holds, and with the groups of the videos and groupings."""
    collection = selection.collection
    if selection.whole:
        selection = replace(
            selection,
            videos=_pks(collection.videos.all()),
            groupings=_pks(collection.groupings.all()),
            feature_sets=_pks(collection.feature_sets.all()),
            releases=_pks(collection.releases.all()),
        )
        return replace(selection, groups=_pks(collection.groups.all()))
    of_groupings = values_in(Group.objects.all(), "grouping", selection.groupings, "pk")
    return replace(selection, groups=selection.groups | of_groupings | groups_of(selection.videos))


def groups_of(video_pks: Iterable[int]) -> set[int]:
    return values_in(Member.objects.all(), "video", video_pks, "group")


def video_ids(video_pks: Iterable[int]) -> list[str]:
    return sorted(values_in(Video.objects.all(), "pk", video_pks, "video_id"))


def captioned_by_workers(group_ids: Iterable[int]) -> set[int]:
    return values_in(Caption.objects.exclude(writer=""), "group", group_ids, "group")


def worked_groups(group_ids: Iterable[int]) -> set[int]:
    """Those that no deletion takes as a side effect: a crowdworker was given them, or wrote one."""
    ids = set(group_ids)
    return captioned_by_workers(ids).union(*(hook(ids) for hook in hooks("worked_groups")))
