"""Reviewers' decisions on captions. Each is recorded and can be undone, and none deletes."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from django.db.models import Exists, F, Max, OuterRef, QuerySet

from accounts.models import User
from curation.core.caption_text import tidy, typed_caption
from curation.models import Caption, Collection, Decision, Group, Member
from curation.services.rows import lock_groups, save_fields
from curation.services.scoring.verdicts import adopt_scores, refilter
from groupcap_common.batches import chunks
from groupcap_common.errors import Conflict, UserError
from groupcap_common.progress import Progress, silent
from jobs.fence import writing
from jobs.services import enqueue

_Action = Decision.Action
_REVIEWS = {
    _Action.ACCEPT: Caption.Review.ACCEPTED,
    _Action.REJECT: Caption.Review.REJECTED,
    _Action.SEND_BACK: Caption.Review.SENT_BACK,
}
DECISIONS = tuple(action.value for action in _REVIEWS)
_REMEMBERED = ("review", "revision", "text", "overrides", "dropped")
_MAX_REASON_LENGTH = 1000


def _check_action(action: str) -> None:
    if action not in _REVIEWS:
        raise UserError(f"{action!r:.40} is not a decision. Choose {', '.join(DECISIONS)}.")


def _rescore(collection: Collection, captions: Sequence[Caption], user: User | None) -> None:
    for caption in captions:
        enqueue("rescore", {"caption_ids": [caption.pk]}, owner=user, scope=collection.scope)


def _decision(collection: Collection, caption: Caption, user: User | None, reason: str) -> Decision:
    return Decision(
        collection=collection,
        group_id=caption.group_id,
        caption=caption,
        user=user,
        reason=tidy(reason)[:_MAX_REASON_LENGTH],
        before={name: getattr(caption, name) for name in _REMEMBERED},
    )


def _save(collection: Collection, captions: Sequence[Caption]) -> None:
    save_fields(captions, _REMEMBERED)
    refilter(captions, collection.filter_settings)
    Group.objects.filter(pk__in={c.group_id for c in captions}).update(version=F("version") + 1)


@contextmanager
def _deciding(caption: Caption, user: User, version: int, reason: str) -> Iterator[Decision]:
    """Let the caller change the caption, provided that the reviewer saw its group as it now is."""
    with writing():
        group = lock_groups([caption.group_id])[caption.group_id]
        if group.version != version:
            last = group.decisions.select_related("user").order_by("-pk").first()
            who = f" ({last.user}: {last.get_action_display().lower()})" if last else ""
            raise Conflict(f"This group changed after you opened it{who}. Look at it again.")
        caption.refresh_from_db()
        decision = _decision(group.collection, caption, user, reason)
        yield decision
        _save(group.collection, [caption])
        decision.save()
    caption.group.refresh_from_db()


def _apply(caption: Caption, size: int, decision: Decision, action: str) -> None:
    min_kept = min(2, size)
    if action == _Action.ACCEPT and size - len(caption.dropped) < min_kept:
        # To accept what the filter emptied is to overrule the filter.
        by_hand = [place for place in caption.dropped if str(place) in caption.overrides]
        if size - len(by_hand) < min_kept:
            raise UserError("A caption needs two videos. Restore one before you accept it.")
        caption.dropped = by_hand
        decision.summary = "with the videos that the filter had dropped"
    decision.action, caption.review = action, _REVIEWS[_Action(action)]


def decide(
    caption: Caption, action: str, user: User, *, version: int, reason: str = ""
) -> Decision:
    """Accept, reject or send back. `version` is the group's, as the reviewer saw it."""
    _check_action(action)
    with _deciding(caption, user, version, reason) as decision:
        _apply(caption, caption.group.size, decision, action)
    return decision


def edit_caption(
    caption: Caption, text: str, user: User, *, version: int, reason: str = ""
) -> Decision:
    """Add a revision, which is scored afresh and awaits a decision."""
    text = typed_caption(text)
    with _deciding(caption, user, version, reason) as decision:
        if text == caption.text:
            raise UserError("That is what the caption already says.")
        decision.action, decision.summary = _Action.EDIT, f"“{caption.text}” to “{text}”"
        number = caption.revisions.aggregate(last=Max("number"))["last"] + 1
        caption.revisions.create(number=number, text=text, editor=user)
        caption.revision, caption.text, caption.review = number, text, Caption.Review.PENDING
        caption.video_scores, caption.specificity = [], None
        _rescore(decision.collection, [caption], user)
    return decision


