"""Take a worker's answers to one screen, grade those that are known, and cast the rest as votes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Max, QuerySet

from annotation.core.attention import Attention, ClipAnswer, attention
from annotation.core.screens import Ballot
from annotation.models import Assignment, Campaign, ShownClip, Worker
from annotation.services.assignments.playback import require_playback
from annotation.services.verification import counting
from annotation.services.workers import blocks
from curation.models import Vote
from curation.services.rows import save_fields
from curation.services.verification.voting import record_votes
from groupcap_common.errors import UserError

_ATTENTION_FLAG = "attention"
_YES = Vote.Answer.YES


def read_ballot(assignment: Assignment, ballot: Ballot, played: Sequence[float]) -> dict[str, Any]:
    """Check a ballot, and return the assignment's fields that follow from it."""
    clips = {clip.position: clip for clip in assignment.clips.select_related("video__clip")}
    asked = {position for position, clip in clips.items() if clip.video and not clip.removed}
    is_whole = ballot.answers and asked <= ballot.answers.keys() <= clips.keys()
    if not is_whole or not set(ballot.answers.values()) <= set(Vote.Answer.values):
        raise UserError("Answer for every video. If you have, reload the page.")
    is_true = _YES in ballot.answers.values()
    if is_true and ballot.could_be_more_specific is None:
        raise UserError("Say whether the sentence could be more specific.")
    answered = [clips[position] for position in sorted(ballot.answers)]
    # A video that was deleted meanwhile has no length to go by.
    durations = [
        one.video.clip.duration if one.video and one.video.clip else None for one in answered
    ]
    require_playback(assignment, durations, played, "send your answers")
    answers = [ClipAnswer(clip.expected, ballot.answers[clip.position]) for clip in answered]
    is_graded = any(one.expected is not None for one in answers)
    return {
        "could_be_more_specific": ballot.could_be_more_specific if is_true else None,
        "passed": not any(one.is_miss for one in answers) if is_graded else None,
        "feedback": _feedback(answers) if assignment.purpose == Assignment.Purpose.PRACTICE else "",
    }


def _feedback(answers: list[ClipAnswer]) -> str:
    true_of = [str(number) for number, one in enumerate(answers, 1) if one.expected]
    *others, last = true_of or [""]
    which = f"videos {', '.join(others)} and {last}" if others else f"video {last}"
    return f"The sentence is true of {which}, and of no other." if true_of else ""


def cast(assignment: Assignment, ballot: Ballot) -> None:
    """Save the answers, in the transaction that records the assignment. Only pairs get votes."""
    clips = list(assignment.clips.filter(position__in=list(ballot.answers)))
    votes = record_votes(
        assignment.worker.pseudonym,
        {clip.pair_id: ballot.answers[clip.position] for clip in clips if clip.pair_id},
        could_be_more_specific=assignment.could_be_more_specific,
        counted=counting.counts(assignment),
    )
    vote_on = {vote.pair_id: vote for vote in votes}
    for clip in clips:
        clip.answer, clip.vote = ballot.answers[clip.position], vote_on.get(clip.pair_id or 0)
    save_fields(clips, ("answer", "vote"))


def attention_of(campaign: Campaign, worker: Worker) -> Attention:
    """How the worker has done in this campaign since they were last unblocked, without practice."""
    lifted = worker.blocks.filter(collection=campaign.collection_id).aggregate(at=Max("lifted_at"))
    answers = worker.assignments.filter(campaign=campaign, outcome=Assignment.Outcome.VOTES)
    if lifted["at"]:
        answers = answers.filter(submitted_at__gt=lifted["at"])
    clips = ShownClip.objects.filter(
        assignment__in=answers.exclude(purpose=Assignment.Purpose.PRACTICE)
    )
    screens = defaultdict(list)
    answered = clips.exclude(answer="").values_list("assignment", "expected", "answer")
    for pk, expected, answer in answered:
        screens[pk].append(ClipAnswer(expected, answer))
    return attention(screens.values())


def check_attention(answer: Assignment) -> None:
    """Flag the answer if its worker's record is in doubt, and block them if it is beyond doubt.

    Their pay then waits for a person's decision. Call it outside the answer's transaction.
    """
    found = attention_of(answer.campaign, answer.worker)
    if found.doubt and not _unread_flags(answer.campaign).filter(worker=answer.worker).exists():
        answer.flags = [*answer.flags, {"code": _ATTENTION_FLAG, "reason": found.doubt}]
        answer.save(update_fields=["flags"])
    if found.is_certain:
        reason = f"{found.doubt} In each check, they gave every clip the same answer."
        blocks.block(answer.campaign.collection, answer.worker, None, reason, automatic=True)


def doubted_workers(campaign: Campaign) -> list[str]:
    """The pseudonyms of those whose votes count, with a flag on attention that nobody has read."""
    if not campaign.crowd_task.asks_for_votes:
        return []
    flagged = _unread_flags(campaign).filter(~counting.set_aside())
    return sorted(set(flagged.values_list("worker__pseudonym", flat=True)))


def _unread_flags(campaign: Campaign) -> QuerySet[Assignment]:
    return campaign.assignments.filter(flags__icontains=f'"{_ATTENTION_FLAG}"', flag_review=None)
