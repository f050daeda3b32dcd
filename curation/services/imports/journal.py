"""Note what an import changes, in the transaction that changes it.

The code that writes rows calls this whoever its caller is. Outside an import nothing is noted.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db.models import QuerySet

from curation.core.card_fields import CARD_TEXTS
from curation.models import Import, ImportChange
from curation.services.rows import among, insert_rows
from groupcap_common.batches import chunks

Part = ImportChange.Part
# What a data card says of the collection. Each is named after its column.
CARD_PARTS = (*map(Part, CARD_TEXTS), Part.GENERATED, Part.LANGUAGE)
# The columns of each part that is a plain stretch of a row. Its value is the list of theirs.
COLUMNS: dict[str, tuple[str, ...]] = {
    Part.PLACE: ("source_video_id", "start", "end"),
    Part.URL: ("url",),
    Part.LENGTH: ("source_duration",),
    Part.SPLIT: ("split", "split_origin"),
    Part.MEDIA: ("media_id",),
    Part.CLIP: ("clip_id", "media_error"),
    Part.IS_SOURCE: ("is_source",),
    Part.COPY_OF: ("copy_of_id",),
    Part.IN_USE: ("current",),
    Part.FROZEN: ("frozen",),
    **{part: (part.value,) for part in CARD_PARTS},
}
# A removed caption is noted as the list of these.
CAPTION_COLUMNS = ("id", "text", "source", "captioner", "added_by")
# The parts whose value starts with the id of a stored thing, and the column that keeps it in use.
HELD_BY: dict[str, str] = {Part.MEDIA: "media_id", Part.CLIP: "clip_id", Part.FEATURES: "shard_id"}

_current: ContextVar[Import | None] = ContextVar("current_import", default=None)


@contextmanager
def writing_to(record: Import | None) -> Iterator[None]:
    """With None, what the block writes is no part of the import that is under way."""
    token = _current.set(record)
    try:
        yield
    finally:
        _current.reset(token)


def import_id() -> int | None:
    record = _current.get()
    return record.pk if record else None


def is_replacing() -> bool:
    record = _current.get()
    return record is not None and record.replaces


def note(
    part: str,
    subject: str | None,
    changes: Iterable[tuple[int | None, Any, Any]],
    *,
    feature_set: int | None = None,
) -> None:
    """Each change is a row's id, and its value before and after.

    `subject` is "video", "group" or "caption", or None for a feature set or the collection.
    """
    if (record := _current.get()) is None:
        return
    held = HELD_BY.get(part)
    columns = ["record_id", "part", "feature_set_id", f"{subject or 'video'}_id", "before", "after"]
    shared = (record.pk, str(part), feature_set)
    rows = []
    for pk, before, after in changes:
        row = (*shared, pk if subject else None, json.dumps(before), json.dumps(after))
        rows.append((*row, before[0] if before else None) if held else row)
    insert_rows(ImportChange, [*columns, held] if held else columns, rows)


def note_rows(subject: str, *, added: Iterable[int] = (), found: Iterable[int] = ()) -> None:
    """The import brought these rows, of which some were there already."""
    changes = [(pk, False, True) for pk in added] + [(pk, True, True) for pk in found]
    note(Part.EXISTS, subject, changes)


def note_brought(rows: QuerySet[Any], *parts: str) -> None:
    """The import brought these parts of the rows just as they are."""
    for part in parts if _current.get() else ():
        values = _values(rows, part)
        note(part, _subject(rows), [(pk, value, value) for pk, value in values.items()])


@contextmanager
def watching(rows: QuerySet[Any], *parts: str) -> Iterator[None]:
    """Note how the block changes these parts of the rows. Use it within a transaction."""
    before = {part: _values(rows, part) for part in parts} if _current.get() else {}
    yield
    for part, earlier in before.items():
        for some in chunks(earlier):
            # By id, since the block may have changed what `rows` selects by.
            after = _values(rows.model.objects.filter(pk__in=among(some)), part)
            changed = [(pk, earlier[pk], now) for pk, now in after.items() if now != earlier[pk]]
            note(part, _subject(rows), changed)


def update(rows: QuerySet[Any], **values: Any) -> int:
    """`rows.update(**values)`, noted. Use it within a transaction."""
    columns = {rows.model._meta.get_field(name).attname for name in values}
    with watching(rows, *(part for part, own in COLUMNS.items() if columns.intersection(own))):
        return rows.update(**values)


def _values(rows: QuerySet[Any], part: str) -> dict[int, tuple[Any, ...]]:
    return {row[0]: row[1:] for row in rows.order_by().values_list("pk", *COLUMNS[part])}


def _subject(rows: QuerySet[Any]) -> str | None:
    name = rows.model._meta.model_name
    return None if name == "collection" else name
