"""A split with one row a group, for tools that take a row for an example."""

from collections.abc import Iterator
from typing import Any

from curation.core.release.contents import Contents
from curation.core.release.schema import Shape

_TEXT = Shape("string")
_TEXTS = Shape("list", item=_TEXT)
GROUP_FIELDS = {
    "group_id": _TEXT,
    "split": _TEXT,
    "captions": _TEXTS,
    "video_ids": _TEXTS,
    "reference_ids": _TEXTS,
}


def group_rows(contents: Contents, split: str) -> Iterator[dict[str, Any]]:
    """As in the COCO files, a group without an id goes by its place from 0."""
    for place, group in enumerate(contents.groups[split]):
        yield {
            "group_id": str(place) if group.group_id is None else group.group_id,
            "split": split,
            "captions": group.captions,
            "video_ids": group.video_ids,
            "reference_ids": group.reference_ids,
        }