def keep_video(
    caption: Caption, position: int, keep: bool, user: User, *, version: int, reason: str = ""
) -> Decision:
    """Drop or restore one video for this caption, whatever the filter says."""
    with _deciding(caption, user, version, reason) as decision:
        member = caption.group.members.filter(role=Member.Role.TARGET, position=position).first()
        if member is None:
            raise UserError(f"This group has no video at position {position}.")
        left = caption.group.size - len({*caption.dropped, position})
        if not keep and left < (2 if caption.review == Caption.Review.ACCEPTED else 1):
            raise UserError("That would leave too few videos. Reject the caption instead.")
        caption.overrides = caption.overrides | {str(position): keep}
        decision.action = _Action.RESTORE_VIDEO if keep else _Action.DROP_VIDEO
        decision.summary = member.video.video_id
    return decision


@dataclass
class BulkResult:
    batch: str
    decided: int = 0
    skipped: int = 0


def decide_in_bulk(
    collection: Collection,
    caption_ids: Sequence[int],
    action: str,
    user: User | None,
    *,
    reason: str = "",
    batch: str = "",
    progress: Progress = silent,
) -> BulkResult:
    """Decide on those that still await a decision, so that nobody's own is overwritten.

    To go on with an action that was interrupted, give its `batch`.
    """
    _check_action(action)
    result = BulkResult(batch or uuid.uuid4().hex)
    for number, some in enumerate(chunks(caption_ids, 200)):
        progress("Deciding", number * 200, len(caption_ids))
        pending = Caption.objects.filter(
            pk__in=some, group__collection=collection, review=Caption.Review.PENDING
        )
        with writing():
            groups = lock_groups(pending.values_list("group", flat=True))
            captions, decisions = [], []
            for caption in pending.filter(group__in=groups):
                decision = _decision(collection, caption, user, reason)
                decision.batch = result.batch
                try:
                    _apply(caption, groups[caption.group_id].size, decision, action)
                except UserError:
                    continue
                captions.append(caption)
                decisions.append(decision)
            _save(collection, captions)
            Decision.objects.bulk_create(decisions)
    result.decided = _standing().filter(batch=result.batch).count()
    result.skipped = len(caption_ids) - result.decided
    return result


def _standing() -> QuerySet[Decision]:
    return Decision.objects.filter(undone=False, before__isnull=False)


def last_undoable(collection: Collection, user: User) -> Decision | None:
    """This user's latest decision on a caption that nobody has decided on since."""
    later = _standing().filter(caption=OuterRef("caption"), pk__gt=OuterRef("pk"))
    own = _standing().filter(~Exists(later), collection=collection, user=user)
    return own.order_by("-pk").first()


def undo(
    decision: Decision, user: User | None, progress: Progress = silent, *, per_write: int = 200
) -> int:
    """Take back a decision, or its whole bulk action. Returns how many captions changed.

    A caption that has been decided on again since is left as it is.
    """
    together = {"batch": decision.batch} if decision.batch else {"pk": decision.pk}
    if decision.before is None:
        raise UserError("Only a decision on a caption can be undone.")
    standing = list(_standing().filter(**together).values_list("pk", flat=True))
    undone = 0
    for number, some in enumerate(chunks(standing, per_write)):
        progress("Undoing", number * per_write, len(standing))
        with writing():
            undone += _undo(decision.collection, _standing().filter(pk__in=some), user)
    if not undone:
        raise Conflict("That cannot be undone: it was undone already, or a later decision stands.")
    return undone


def _undo(collection: Collection, wanted: QuerySet[Decision], user: User | None) -> int:
    lock_groups(wanted.values_list("group", flat=True))
    of_these = _standing().filter(caption__in=list(wanted.values_list("caption", flat=True)))
    latest = of_these.values("caption").annotate(last=Max("pk")).values_list("last", flat=True)
    decisions = list(wanted.filter(pk__in=list(latest)).select_related("caption"))
    captions, reworded, records = [], [], []
    for decision in decisions:
        caption = decision.caption
        assert caption is not None and decision.before is not None
        if decision.before["revision"] != caption.revision:
            reworded.append(caption)
        for name, value in decision.before.items():
            setattr(caption, name, value)
        captions.append(caption)
        records.append(
            Decision(
                collection=collection,
                group_id=caption.group_id,
                caption=caption,
                user=user,
                action=_Action.UNDO,
                summary=f"“{decision.get_action_display()}” {decision.summary}".strip(),
            )
        )
    save_fields(reworded, _REMEMBERED)
    adopt_scores(reworded, collection)
    # The old wording's scores may come from a model that has been replaced since.
    _rescore(collection, reworded, user)
    _save(collection, captions)
    Decision.objects.filter(pk__in=[decision.pk for decision in decisions]).update(undone=True)
    Decision.objects.bulk_create(records)
    return len(decisions)
