"""Add captions to groups."""

from collections.abc import Sequence

from curation.models import Caption, CaptionRevision, Source
from curation.services._rows import lock_groups
from curation.services.derived import refresh_groups
from curation.services.groups import freeze
from jobs.fence import writing

__all__ = ["add_caption", "save_new_captions"]


def add_caption(group_id: int, text: str, source: Source, *, writer: str = "") -> Caption:
    """It stays unscored until a scoring job comes to it."""
    caption = Caption(group_id=group_id, text=text, source=source, writer=writer)
    with writing():
        lock_groups([group_id])
        freeze(group_id)
        save_new_captions([caption])
    return caption


def save_new_captions(captions: Sequence[Caption]) -> None:
    """Call it within a transaction, on groups that are locked and frozen."""
    Caption.objects.bulk_create(captions)
    CaptionRevision.objects.bulk_create(
        CaptionRevision(caption=caption, number=1, text=caption.text) for caption in captions
    )
    refresh_groups({caption.group_id for caption in captions})
