"""Where a study stands."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from curation.core.verification.tally import Tally
from curation.models import Pair, Study
from curation.services.groups.derived import playable_video_ids
from curation.services.verification.studies import pairs_of
from curation.services.verification.tallies import tallies
from curation.services.verification.voting import votes_in

VERDICTS = {"true": True, "false": False, "undecided": None}


@dataclass(frozen=True)
class StudyProgress:
    pairs: int
    # Pairs that have all their votes, and those that lack some and have no clip to show.
    complete: int
    unplayable: int
    true: int
    false: int
    votes: int
    votes_missing: int
    votes_set_aside: int
    imported_votes: int
    voters: int
    # Of the votes that answer it, the share that say that the caption could be more specific.
    could_be_more_specific: float | None

    @property
    def undecided(self) -> int:
        return self.pairs - self.true - self.false


def progress_of(study: Study) -> StudyProgress:
    found = tallies(pairs_of(study))
    verdicts = Counter(tally.verdict for tally in found.values())
    playable = playable_video_ids(study.collection, Q(pk__in=pairs_of(study).values("video")))
    videos = pairs_of(study).values_list("pk", "video__pk")
    clipless = [pk for pk, video in videos if video not in playable]
    counted = Q(counted=True)
    votes = votes_in(study).aggregate(
        set_aside=Count("pk", filter=~counted),
        from_files=Count("imported", filter=counted),
        voters=Count("voter", filter=counted, distinct=True),
        answered=Count("could_be_more_specific", filter=counted),
        vague=Count("pk", filter=counted & Q(could_be_more_specific=True)),
    )
    return StudyProgress(
        pairs=len(found),
        complete=sum(tally.complete for tally in found.values()),
        unplayable=sum(not found[pk].complete for pk in clipless),
        true=verdicts[True],
        false=verdicts[False],
        votes=sum(tally.votes for tally in found.values()),
        votes_missing=sum(max(tally.wanted - tally.votes, 0) for tally in found.values()),
        votes_set_aside=votes["set_aside"],
        imported_votes=votes["from_files"],
        voters=votes["voters"],
        could_be_more_specific=votes["vague"] / votes["answered"] if votes["answered"] else None,
    )


class PairRow(NamedTuple):
    pair: Pair
    tally: Tally


class PairRows:
    """Pairs with their votes, for a paginator to slice. `verdict` may name one of `VERDICTS`."""

    def __init__(self, pairs: QuerySet[Pair], verdict: str = "") -> None:
        self._tallies = [
            (pk, tally)
            for pk, tally in tallies(pairs).items()
            if verdict not in VERDICTS or tally.verdict is VERDICTS[verdict]
        ]

    def __len__(self) -> int:
        return len(self._tallies)

    def __getitem__(self, part: slice) -> list[PairRow]:
        shown = dict(self._tallies[part])
        pairs = Pair.objects.select_related("item", "video__clip").in_bulk(shown)
        return [PairRow(pairs[pk], tally) for pk, tally in shown.items() if pk in pairs]
