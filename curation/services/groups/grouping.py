"""Build similarity groups, and write groups of any origin."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from django.conf import settings as site
from django.db import connection
from django.db.models import QuerySet

from curation.core.formats.ids import SPLITS
from curation.core.grouping import GroupingSettings, build_groups
from curation.models import Collection, Decision, FeatureSet, Group, Grouping, Member, Video
from curation.services.features.feature_sets import mean_vectors
from curation.services.groups.derived import held_video_ids, refresh_availability
from curation.services.rows import among, content_hash, insert_rows, lock_collection
from curation.services.splits import moving
from curation.services.splits.drawing import draw_splits
from curation.services.videos.records import listed_videos
from groupcap_common.batches import chunks
from groupcap_common.errors import Conflict, UserError
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted, some_of
from jobs.fence import writing

DISCARDED = "Discarded the group"
_GROUPS_PER_WRITE = 2000
_TARGET, _REFERENCE = Member.Role.TARGET.value, Member.Role.REFERENCE.value


class PlannedMember(NamedTuple):
    video_pk: int
    video_id: str
    similarity: float | None = None
    role: str = _TARGET


@dataclass(slots=True)
class PlannedGroup:
    split: str
    members: list[PlannedMember]
    key: str = ""
    release_key: str = ""

    @property
    def set_key(self) -> str:
        return content_hash(sorted({(member.role, member.video_id) for member in self.members}))

    @property
    def targets(self) -> list[PlannedMember]:
        return [member for member in self.members if member.role == _TARGET]

    @property
    def references(self) -> list[PlannedMember]:
        return [member for member in self.members if member.role == _REFERENCE]

    @property
    def similarity(self) -> float | None:
        known = [m.similarity for m in self.targets[1:] if m.similarity is not None]
        return sum(known) / len(known) if known else None

    def columns(self) -> dict[str, Any]:
        """A key from the content, not the row, lets equal content give equal releases."""
        ids = [member.video_id for member in self.members]
        return {
            "key": self.key or content_hash(self.split, ids)[:12],
            "release_key": self.release_key,
            "set_key": self.set_key,
            "split": self.split,
            "size": len(self.targets),
            "similarity": self.similarity,
        }


@dataclass
class GroupPlan:
    """What a build would make. Nothing is written until it is saved."""

    feature_set: FeatureSet
    settings: GroupingSettings
    groups: list[PlannedGroup]
    videos: int
    split_version: int
    # The splits that were drawn for it, by the videos' primary keys. They are saved with it.
    splits: dict[int, str] = field(default_factory=dict)
    split_summary: dict[str, Any] = field(default_factory=lambda: {"videos_by_split": None})
    already_there: int = 0
    notes: list[str] = field(default_factory=list)
    approximate: bool = False

    def summary(self) -> dict[str, Any]:
        uses = Counter(member.video_pk for group in self.groups for member in group.targets)
        references = (len(group.references) for group in self.groups)
        return {
            "feature_set": self.feature_set.name,
            "from_text": self.feature_set.kind == FeatureSet.Kind.TEXT,
            "groups": len(self.groups),
            "by_split": dict(Counter(sorted((g.split for g in self.groups), key=SPLITS.index))),
            "by_size": dict(Counter(str(len(group.targets)) for group in self.groups)),
            "by_references": dict(Counter(str(count) for count in references if count)),
            "videos": self.videos,
            "videos_used": len(uses),
            "most_uses": max(uses.values(), default=0),
            "notes": self.notes,
            **self.split_summary,
        }


def current_groups(collection: Collection) -> QuerySet[Group]:
    return collection.groups.filter(current=True)


def replaceable_groups(collection: Collection) -> QuerySet[Group]:
    """The built groups that nobody has worked on."""
    built = collection.groupings.filter(kind=Grouping.Kind.BUILT)
    return current_groups(collection).filter(grouping__in=built, frozen=False)


def discarded_sets(collection: Collection) -> set[str]:
    """The sets of videos that a person discarded. Only a person makes them a group again."""
    discards = collection.decisions.filter(action=Decision.Action.MEMBERS, summary=DISCARDED)
    return set(discards.values_list("group__set_key", flat=True))


def plan_groups(
    feature_set: FeatureSet,
    settings: GroupingSettings,
    progress: Progress = silent,
    *,
    shares: Sequence[float] | None = None,
    redraw_splits: bool = False,
) -> GroupPlan:
    """With `shares`, splits are drawn first, as `draw_splits` says."""
    collection = feature_set.collection
    version = moving.split_version(collection)
    draw = draw_splits(collection, shares, settings.seed, redraw=redraw_splits) if shares else None
    splits = draw.splits if draw else {}
    elsewhere = moving.videos_stated_elsewhere(collection)
    video_pks, vectors = mean_vectors(feature_set)
    row_of = {pk: row for row, pk in enumerate(video_pks)}
    held = held_video_ids(collection)
    usable = []
    left_out: dict[str, list[str]] = defaultdict(list)
    videos = listed_videos(collection).values_list(
        "video_id", "pk", "split", "copy_of", "clip__blank", "source_video_id", named=True
    )
    # In order of id, so that ties fall the same way whatever order the files came in.
    for video in sorted(videos):
        if video.clip__blank:
            left_out["blank"].append(video.video_id)
        elif video.pk in held:
            left_out["reported"].append(video.video_id)
        elif video.pk not in row_of:
            left_out["without features"].append(video.video_id)
        elif video.pk in elsewhere:
            left_out["in imported or pooled groups of another split"].append(video.video_id)
        else:
            usable.append(video)
    notes = [
        f"Left out {counted(len(ids), 'video')} ({cause}): {some_of(ids)}."
        for cause, ids in sorted(left_out.items())
    ]
    if len(usable) < 2:
        raise UserError(
            " ".join([f"A group needs two videos with {feature_set} features.", *notes])
        )

    vectors = vectors[[row_of[video.pk] for video in usable]]
    built = build_groups(
        vectors,
        [splits.get(video.pk, video.split) for video in usable],
        settings,
        copy_keys=[video.copy_of or video.pk for video in usable],
        source_keys=[video.source_video_id or video.video_id for video in usable],
        exact=site.GROUPCAP_EXACT_SEARCH,
        progress=progress,
    )
    del vectors
    groups = [
        PlannedGroup(
            group.split,
            [
                PlannedMember(usable[row].pk, usable[row].video_id, similarity, role)
                for role, rows, cosines in (
                    (_TARGET, group.members, group.similarities),
                    (_REFERENCE, group.references, group.reference_similarities),
                )
                for row, similarity in zip(rows, cosines, strict=True)
            ],
        )
        for group in built
    ]
    plan = GroupPlan(feature_set, settings, groups, len(usable), version, splits, notes=notes)
    if draw:
        plan.split_summary = draw.summary()
        staying = _staying_groups(collection)
        notes += draw.notes + moving.group_changes(collection, draw.moves, staying).notes()
    if any(group.approximate for group in built):
        plan.approximate = True
        notes.append(
            "The search was approximate, so up to one neighbour in twenty is not the nearest. "
            "Set GROUPCAP_EXACT_SEARCH=1 for an exact and much slower one."
        )
    _leave_out_known_sets(plan)
    return plan


def _staying_groups(collection: Collection) -> QuerySet[Group]:
    return current_groups(collection).exclude(grouping__kind=Grouping.Kind.BUILT, frozen=False)


def _leave_out_known_sets(plan: GroupPlan) -> None:
    collection = plan.feature_set.collection
    staying = set(_staying_groups(collection).values_list("set_key", flat=True))
    discarded = discarded_sets(collection) - staying
    if not staying and not discarded:
        return
    keys = [group.set_key for group in plan.groups]
    known = staying | discarded
    plan.groups = [group for group, key in zip(plan.groups, keys, strict=True) if key not in known]
    plan.already_there = len(keys) - len(plan.groups)
    if kept := sum(key in staying for key in keys):
        plan.notes.append(
            f"Kept {counted(kept, 'group')} of the same videos from before, which a build does "
            "not replace."
        )
    if skipped := plan.already_there - kept:
        plan.notes.append(f"Left out {counted(skipped, 'group')} that had been discarded.")


def compare_plan(plan: GroupPlan) -> tuple[list[PlannedGroup], list[int], list[int]]:
    """The planned groups that are new, the stored ones that it has too, and those it replaces."""

    def identity(key: str, size: int, similarity: float | None) -> tuple[str, int, float]:
        return key, size, round(similarity or 0, 4)

    rows = replaceable_groups(plan.feature_set.collection).values_list(
        "pk", "key", "size", "similarity"
    )
    stored = {pk: identity(key, size, similarity) for pk, key, size, similarity in rows}
    if not stored:
        return plan.groups, [], []
    by_identity = {facts: pk for pk, facts in stored.items()}
    new, same = [], []
    for group in plan.groups:
        columns = group.columns()
        if pk := by_identity.get(identity(columns["key"], columns["size"], columns["similarity"])):
            same.append(pk)
        else:
            new.append(group)
    return new, same, sorted(stored.keys() - set(same))


def save_plan(plan: GroupPlan, progress: Progress = silent) -> Grouping:
    """The plan's groups replace those of earlier builds that nobody has worked on.

    A group that comes out as before stays the same row, so a campaign goes on offering it. The
    groups and the drawn splits take effect together, or not at all.
    """
    if not plan.groups and not plan.already_there:
        raise UserError(
            "These settings give no group, so nothing was changed. Lower the least similarity "
            "or the reference margin, or check that some split has two different videos."
        )
    collection = plan.feature_set.collection
    built = collection.groupings.filter(kind=Grouping.Kind.BUILT)
    last = built.filter(complete=True).order_by("pk").last()
    new, same, replaced = compare_plan(plan)
    settings = asdict(plan.settings) | ({"search": "approximate"} if plan.approximate else {})
    is_repeat = last and (last.feature_set, last.settings) == (plan.feature_set, settings)
    if last and is_repeat and not (new or replaced or plan.splits):
        plan.notes.append("These are the groups that the collection had, so nothing changed.")
        return last

    references = plan.settings.references
    against = f" with {counted(references, 'reference')}" if references else ""
    with writing():
        grouping = collection.groupings.create(
            kind=Grouping.Kind.BUILT,
            name=f"Groups of {plan.settings.size}{against} from {plan.feature_set}",
            feature_set=plan.feature_set,
            settings=settings,
            complete=False,
        )
    group_ids: list[int] = []
    for some in chunks(new, _GROUPS_PER_WRITE):
        progress("Saving groups", len(group_ids), len(new))
        group_ids += _insert_groups(grouping, some, after=group_ids[-1] if group_ids else 0)
    if collection.videos.exclude(clip=None).exists():
        refresh_availability(collection, group_ids)
    with writing():
        moving.lock_splits(collection, plan.split_version)
        if built.filter(complete=True).order_by("pk").last() != last:
            raise Conflict("Another build finished while this one ran. Build again.")
        count = _put_in_use(grouping, same, plan.splits)
    if count:
        plan.notes.append(
            f"Replaced {counted(count, 'group')} that nobody had worked on. No campaign offers "
            "them any more, and the new groups need a new campaign."
        )
    with writing():
        built.filter(complete=False, pk__lt=grouping.pk).delete()
    return grouping


def _put_in_use(grouping: Grouping, same: list[int], splits: dict[int, str]) -> int:
    """Returns how many groups it replaces."""
    collection = grouping.collection
    for some in chunks(same, 900):
        replaceable_groups(collection).filter(pk__in=among(some)).update(grouping=grouping)
    count = replaceable_groups(collection).exclude(grouping=grouping).update(current=False)
    moving.move_videos(collection, splits, Video.SplitOrigin.ASSIGNED)
    # A worker may have been handed a group of the same videos since the plan was made.
    twins = current_groups(collection).values("set_key")
    grouping.groups.filter(current=False).exclude(set_key__in=twins).update(current=True)
    grouping.complete = True
    grouping.save(update_fields=["complete"])
    return count


def _insert_groups(grouping: Grouping, planned: Sequence[PlannedGroup], after: int) -> list[int]:
    """As `write_groups`, with no instances. Nothing else may write to the grouping."""
    rows = [plan.columns() for plan in planned]
    blank = Group(collection_id=grouping.collection_id, grouping=grouping, current=False)
    shared = {
        column.attname: column.get_db_prep_save(getattr(blank, column.attname), connection)
        for column in Group._meta.concrete_fields
        if not column.primary_key and column.attname not in rows[0]
    }
    values = [(*shared.values(), *row.values()) for row in rows]
    with writing():
        insert_rows(Group, [*shared, *rows[0]], values)
        ids = list(grouping.groups.filter(pk__gt=after).order_by("pk").values_list("pk", flat=True))
        _insert_members(zip(ids, planned, strict=True))
    return ids


def write_groups(grouping: Grouping, planned: Sequence[PlannedGroup], **flags: bool) -> list[Group]:
    groups = Group.objects.bulk_create(
        Group(collection_id=grouping.collection_id, grouping=grouping, **plan.columns(), **flags)
        for plan in planned
    )
    write_members(zip(groups, planned, strict=True))
    return groups


def write_members(groups: Iterable[tuple[Group, PlannedGroup]]) -> None:
    _insert_members((group.pk, planned) for group, planned in groups)


def _insert_members(groups: Iterable[tuple[int, PlannedGroup]]) -> None:
    insert_rows(
        Member,
        ("group_id", "video_id", "position", "role", "similarity"),
        [
            (group_id, member.video_pk, position, member.role, member.similarity)
            for group_id, planned in groups
            for position, member in enumerate(planned.members)
        ],
    )


def freeze(group_id: int) -> bool:
    """Fix a group's members, so that no later build replaces it. False if it is out of use."""
    return bool(Group.objects.filter(pk=group_id, current=True).update(frozen=True))


def bring_back(collection: Collection, group_ids: Iterable[int]) -> set[int]:
    """Use replaced groups again, since captions have arrived for them from outside.

    Returns those that stay out of use: they were discarded, lost their videos, have a twin, or
    would leak.
    """
    lock_collection(collection)
    retired = [
        group
        for some in chunks(set(group_ids))
        for group in Group.objects.filter(pk__in=among(some), current=False)
    ]
    if not retired:
        return set()
    taken = discarded_sets(collection)
    taken.update(current_groups(collection).values_list("set_key", flat=True))
    stated, elsewhere = (
        moving.stated_groupings(collection),
        moving.videos_stated_elsewhere(collection),
    )
    members = moving.member_splits(group.pk for group in retired)
    for group in retired:
        splits = {group.split} if group.grouping_id in stated else set(members[group.pk].values())
        if (
            group.set_key not in taken
            and len(members[group.pk]) > 1
            and len(splits) == 1
            and elsewhere.isdisjoint(members[group.pk])
        ):
            group.current, [group.split] = True, splits
            group.save(update_fields=["current", "split"])
            taken.add(group.set_key)
    return {group.pk for group in retired if not group.current}
