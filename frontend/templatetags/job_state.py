"""Tags for the panels that show and follow jobs, on a collection's pages and outside them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import template

from accounts.models import Role
from jobs.models import Job
from jobs.services import lab_problems, lanes_without_workers, retry_obstacle

register = template.Library()
register.filter(retry_obstacle)


@dataclass
class _Onlooker:
    """Kept on the request, so that a page asks each question once, however many jobs it shows."""

    request: Any

    @cached_property
    def unserved(self) -> list[str]:
        return lanes_without_workers()

    @cached_property
    def problems(self) -> list[str]:
        return lab_problems()

    @cached_property
    def _owned(self) -> set[int]:
        owned = self.request.user.memberships.filter(role=Role.OWNER)
        return set(owned.values_list("collection", flat=True))

    def owns(self, collection_id: int) -> bool:
        here = getattr(self.request, "collection", None)
        if here is not None and here.pk == collection_id:
            return self.request.is_owner
        return self.request.user.is_superuser or collection_id in self._owned


@register.simple_tag(takes_context=True)
def job_view(context: template.Context, job: Job) -> dict[str, Any]:
    request = context["request"]
    if not hasattr(request, "job_onlooker"):
        request.job_onlooker = _Onlooker(request)
    kind, _, number = job.scope.partition(":")
    collection_id = int(number) if kind == "collection" else None
    return {
        "collection_id": collection_id,
        "may_control": collection_id is not None and request.job_onlooker.owns(collection_id),
        "stranded": job.state == Job.State.QUEUED and job.lane in request.job_onlooker.unserved,
        "problems": request.job_onlooker.problems if job.state == Job.State.QUEUED else [],
    }


@register.simple_tag(takes_context=True)
def live(context: template.Context, *reasons: object) -> str:
    """The attribute that makes a panel update, while one of `reasons` holds or it may be stale."""
    watch = context.get("job_watch") or context["request"].job_watch
    return " data-live" if any(reasons) or watch.any_ended else ""
