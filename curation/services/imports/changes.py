"""Read an import's changes, and take them off the record.

The changes to one part of one row form a chain. When an import is undone, each of its changes
passes its `before` to the next in the chain. Only the last one puts the old value back.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from curation.models import Import, ImportChange
from curation.services.imports.journal import CARD_PARTS, Part
from curation.services.rows import among, save_fields
from groupcap_common.batches import chunks

# People change these too, and what they did since an import stands.
_CHANGED_BY_HAND = {Part.SPLIT, Part.IN_USE, *CARD_PARTS}
_BEFORE = ("before", "media", "clip", "shard")


@dataclass
class Undone:
    """What an import did to one part of one row."""

    # The first of its changes, which holds the value to go back to.
    change: ImportChange
    after: Any
    # The later import's change that now holds that value. Without one, the value is put back.
    heir: ImportChange | None

    @property
    def pk(self) -> int:
        """Of the video or the group that was changed."""
        pk = self.change.video_id or self.change.group_id
        assert pk
        return pk

    @property
    def before(self) -> Any:
        return json.loads(self.change.before)


def alters(change: ImportChange) -> bool:
    """False where the import brought what was there already."""
    if change.part == Part.FEATURES:
        before, after = json.loads(change.before), json.loads(change.after)
        return (before and before[2]) != (after and after[2])
    return change.part == Part.DESCRIBED or change.before != change.after


def pending(record: Import, changes: Iterable[ImportChange]) -> list[Undone]:
    """What undoing would come to. `changes` are whole chains. The heirs are changed, not saved."""
    chains = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.pk):
        row = (change.video_id, change.group_id, change.caption_id, change.feature_set_id)
        chains[change.part, row].append(change)
    undone: list[Undone] = []
    for chain in chains.values():
        heir, last = None, None
        for change in reversed(chain):
            if change.record_id != record.pk:
                heir, last = change, None
            elif not alters(change) or (
                heir and change.part in _CHANGED_BY_HAND and heir.before != change.after
            ):
                continue
            else:
                if last is None:
                    undone.append(last := Undone(change, json.loads(change.after), heir))
                last.change = change
                for name in ("before", "media_id", "clip_id", "shard_id") if heir else ():
                    setattr(heir, name, getattr(change, name))
    return undone


def take(record: Import, changes: QuerySet[ImportChange]) -> list[Undone]:
    """As `pending`, and saved. Put the values back in the same transaction."""
    rows = list(changes)
    undone = pending(record, rows)
    save_fields([one.heir for one in undone if one.heir], _BEFORE)
    for some in chunks(row.pk for row in rows if row.record_id == record.pk):
        ImportChange.objects.filter(pk__in=among(some)).delete()
    return undone


def of_collection(record: Import, *parts: str) -> QuerySet[ImportChange]:
    """The changes of all the collection's imports to these parts."""
    records = Import.objects.filter(collection=record.collection_id)
    return ImportChange.objects.filter(record__in=records, part__in=parts)


def subjects(record: Import, subject: str, *parts: str) -> list[int]:
    """The ids of the videos, groups or captions that it has changes to, in these parts or any."""
    changes = record.changes.filter(part__in=parts) if parts else record.changes.all()
    return sorted(set(changes.values_list(subject, flat=True)) - {None})


def added(record: Import, subject: str, *, kept: bool = False) -> frozenset[int]:
    """The rows that it added and no other import brought too. With `kept`, the others."""
    others = ImportChange.objects.filter(**{subject: OuterRef(subject)}).exclude(record=record)
    brought = Exists(others.filter(part=Part.EXISTS))
    own = record.changes.filter(part=Part.EXISTS, before="false", **{f"{subject}__isnull": False})
    return frozenset(own.filter(brought if kept else ~brought).values_list(subject, flat=True))
