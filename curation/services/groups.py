"""Build similarity groups, and write groups of any origin."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from django.conf import settings as site
from django.db import connection
from django.db.models import QuerySet

from curation.compiled import compiled_update
from curation.core.grouping import GroupingSettings, build_groups
from curation.core.wording import counted, some_of
from curation.models import Collection, FeatureSet, Group, Grouping, Member
from curation.services._rows import chunks, content_hash, insert_rows, lock_collection
from curation.services.derived import held_video_ids, refresh_availability
from curation.services.features import mean_vectors
from curation.services.videos import listed_videos
from jobs.errors import UserError
from jobs.fence import writing
from jobs.progress import Progress, silent

__all__ = [
    "GroupPlan",
    "PlannedGroup",
    "PlannedMember",
    "current_groups",
    "freeze",
    "plan_groups",
    "save_plan",
    "write_groups",
    "write_members",
]

_GROUPS_A_WRITE = 2000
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
    already_worked_on: int = 0
    notes: list[str] = field(default_factory=list)
    approximate: bool = False

    def summary(self) -> dict[str, Any]:
        uses = Counter(member.video_pk for group in self.groups for member in group.targets)
        references = (len(group.references) for group in self.groups)
        return {
            "feature_set": self.feature_set.name,
            "from_text": self.feature_set.kind == FeatureSet.Kind.TEXT,
            "groups": len(self.groups),
            "by_split": dict(Counter(group.split for group in self.groups)),
            "by_size": dict(Counter(str(len(group.targets)) for group in self.groups)),
            "by_references": dict(Counter(str(count) for count in references if count)),
            "videos": self.videos,
            "videos_used": len(uses),
            "most_uses": max(uses.values(), default=0),
            "notes": self.notes,
        }


def current_groups(collection: Collection) -> QuerySet[Group]:
    return collection.groups.filter(current=True)


def plan_groups(
    feature_set: FeatureSet,
    settings: GroupingSettings,
    progress: Progress = silent,
    *,
    splits: Mapping[int, str] | None = None,
) -> GroupPlan:
    """`splits`, by videos' primary keys, stand in for the saved ones in a preview."""
    collection = feature_set.collection
    video_pks, vectors = mean_vectors(feature_set)
    row_of = {pk: row for row, pk in enumerate(video_pks)}
    held = held_video_ids(collection)
    usable = []
    left_out: dict[str, list[str]] = {"blank": [], "reported": [], "without features": []}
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
        else:
            usable.append(video)
    notes = [
        f"Left out {counted(len(ids), 'video')} ({cause}): {some_of(ids)}."
        for cause, ids in left_out.items()
        if ids
    ]
    if len(usable) < 2:
        raise UserError(
            " ".join([f"A group needs two videos with {feature_set} features.", *notes])
        )

    vectors = vectors[[row_of[video.pk] for video in usable]]
    built = build_groups(
        vectors,
        [splits.get(video.pk, video.split) if splits else video.split for video in usable],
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
    plan = GroupPlan(feature_set, settings, groups, len(usable), notes=notes)
    if any(group.approximate for group in built):
        plan.approximate = True
        notes.append(
            "The search was approximate, so up to one neighbour in twenty is not the nearest. "
            "Set GROUPCAP_EXACT_SEARCH=1 for an exact and much slower one."
        )
    if worked_on := set(collection.groups.filter(frozen=True).values_list("set_key", flat=True)):
        plan.groups = [group for group in groups if group.set_key not in worked_on]
        plan.already_worked_on = len(groups) - len(plan.groups)
    if plan.already_worked_on:
        notes.append(
            f"Kept {counted(plan.already_worked_on, 'group')} of the same videos from before, "
            "since they have been worked on."
        )
    return plan


def save_plan(plan: GroupPlan, progress: Progress = silent) -> Grouping:
    """The new groups replace those of earlier builds that nobody has worked on."""
    if not plan.groups and not plan.already_worked_on:
        raise UserError(
            "These settings give no group, so nothing was changed. Lower the least similarity "
            "or the reference margin, or check that some split has two different videos."
        )
    collection = plan.feature_set.collection
    references = plan.settings.references
    against = f" with {counted(references, 'reference')}" if references else ""
    search = {"search": "approximate"} if plan.approximate else {}
    with writing():
        grouping = collection.groupings.create(
            kind=Grouping.Kind.BUILT,
            name=f"Groups of {plan.settings.size}{against} from {plan.feature_set}",
            feature_set=plan.feature_set,
            settings=asdict(plan.settings) | search,
            complete=False,
        )
    group_ids: list[int] = []
    for some in chunks(plan.groups, _GROUPS_A_WRITE):
        progress("Saving groups", len(group_ids), len(plan.groups))
        group_ids += _insert_groups(grouping, some, after=group_ids[-1] if group_ids else 0)
    if collection.videos.exclude(clip=None).exists():
        refresh_availability(collection, group_ids)
    with writing():
        lock_collection(collection)
        earlier = collection.groupings.filter(kind=Grouping.Kind.BUILT, pk__lt=grouping.pk)
        Group.objects.filter(grouping__in=earlier, current=True, frozen=False).update(current=False)
        grouping.groups.update(current=True)
        grouping.complete = True
        grouping.save(update_fields=["complete"])
    with writing():
        earlier.filter(complete=False).delete()
    return grouping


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


@compiled_update
def _freeze(group: int) -> tuple[QuerySet[Group], dict[str, Any]]:
    return Group.objects.filter(pk=group, frozen=False), {"frozen": True, "current": True}


def freeze(group_id: int) -> None:
    """Fix a group's members, once it is assigned or captioned. No later build replaces it."""
    _freeze(group_id)
