"""Mine contrastive groups from the captions of a collection's videos."""

from collections import Counter
from dataclasses import asdict
from functools import partial
from typing import Any

from django.db.models import Exists, ForeignObjectRel, OuterRef, Q, QuerySet

from accounts.models import User
from curation.core.formats.ids import SPLITS
from curation.core.formats.records import VideoRecord
from curation.core.grouping.splits import unmet_shares
from curation.core.mining import SHARED_POOL_NOTE, MinedGroup, MiningSettings, mine_groups
from curation.models import Caption, Collection, Group, Grouping, Member, Source, Video
from curation.services.collections.language import require_english
from curation.services.groups.captions import save_new_captions
from curation.services.groups.derived import held_video_ids, refresh_availability
from curation.services.groups.grouping import (
    PlannedGroup,
    PlannedMember,
    current_groups,
    write_groups,
)
from curation.services.rows import lock_collection, lock_groups
from curation.services.scoring.scorer_runs import load_check
from curation.services.splits import moving
from curation.services.splits.families import videos_with_families
from curation.services.videos.records import captions_of, listed_videos
from groupcap_common.batches import chunks
from groupcap_common.errors import UserError
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted, some_of
from jobs.fence import writing
from jobs.models import Job
from jobs.services import enqueue

_GROUPS_PER_WRITE = 150


def queue_mining(collection: Collection, user: User, settings: MiningSettings) -> Job:
    _need_captions(collection)
    return enqueue("mine", {"settings": asdict(settings)}, owner=user, scope=collection.scope)


def _need_captions(collection: Collection) -> None:
    require_english(collection, "Mining")
    if not collection.videos.filter(captions__captioner="").exists():
        raise UserError(
            f"No video of {collection} has a caption to mine. Import some first: machine captions "
            "are not mined."
        )


def mine_collection(
    collection: Collection, settings: MiningSettings, progress: Progress = silent
) -> dict[str, Any]:
    """The new groups replace those of earlier minings that nobody has worked on.

    Returns `Mining.summary`, with the grouping and notes. A stopped mining is finished by the next.
    """
    _need_captions(collection)
    version = moving.split_version(collection)
    videos = {video.video_id: video for video in listed_videos(collection)}
    settled = {} if settings.redraw_splits else _settled_splits(collection, videos)
    unwanted = {split for split, share in zip(SPLITS, settings.shares, strict=True) if not share}
    draws = not (settings.shared_pool or settings.keep_splits)
    if draws and (held := sorted(unwanted.intersection(settled.values()))):
        raise UserError(
            f"These shares give {' and '.join(held)} nothing, but videos are there already, "
            "so nothing was changed. Add --redraw-splits to move them, or use --keep-splits."
        )
    mining = mine_groups(
        _records(collection, videos, settings),
        settings,
        progress,
        settled=settled,
        load_check=partial(load_check, collection, progress),
    )
    splits = _new_splits(collection, videos, mining.splits)
    notes = [SHARED_POOL_NOTE] if settings.shared_pool else []
    if settled and draws:
        notes.append(
            f"{counted(len(settled), 'video')} kept the split that they had. To move them, "
            "draw the splits again (--redraw-splits)."
        )
    if mining.splits and not settings.keep_splits:
        notes += filter(None, [unmet_shares(Counter(mining.splits.values()), settings.shares)])
    had_one = [v for v in videos.values() if v.split_origin != Video.SplitOrigin.DEFAULT]
    if moved := sum(video.pk in splits for video in had_one):
        notes.append(f"Moved {counted(moved, 'video')} to the split that mining drew.")

    replaced = _remove_untouched(collection, progress)
    with writing():
        moving.lock_splits(collection, version)
        notes += moving.move_videos(collection, splits, Video.SplitOrigin.ASSIGNED).notes()
        version = moving.split_version(collection)
        grouping = collection.groupings.create(
            kind=Grouping.Kind.MINED,
            name=f"Mined: {counted(settings.targets, 'target')}, "
            f"{counted(settings.references, 'reference')}",
            settings=asdict(settings),
        )
    if kept := len(mining.groups) - _save(grouping, mining.groups, videos, version, progress):
        notes.append(f"Kept {counted(kept, 'group')} of the same clips from before.")
    return mining.summary() | {"grouping": grouping.pk, "replaced": replaced, "notes": notes}


def _settled_splits(collection: Collection, videos: dict[str, Video]) -> dict[str, str]:
    """The first draw replaces the splits that came with the clips. After it, every split stays."""
    is_settled = (
        any(video.split_origin == Video.SplitOrigin.ASSIGNED for video in videos.values())
        or collection.releases.exists()
    )
    with_one = (v for v in videos.values() if v.split_origin != Video.SplitOrigin.DEFAULT)
    return {video.video_id: video.split for video in with_one} if is_settled else {}


