"""Block a worker and have others answer their groups, or undo that. Nothing is deleted or paid."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import User
from annotation.models import Assignment, Campaign, Worker
from annotation.services.assignments import places
from annotation.services.campaigns import quotas
from annotation.services.verification import counting
from annotation.services.workers import blocks
from curation.models import Caption, Collection, Source
from curation.services.review import reviewing
from curation.services.videos.records import add_video_caption, remove_video_captions
from groupcap_common.batches import chunks
from groupcap_common.errors import Conflict
from groupcap_common.wording import counted
from jobs.fence import giving_way, writing

_ANSWERS_PER_WRITE = 20
_DECISION_REASON = "Its writer was blocked."


@dataclass(frozen=True)
class SentBack:
    """Of one worker's answers and imported captions in a collection."""

    answers: int
    # Those among them that no running campaign can replace.
    waiting: int
    # Captions that stay, since a reviewer accepted them.
    accepted: int

    def __str__(self) -> str:
        said = [f"Sent back {counted(self.answers, 'answer')}."]
        if self.waiting:
            said.append(
                f"For {self.waiting:,} of them the campaign is closed or there was none, so "
                "their groups go to your next campaign."
            )
        if self.accepted:
            said.append(f"Kept {counted(self.accepted, 'caption')} that a reviewer had accepted.")
        return " ".join(said)


def _answers(collection: Collection, worker: Worker) -> QuerySet[Assignment]:
    return worker.assignments.filter(
        campaign__in=collection.campaigns.all(), outcome__in=Assignment.ANSWERS, task__isnull=False
    )


def _captions(collection: Collection, worker: Worker) -> QuerySet[Caption]:
    return Caption.objects.filter(writer=worker.pseudonym, group__collection=collection)


def _batch(collection: Collection, worker: Worker) -> str:
    """It is the same each time, so that one undo covers late answers and repeats too."""
    return f"worker-{collection.pk}-{worker.pk}"


def _pks(rows: QuerySet[Any]) -> list[int]:
    return list(rows.order_by("pk").values_list("pk", flat=True))


def has_work_to_send_back(collection: Collection, worker: Worker) -> bool:
    return (
        _answers(collection, worker).filter(sent_back_at=None).exists()
        or _captions(collection, worker).filter(review=Caption.Review.PENDING).exists()
    )


def sent_back_of(collection: Collection, worker: Worker) -> SentBack:
    answers = _answers(collection, worker).filter(quotas.SENT_BACK, sent_back_at__isnull=False)
    captions = _captions(collection, worker)
    imported = captions.filter(
        assignment=None, decisions__batch=_batch(collection, worker), decisions__undone=False
    )
    imported_count = imported.filter(review=Caption.Review.SENT_BACK).distinct().count()
    return SentBack(
        answers=answers.count() + imported_count,
        waiting=answers.filter(campaign__state=Campaign.State.CLOSED).count() + imported_count,
        accepted=captions.filter(review=Caption.Review.ACCEPTED).count(),
    )


def block_and_send_back(
    collection: Collection, worker: Worker, user: User | None, reason: str
) -> SentBack:
    """Their captions leave later releases, unless accepted. Run it again to finish after a kill."""
    with giving_way():
        with writing():
            # An answer that is under way is either found below, or finds this block.
            list(Worker.objects.select_for_update(no_key=True).filter(pk=worker.pk).values("pk"))
            held = worker.assignments.filter(state=Assignment.State.RESERVED)
            places.give_back(held.filter(campaign__in=collection.campaigns.all()))
            blocks.block(collection, worker, user, reason)
            blocks.blocks_in_force(collection).filter(worker=worker).update(sends_back=True)
        answers = _answers(collection, worker)
        for some in chunks(_pks(answers.filter(sent_back_at=None)), _ANSWERS_PER_WRITE):
            with writing():
                _send_back(collection, worker, some, user)
        undecided = _captions(collection, worker).filter(review=Caption.Review.PENDING)
        for some in chunks(_pks(undecided), _ANSWERS_PER_WRITE):
            _send_back_captions(collection, worker, some, user)
        quotas.recount(answers.values_list("task", flat=True))
    return sent_back_of(collection, worker)


def _send_back(
    collection: Collection, worker: Worker, answer_ids: Sequence[int], user: User | None
) -> None:
    answers = Assignment.objects.filter(pk__in=answer_ids)
    answers.update(sent_back_at=timezone.now())
    written = list(answers.values_list("caption", "video_caption"))
    if of_groups := [caption for caption, _ in written if caption]:
        _send_back_captions(collection, worker, of_groups, user)
    # A video's own captions have no review. The answer keeps the text, for an undo.
    if of_videos := [caption for _, caption in written if caption]:
        remove_video_captions(collection, of_videos)


def _send_back_captions(
    collection: Collection, worker: Worker, caption_ids: Sequence[int], user: User | None
) -> None:
    terms: dict[str, Any] = {"reason": _DECISION_REASON, "batch": _batch(collection, worker)}
    reviewing.decide_in_bulk(collection, caption_ids, "send_back", user, **terms)


def send_back_late_answer(answer: Assignment) -> None:
    """Send back one that was under way when its worker was blocked. Hold the worker's lock."""
    in_force = blocks.blocks_in_force(answer.campaign.collection_id)
    if block := in_force.filter(worker=answer.worker_id, sends_back=True).first():
        _send_back(block.collection, answer.worker, [answer.pk], block.created_by)


def unblock_and_restore(
    collection: Collection, worker: Worker, user: User | None, reason: str
) -> int:
    """Returns how many answers count again. Later decisions and others' answers stay."""
    before = sent_back_of(collection, worker).answers
    answers = _answers(collection, worker)
    with giving_way():
        with writing():
            blocks.unblock(collection, worker, user, reason)
        decisions = collection.decisions.filter(batch=_batch(collection, worker), undone=False)
        if decision := decisions.first():
            # It is raised when a reviewer has decided on every one of them since.
            with suppress(Conflict):
                reviewing.undo(decision, user, per_write=_ANSWERS_PER_WRITE)
        for some in chunks(_pks(answers.exclude(sent_back_at=None)), _ANSWERS_PER_WRITE):
            with writing():
                _restore(Assignment.objects.filter(pk__in=some, sent_back_at__isnull=False))
        counting.refresh_worker(collection, worker)
        quotas.recount(answers.values_list("task", flat=True))
    return before


def _restore(answers: QuerySet[Assignment]) -> None:
    of_videos = answers.filter(~quotas.WITHDRAWN, task__video__isnull=False, video_caption=None)
    for answer in of_videos.select_for_update(of=["self"]).select_related("task__video"):
        assert answer.task is not None and answer.task.video is not None
        answer.video_caption = add_video_caption(answer.task.video, answer.text, Source.CROWD)
        answer.save(update_fields=["video_caption"])
    answers.update(sent_back_at=None)
