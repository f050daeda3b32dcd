"""Take back what an import did to splits, and to the groups that were there before it."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import F, Q, QuerySet

from curation.models import Caption, Group, Grouping, Import, Video
from curation.services.deletion.selecting import worked_groups
from curation.services.groups.grouping import discarded_sets
from curation.services.imports.changes import Undone, of_collection, take
from curation.services.imports.journal import Part
from curation.services.rows import batches, lock_groups, values_in
from curation.services.splits import moving
from groupcap_common.batches import chunks
from groupcap_common.wording import counted, some_of


def undo_splits(record: Import) -> list[str]:
    """All at once, so that a group whose videos all move goes with them. Returns notes.

    Call it with the collection locked, once the import's own groups are gone.
    """
    undone = defaultdict(list)
    for one in take(record, of_collection(record, Part.SPLIT, Part.IN_USE, Part.FROZEN)):
        if not one.heir:
            undone[one.change.part].append(one)
    _unfreeze([one.pk for one in undone[Part.FROZEN]])
    _retire(record, [one.pk for one in undone[Part.IN_USE] if one.before == [False]])

    earlier = earlier_splits(undone[Part.SPLIT])
    changes, stayed = moving.move_back(record.collection, earlier, groups_in_the_way(record))
    _revive(record, [one.pk for one in undone[Part.IN_USE] if one.before == [True]])
    return changes.notes() + stayed_notes(stayed)


def earlier_splits(undone: Iterable[Undone]) -> dict[int, list[str]]:
    """The split and its origin to go back to, for the videos that nobody has moved since."""
    by_video = {one.pk: one for one in undone if not one.heir}
    return {
        pk: by_video[pk].before
        for videos in batches(Video.objects.all(), "pk", by_video)
        for pk, *now in videos.values_list("pk", "split", "split_origin")
        if now == by_video[pk].after
    }


def groups_in_the_way(record: Import) -> QuerySet[Group]:
    """A stated group from before the import has stood beside the earlier splits already."""
    stated = moving.stated_groupings(record.collection)
    in_use = record.collection.groups.filter(current=True)
    return in_use.exclude(pk__lte=record.last_group, grouping__in=stated)


def stayed_notes(stayed: set[int]) -> list[str]:
    names = sorted(values_in(Video.objects.all(), "pk", stayed, "video_id"))
    note = (
        "Left in the split that the import gave, since groups that were imported or worked on "
        f"hold them there: {counted(len(names), 'video')} ({some_of(names)})."
    )
    return [note] if names else []


def _unfreeze(group_pks: list[int]) -> None:
    for some in chunks(group_pks):
        lock_groups(some)
        untouched = Group.objects.filter(captions=None, known_answer=None)
        untouched.filter(pk__in=set(some) - worked_groups(some)).update(frozen=False)


def _retire(record: Import, group_pks: list[int]) -> None:
    """The import's captions brought these back into use. A worker's caption keeps them so."""
    answered = Caption.objects.filter(created_at__gt=record.created_at).exclude(writer="")
    idle = set(group_pks) - values_in(answered, "group", group_pks, "group")
    for groups in batches(Group.objects.all(), "pk", idle):
        groups.update(current=False, version=F("version") + 1)


def _revive(record: Import, group_pks: list[int]) -> None:
    """Use again the groups that the import's splits tore apart, unless others took their place."""
    if not group_pks:
        return
    collection = record.collection
    since = collection.groupings.filter(created_at__gt=record.created_at, complete=True)
    replaced = since.filter(kind__in=[Grouping.Kind.BUILT, Grouping.Kind.MINED]).values("kind")
    twins = moving.own_groups(collection).exclude(grouping__kind=Grouping.Kind.MINED)
    taken = discarded_sets(collection) | set(twins.values_list("set_key", flat=True))
    members = moving.member_splits(group_pks)
    torn = Group.objects.filter(~Q(grouping__kind__in=replaced), current=False)
    for groups in batches(torn, "pk", group_pks):
        for pk, set_key in list(groups.values_list("pk", "set_key")):
            if set_key not in taken and len(splits := set(members[pk].values())) == 1:
                changes = {"current": True, "split": splits.pop(), "version": F("version") + 1}
                Group.objects.filter(pk=pk).update(**changes)