def _records(
    collection: Collection, videos: dict[str, Video], settings: MiningSettings
) -> list[VideoRecord]:
    """Blank and reported clips are left out, and so are copies, which would cross splits."""
    unfit = held_video_ids(collection)
    if settings.keep_splits:
        imported = Member.objects.filter(group__grouping__kind=Grouping.Kind.IMPORTED)
        elsewhere = imported.filter(video__in=moving.videos_stated_elsewhere(collection))
        unfit.update(elsewhere.values_list("video__pk", flat=True))
    unfit |= set(collection.videos.filter(clip__blank=True).values_list("pk", flat=True))
    usable = [video for video in videos.values() if video.pk not in unfit and not video.copy_of_id]
    # A phrase of a machine caption would pass for a person's, once it is marked as mined.
    captions = captions_of((video.pk for video in usable), by_machine=False)
    return [
        VideoRecord(
            video.video_id,
            captions[video.pk],
            split=None if video.split_origin == Video.SplitOrigin.DEFAULT else video.split,
            source_video_id=video.source_video_id or None,
        )
        for video in usable
    ]


def _new_splits(
    collection: Collection, videos: dict[str, Video], mined: dict[str, str]
) -> dict[int, str]:
    """The splits to save, by video. A clip that was not mined follows its source or original."""
    relatives = videos_with_families(listed_videos(collection))
    of_family = {
        video.family: mined[video.video_id] for video in relatives if video.video_id in mined
    }
    splits = {
        video.pk: split
        for video in relatives
        if video.video_id in videos
        and (split := mined.get(video.video_id) or of_family.get(video.family))
        and (split != video.split or video.origin == Video.SplitOrigin.DEFAULT)
    }
    staying = current_groups(collection).exclude(pk__in=_untouched(collection))
    changes = moving.group_changes(collection, splits, staying)
    worked_on = moving.member_splits(staying.filter(frozen=True).values_list("pk", flat=True))
    if pinned := changes.pinned.union(*(worked_on.get(pk, ()) for pk in changes.following)):
        torn = [video.video_id for video in relatives if video.pk in pinned]
        raise UserError(
            f"These splits would part {counted(len(torn), 'video')} ({some_of(torn)}) from groups "
            "that have been worked on, so nothing was changed. Keep the videos' own splits "
            "(--keep-splits), or mine in another collection."
        )
    return splits


def _untouched(collection: Collection) -> QuerySet[Group]:
    """Mined groups with only their phrase, to which no decision, report or campaign refers."""
    groups = collection.groups.filter(grouping__kind=Grouping.Kind.MINED)
    written = Caption.objects.filter(~Q(source=Source.MINED) | Q(revision__gt=1))
    groups = groups.exclude(Exists(written.filter(group=OuterRef("pk"))))
    # Campaigns belong to a higher layer, so their tables are found and not named.
    for link in Group._meta.get_fields(include_hidden=True):
        if isinstance(link, ForeignObjectRel) and link.related_model not in (Member, Caption):
            rows: QuerySet[Any] = QuerySet(link.field.model).filter(
                **{link.field.name: OuterRef("pk")}
            )
            groups = groups.exclude(Exists(rows))
    return groups


def _remove_untouched(collection: Collection, progress: Progress) -> int:
    group_ids, removed = list(_untouched(collection).values_list("pk", flat=True)), 0
    for some in chunks(group_ids, _GROUPS_PER_WRITE):
        progress("Removing the groups of earlier minings", removed, len(group_ids))
        with writing():
            lock_collection(collection)
            lock_groups(some)
            _, counts = _untouched(collection).filter(pk__in=some).delete()
        removed += counts.get(Group._meta.label, 0)
    with writing():
        collection.groupings.filter(kind=Grouping.Kind.MINED, groups=None).delete()
    return removed


def _save(
    grouping: Grouping,
    mined: list[MinedGroup],
    videos: dict[str, Video],
    version: int,
    progress: Progress,
) -> int:
    """Returns how many were new."""
    collection = grouping.collection
    earlier = Caption.objects.filter(group__collection=collection, source=Source.MINED)
    present = set(earlier.values_list("group__set_key", "revisions__text"))
    plans = [(_planned(group, videos), group.caption) for group in mined]
    plans = [(plan, phrase) for plan, phrase in plans if (plan.set_key, phrase) not in present]
    for number, some in enumerate(chunks(plans, _GROUPS_PER_WRITE)):
        progress("Saving groups", number * _GROUPS_PER_WRITE, len(plans))
        with writing():
            moving.lock_splits(collection, version)
            groups = write_groups(grouping, [plan for plan, _ in some], frozen=True)
            save_new_captions(
                [
                    Caption(group=group, text=phrase, source=Source.MINED)
                    for group, (_, phrase) in zip(groups, some, strict=True)
                ]
            )
    refresh_availability(collection, grouping.groups.values_list("pk", flat=True))
    return len(plans)


def _planned(group: MinedGroup, videos: dict[str, Video]) -> PlannedGroup:
    roles = {Member.Role.TARGET: group.targets, Member.Role.REFERENCE: group.references}
    members = [
        PlannedMember(videos[name].pk, name, role=role.value)
        for role, names in roles.items()
        for name in names
    ]
    return PlannedGroup(group.split, members)
