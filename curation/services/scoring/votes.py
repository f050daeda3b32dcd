"""What people's votes say of stored captions. A vote holds for the text that was shown."""

from collections.abc import Sequence

from curation.models import Caption, Member, Pair
from curation.services.rows import among
from curation.services.verification.tallies import pooled_tallies
from groupcap_common.batches import chunks


def note_votes(captions: Sequence[Caption]) -> None:
    """Set each caption's `voted` from the votes that count. Nothing is saved."""
    for some in chunks(captions, 400):
        members = Member.objects.filter(group__in=among({caption.group_id for caption in some}))
        texts = among({caption.text for caption in some})
        pairs = Pair.objects.filter(video__in=members.values("video"), item__text__in=texts)
        verdicts = {key: tally.verdict for key, tally in pooled_tallies(pairs).items()}
        places: dict[int, list[tuple[int, int]]] = {}
        if verdicts:
            for group, position, video in members.values_list("group", "position", "video__pk"):
                places.setdefault(group, []).append((position, video))
        for caption in some:
            caption.voted = {
                str(position): verdict
                for position, video in places.get(caption.group_id, ())
                if (verdict := verdicts.get((caption.text, video))) is not None
            }
