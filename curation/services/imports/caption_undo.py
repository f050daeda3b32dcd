"""Take back what an import did to videos' own captions."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from curation.models import Import, ImportChange, VideoCaption
from curation.services.imports import journal
from curation.services.imports.journal import Part
from curation.services.rows import among, insert_rows, save_fields
from curation.services.videos.records import caption_rows
from groupcap_common.batches import chunks

# The places in a caption's row, which has `journal.CAPTION_COLUMNS`.
_ID, _TEXT, _ADDED_BY = 0, 1, 4


@dataclass
class _Change:
    row: ImportChange
    # The rows of the captions that the import removed, and the ids of those that it found there.
    removed: list[list[Any]]
    found: list[int]


@dataclass
class CaptionUndo:
    """What undoing an import does to the captions of some videos."""

    # The video of each caption that goes, by the caption's id.
    deleted: dict[int, int] = field(default_factory=dict)
    # The captions that a later import brought too, each with that import's id.
    handed_over: dict[int, int] = field(default_factory=dict)
    # Each is a video's id and a caption's row.
    restored: list[list[Any]] = field(default_factory=list)
    others: list[_Change] = field(default_factory=list)

    @property
    def videos(self) -> set[int]:
        return {*self.deleted.values(), *(video for video, *_ in self.restored)}


def plan_captions(record: Import, video_pks: list[int]) -> CaptionUndo:
    """For up to a few hundred videos. Nothing is saved."""
    changes = defaultdict(list)
    rows = ImportChange.objects.filter(part=Part.CAPTIONS, video__in=video_pks)
    for row in rows.select_related("record").order_by("pk"):
        changes[row.video_id].append(_Change(row, json.loads(row.before), json.loads(row.after)))
    stored = caption_rows(VideoCaption.objects.filter(video__in=video_pks))
    undo = CaptionUndo()
    for pk in video_pks:
        own = [change for change in changes[pk] if change.row.record_id == record.pk]
        others = [change for change in changes[pk] if change.row.record_id != record.pk]
        undo.others += others
        staying = _drop_added(record, pk, stored.get(pk, []), others, undo)
        if removed := [row for change in own for row in change.removed]:
            later = [change for change in others if change.row.pk > own[0].row.pk]
            _restore_removed(pk, removed, staying, later, undo)
    return undo


def _drop_added(
    record: Import, video: int, stored: list[list[Any]], others: list[_Change], undo: CaptionUndo
) -> list[list[Any]]:
    """Returns the stored captions that stay."""
    heirs = {pk: change.row.record_id for change in reversed(others) for pk in change.found}

    def without_own(rows: list[list[Any]]) -> list[list[Any]]:
        for row in rows:
            if row[_ADDED_BY] == record.pk:
                row[_ADDED_BY] = heirs.get(row[_ID], record.pk)
        return [row for row in rows if row[_ADDED_BY] != record.pk]

    for row in stored:
        if row[_ADDED_BY] == record.pk and row[_ID] in heirs:
            undo.handed_over[row[_ID]] = heirs[row[_ID]]
        elif row[_ADDED_BY] == record.pk:
            undo.deleted[row[_ID]] = video
    # Those that a later import replaced must not come back with its undo.
    for change in others:
        change.removed = without_own(change.removed)
    return without_own(stored)


def _restore_removed(
    video: int,
    removed: list[list[Any]],
    staying: list[list[Any]],
    later: list[_Change],
    undo: CaptionUndo,
) -> None:
    if heir := next((change for change in later if change.row.record.replaces), None):
        heir.removed += removed
        return
    by_import = {change.row.record_id: change for change in later}
    repeats = [row for row in staying if row[_ADDED_BY] in by_import]
    for row in sorted(removed):
        undo.restored.append([video, *row])
        # A later import brought it again, and would have found it there.
        if repeat := next((one for one in repeats if one[_TEXT] == row[_TEXT]), None):
            repeats.remove(repeat)
            undo.deleted[repeat[_ID]] = video
            by_import[repeat[_ADDED_BY]].found.append(row[_ID])
            for change in later:
                change.found = [row[_ID] if pk == repeat[_ID] else pk for pk in change.found]


def undo_captions(record: Import, video_pks: list[int]) -> set[int]:
    """Carry out `plan_captions` within a transaction. Returns the videos whose captions changed."""
    undo = plan_captions(record, video_pks)
    heirs = [VideoCaption(pk=pk, added_by=heir) for pk, heir in undo.handed_over.items()]
    save_fields(heirs, ["added_by"])
    for some in chunks(undo.deleted):
        VideoCaption.objects.filter(pk__in=among(some)).delete()
    restore_captions(undo.restored)
    for change in undo.others:
        change.row.before, change.row.after = json.dumps(change.removed), json.dumps(change.found)
    save_fields([change.row for change in undo.others], ["before", "after"])
    record.changes.filter(part=Part.CAPTIONS, video__in=video_pks).delete()
    return undo.videos


def restore_captions(rows: list[list[Any]]) -> None:
    """They get their old ids, which are never given again, and so their old order."""
    insert_rows(VideoCaption, ("video_id", *journal.CAPTION_COLUMNS), rows)
