"""What a request reads of a whole collection. For a large one, a worker computes it.

A page queues a job and is told to come back. The same request then gets that job's result for a
minute. A program's request waits for a job of its own instead. So web processes never hold a large
collection in memory, and workers who send answers never wait behind such a request.
"""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from functools import cache, partial, wraps
from typing import Any, overload

from django.db.models import F, Q, Value
from django.db.models.functions import Least
from django.utils import timezone

from accounts.models import Role
from curation.models import Collection
from curation.services.releases.withholding import Readable
from curation.services.rows import content_hash, more_than
from groupcap_common.errors import UserError
from jobs.models import Job, Lane
from jobs.registry import job_kind
from jobs.runner import JobContext
from jobs.services import enqueue, unserved_lanes, wait_for

# The most videos, and groups, of a collection that a request reads in full by itself.
MAX_ROWS = 50_000
ITEMS_PER_JOB = 1000
# How many requests may wait for a job at once.
MAX_WAITING = 4
_FRESH = timedelta(minutes=1)
_KEPT = timedelta(minutes=10)
# No list shows these jobs, so a result reaches only a request that may read it.
_SCOPES = "deferred:"
_is_waiting = ContextVar("is_waiting", default=False)
_waiting_places = threading.Semaphore(MAX_WAITING)
_Function = Callable[..., dict[str, Any]]


class Pending(Exception):
    """A job is computing what was asked for. Ask again."""

    def __init__(self, job: Job) -> None:
        super().__init__("The collection is large, so a worker is computing this. Ask again.")
        self.job = job


@contextmanager
def waiting() -> Iterator[None]:
    """Within it a result is computed afresh and waited for, if there is room and a worker."""
    token = _is_waiting.set(True)
    try:
        yield
    finally:
        _is_waiting.reset(token)


def is_large(collection: Collection) -> bool:
    rows = (collection.videos.all(), collection.groups.all())
    return any(more_than(MAX_ROWS, one) for one in rows)


def find_row(rows: Any, pk: int) -> Any:
    """One of a manager's rows, which may have gone since a request named it."""
    if (row := rows.filter(pk=pk).first()) is None:
        raise UserError(f"That {rows.model._meta.verbose_name} has been deleted.")
    return row


def deferred(
    kind: str,
    title: str,
    *,
    version: Callable[[Collection], Any] = lambda collection: None,
) -> Callable[[_Function], _Function]:
    """Make `function(readable, **arguments)` raise `Pending` until a large collection's is done.

    Its arguments are JSON, and so is the dict that it returns. A long list goes under `items`, and
    is then fetched in parts. A result is not used once `version` has changed. A module of `tasks`
    must import the function, so that workers know its job.
    """

    def decorate(function: _Function) -> _Function:
        # Somebody waits for it, and the other lanes may be busy for hours.
        @job_kind(kind, title, Lane.INTERACTIVE)
        def compute(context: JobContext, collection: int, role: str, given: str, part: int) -> str:
            found = find_row(Collection.objects, collection)
            result = function(Readable(found, Role(role)), **json.loads(given))
            if (items := result.get("items")) is not None:
                some = items[part * ITEMS_PER_JOB : (part + 1) * ITEMS_PER_JOB]
                result = result | {"items": {"count": len(items), "part": some}}
            _keep_fresh(collection, context.job)
            # As text, since PostgreSQL would put the keys in another order.
            return json.dumps(result)

        @wraps(function)
        def ask(readable: Readable, **arguments: Any) -> dict[str, Any]:
            collection = readable.collection
            if not is_large(collection):
                return function(readable, **arguments)
            given = json.dumps(arguments, sort_keys=True)
            asked = {"collection": collection.pk, "role": readable.role.value, "given": given}
            state = [readable.is_blind, version(collection)]
            part = cache(partial(_result, kind, asked, state))
            return part(0) | ({"items": _Items(part)} if "items" in part(0) else {})

        return ask

    return decorate


def _keep_fresh(collection: int, job: Job) -> None:
    """Earlier results do not age during a job, or a page that needs several might never open."""
    now = timezone.now()
    Job.objects.filter(
        scope__startswith=_SCOPES,
        arguments__collection=collection,
        created_at__gte=job.created_at - _KEPT,
        finished_at__gte=job.created_at - _FRESH,
    ).update(finished_at=Least(F("finished_at") + (now - job.created_at), Value(now)))


def _result(kind: str, asked: dict[str, Any], version: Any, part: int) -> dict[str, Any]:
    scope = _SCOPES + content_hash(kind, asked, version, part)
    start = partial(enqueue, kind, asked | {"part": part}, scope=scope)
    job = _waited_for(start) or _recent(scope) or start()
    if job.is_active:
        raise Pending(job)
    if job.state != Job.State.SUCCEEDED:
        raise UserError(job.error or "The job was cancelled.")
    return json.loads(job.result or "")


def _waited_for(start: Callable[[], Job]) -> Job | None:
    def is_served() -> bool:
        return Lane.INTERACTIVE not in unserved_lanes()

    if not (_is_waiting.get() and is_served() and _waiting_places.acquire(blocking=False)):
        return None
    try:
        job = start()
        while job.is_active and is_served():
            job = wait_for(job, seconds=2)
        return job
    finally:
        _waiting_places.release()


def _recent(scope: str) -> Job | None:
    usable = Q(state__in=Job.ACTIVE) | Q(finished_at__gte=timezone.now() - _FRESH)
    jobs = Job.objects.filter(usable, scope=scope).exclude(state=Job.State.CANCELLED)
    return jobs.order_by("pk").last()


class _Items(Sequence[Any]):
    def __init__(self, part: Callable[[int], dict[str, Any]]) -> None:
        self._part = part

    def __len__(self) -> int:
        return self._part(0)["items"]["count"]

    @overload
    def __getitem__(self, place: int) -> Any: ...
    @overload
    def __getitem__(self, place: slice) -> list[Any]: ...
    def __getitem__(self, place: int | slice) -> Any:
        if isinstance(place, slice):
            return self._at(range(len(self))[place])
        return self._at([range(len(self))[place]])[0]

    def _at(self, places: Sequence[int]) -> list[Any]:
        found = []
        for part, place in (divmod(place, ITEMS_PER_JOB) for place in places):
            # A later part may come from a later state of the collection, with fewer items.
            found += self._part(part)["items"]["part"][place : place + 1]
        return found


def forget_old_results() -> None:
    ended = Job.objects.filter(finished_at__lt=timezone.now() - _KEPT)
    ended.filter(scope__startswith=_SCOPES).delete()
