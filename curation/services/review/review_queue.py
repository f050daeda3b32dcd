"""What a filter gives a reviewer: groups one after another, or captions to decide on at once."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Q, QuerySet

from accounts.models import User
from curation.core.caption_text import tidy
from curation.models import Caption, Collection, Decision, Group
from curation.services.key_sets import key_in
from curation.services.listing import GroupFilter, filtered_groups
from groupcap_common.errors import Conflict, UserError
from groupcap_common.wording import counted
from jobs.models import Job
from jobs.services import enqueue

_DECIDED = (Group.State.ACCEPTED, Group.State.REJECTED, Group.State.SENT_BACK)
_VERBS = {"accept": "Accept", "reject": "Reject", "send_back": "Send back"}


def review_queue(collection: Collection, query: Mapping[str, Any] | None = None) -> QuerySet[Group]:
    """The filter's groups that await a decision, the most doubtful first.

    A filter on a decided state gives those groups instead, by number, for a second look.
    """
    groups = filtered_groups(collection, query or {})
    if _is_second_look(query or {}):
        return groups.order_by("id")
    return groups.filter(doubt__isnull=False).order_by("-doubt", "id")


def _is_second_look(query: Mapping[str, Any]) -> bool:
    return query.get("state") in _DECIDED


def group_after(
    queue: QuerySet[Group], query: Mapping[str, Any], group_id: int, doubt: float | None
) -> Group | None:
    """The next in the queue, which at its end begins again with those that were skipped.

    `doubt` is the group's when the reviewer came to it, since an edit moves it in the queue.
    """
    others = queue.exclude(pk=group_id)
    if _is_second_look(query):
        return others.filter(pk__gt=group_id).first()
    if doubt is None:
        return others.first()
    later = others.filter(Q(doubt__lt=doubt) | Q(pk__gt=group_id), doubt__lte=doubt)
    return later.first() or others.first()


def bulk_captions(collection: Collection, query: Mapping[str, Any]) -> QuerySet[Caption]:
    """The undecided captions of the filter's groups that fit the filter themselves.

    So rejecting one worker's captions spares other workers' on the same groups.
    """
    groups = filtered_groups(collection, query).order_by()
    form = GroupFilter(query, groups).form
    form.full_clean()
    chosen = form.cleaned_data
    wanted = {
        "writer": chosen["worker"],
        "source": chosen["source"],
        "verdict": chosen["state"] if chosen["state"] in Caption.Verdict.values else "",
        **{
            f"{score}__{lookup}": chosen[f"{end}_{score}"]
            for score in ("abstractness", "fit", "ter", "specificity", "doubt")
            for end, lookup in (("min", "gte"), ("max", "lte"))
        },
    }
    return Caption.objects.filter(
        key_in(groups.values("pk"), "group"),
        *(Q(text__icontains=word) for word in chosen["q"].split()),
        **{lookup: value for lookup, value in wanted.items() if value not in (None, "")},
        review=Caption.Review.PENDING,
    )


def start_bulk(
    collection: Collection,
    query: Mapping[str, Any],
    action: str,
    user: User,
    *,
    count: int,
    reason: str = "",
) -> Job:
    """`count` is how many captions the reviewer was told of, and agreed to."""
    caption_ids = sorted(bulk_captions(collection, query).order_by().values_list("pk", flat=True))
    captions = counted(len(caption_ids), "caption")
    if len(caption_ids) != count:
        raise Conflict(f"The filter now picks {captions}, not {count:,}. Nothing was changed.")
    if not caption_ids:
        raise UserError("No caption that the filter picks awaits a decision.")
    arguments = {"caption_ids": caption_ids, "action": action, "reason": tidy(reason)}
    title = f"{_VERBS[action]} {captions}"
    return enqueue("review-bulk", arguments, owner=user, scope=collection.scope, title=title)


def start_bulk_undo(decision: Decision, user: User) -> Job:
    """Take back the whole bulk action that the decision was part of."""
    scope = decision.collection.scope
    return enqueue("review-undo", {"decision": decision.pk}, owner=user, scope=scope)
