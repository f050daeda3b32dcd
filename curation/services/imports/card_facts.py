"""Fill the blanks of a collection's data card from a release that is imported."""

from curation.core.card_fields import CARD_TEXTS, CardFields, checked_changes
from curation.models import Collection
from curation.services.collections.setup import describe_collection
from curation.services.imports import journal
from curation.services.imports.inputs import Inputs
from curation.services.imports.journal import Part
from curation.services.videos.records import listed_videos
from groupcap_common.errors import UserError
from jobs.fence import writing

_ALWAYS_TAKEN = ("description", "license", "sources")


def adopt_card_facts(collection: Collection, inputs: Inputs) -> list[str]:
    """Returns notes for the user. The statement that clips may be passed on is never taken."""
    if not (facts := inputs.card_facts):
        return []
    collection.refresh_from_db()
    stated, notes = {}, []
    for name in CARD_TEXTS:
        if facts.get(name) and not getattr(collection, name):
            try:
                stated[name] = checked_changes(CardFields(), {name: facts[name]})[name]
            except UserError as error:
                notes.append(f"A field of the release's data card was left out. {error}")
    # Its authors, consent and the like would not be true of the other videos.
    own = stated.keys() - _ALWAYS_TAKEN
    if own and _has_other_videos(collection, inputs):
        stated = {name: text for name, text in stated.items() if name not in own}
        notes.append(
            "The collection has other videos too, so it did not take these fields of the "
            f"release's data card: {', '.join(sorted(own))}."
        )
    if "video_license" in stated and facts.get("share_videos"):
        notes.append(
            "To release the clips again, state on the data card that their licence lets you."
        )
    row = Collection.objects.filter(pk=collection.pk)
    with writing(), journal.watching(row, *map(Part, stated), Part.GENERATED):
        describe_collection(collection, **stated)
        if facts.get("generated") is True:
            row.update(generated=True)
    return notes


def _has_other_videos(collection: Collection, inputs: Inputs) -> bool:
    released = set(inputs.ids["release"])
    for _, lines, _ in inputs.groups:
        released.update(one.video_id for line in lines for one in (*line.videos, *line.references))
    return not released.issuperset(listed_videos(collection).values_list("video_id", flat=True))
