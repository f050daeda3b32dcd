"""Keep a worker out of a collection's campaigns. Their votes stop counting; the rest stays."""

from collections.abc import Sequence

from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import User
from annotation.core.instructions import checked_line
from annotation.core.providers import PROVIDERS
from annotation.core.worker_ids import WORKER_ID
from annotation.models import Block, Campaign, Worker
from annotation.services.assignments.worker_status import lock_worker
from annotation.services.verification import counting
from annotation.services.workers.identity import forget_hashed_id, platform_worker
from curation.models import Collection
from groupcap_common.batches import chunks
from groupcap_common.errors import UserError
from jobs.fence import giving_way, writing

_MAX_IDS = 1000
_IDS_PER_WRITE = 10


def blocks_in_force(collection: Collection | int) -> QuerySet[Block]:
    return Block.objects.filter(collection=collection, lifted_at=None)


def is_blocked(campaign: Campaign, worker: Worker) -> bool:
    return blocks_in_force(campaign.collection_id).filter(worker=worker).exists()


def _reason(text: str) -> str:
    if reason := checked_line(text, "A reason", 500):
        return reason
    raise UserError("Give a reason, for your colleagues. The worker does not see it.")


def block(
    collection: Collection,
    worker: Worker,
    user: User | None,
    reason: str,
    *,
    automatic: bool = False,
) -> bool:
    """Block the worker. Returns False if they were blocked already."""
    facts = {"reason": _reason(reason), "created_by": user, "automatic": automatic}
    with writing():
        # A vote that is under way is either found below, or finds this block.
        lock_worker(worker)
        _, is_new = collection.blocks.get_or_create(worker=worker, lifted_at=None, defaults=facts)
        counting.refresh_worker(collection, worker)
    return is_new


def unblock(collection: Collection, worker: Worker, user: User | None, reason: str) -> None:
    lifted = {"lifted_reason": _reason(reason), "lifted_by": user, "lifted_at": timezone.now()}
    with writing():
        lock_worker(worker)
        blocks_in_force(collection).filter(worker=worker).update(**lifted)
        counting.refresh_worker(collection, worker)
        forget_hashed_id(collection.pk, worker)


def block_platform_ids(
    collection: Collection, platform: str, ids: Sequence[str], user: User | None, reason: str
) -> int:
    """Block these ids, also of people who have not come yet. Returns how many are new."""
    if platform not in PROVIDERS:
        raise UserError(f"Choose the platform from {', '.join(PROVIDERS)}.")
    if not 1 <= len(ids) <= _MAX_IDS:
        raise UserError(f"Give 1 to {_MAX_IDS:,} ids at a time.")
    for number, one in enumerate(ids, 1):
        if not WORKER_ID.fullmatch(one):
            raise UserError(f"Entry {number} is not a platform's id. Nobody was blocked.")
    count = 0
    for some in chunks(sorted(set(ids)), _IDS_PER_WRITE):
        with giving_way(), writing():
            workers = [platform_worker(collection.pk, platform, one) for one in some]
            count += sum(block(collection, worker, user, reason) for worker in workers)
    return count
