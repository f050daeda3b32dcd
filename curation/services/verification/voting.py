"""Every change to votes. Each ends in `votes_changed`."""

from collections.abc import Iterable, Mapping

from django.db.models import QuerySet

from curation.models import Pair, Study, Vote
from curation.services.rows import batches, values_in
from curation.services.verification.changes import votes_changed
from groupcap_common.batches import chunks
from groupcap_common.errors import UserError
from jobs.fence import writing


def record_votes(
    voter: str,
    answers: Mapping[int, str],
    *,
    could_be_more_specific: bool | None = None,
    counted: bool = True,
) -> list[Vote]:
    """Save one person's answers, given by pair. Where they have voted before, that vote stands."""
    if not set(answers.values()) <= set(Vote.Answer.values):
        raise UserError("A vote is yes, no or unsure.")
    return add_votes(
        Vote(
            pair_id=pair,
            voter=voter,
            answer=answer,
            could_be_more_specific=could_be_more_specific,
            counted=counted,
        )
        for pair, answer in answers.items()
    )


def add_votes(votes: Iterable[Vote]) -> list[Vote]:
    """Save and return those that are their voter's first on a pair that still exists."""
    added: list[Vote] = []
    with writing():
        for some in chunks(votes):
            asked = {vote.pair_id for vote in some}
            pairs = values_in(Pair.objects.all(), "pk", asked, "pk")
            cast = set(Vote.objects.filter(pair__in=pairs).values_list("pair", "voter"))
            new: dict[tuple[int, str], Vote] = {}
            for vote in some:
                if vote.pair_id in pairs and (vote.pair_id, vote.voter) not in cast:
                    new.setdefault((vote.pair_id, vote.voter), vote)
            added += Vote.objects.bulk_create(new.values())
        _changed(vote.pair_id for vote in added if vote.counted)
    return added


def votes_in(study: Study) -> QuerySet[Vote]:
    """Narrow it with `.filter(voter=...)`, for `set_counted` or `delete_votes`."""
    return Vote.objects.filter(pair__item__study=study)


def set_counted(votes: QuerySet[Vote], counted: bool) -> int:
    """Stop or resume counting these votes. Returns how many that changed."""
    with writing():
        changing = dict(votes.exclude(counted=counted).values_list("pk", "pair"))
        for some in batches(Vote.objects.all(), "pk", changing):
            some.update(counted=counted)
        _changed(changing.values())
    return len(changing)


def delete_votes(votes: QuerySet[Vote]) -> int:
    with writing():
        going = list(votes.values_list("pk", "pair", "counted"))
        for some in batches(Vote.objects.all(), "pk", [pk for pk, _, _ in going]):
            some.delete()
        _changed(pair for _, pair, counted in going if counted)
    return len(going)


def _changed(pair_ids: Iterable[int]) -> None:
    if pairs := set(pair_ids):
        votes_changed(pairs)
