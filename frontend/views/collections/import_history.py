"""The list of a collection's imports, and undoing one."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from accounts.models import Role
from curation.services.collections.job_list import jobs_of
from curation.services.forecasts import undo_forecast
from curation.services.imports import history
from curation.services.imports.undo_plan import queue_undo
from frontend.access import CollectionRequest, collection_page
from jobs.models import Job

_IMPORTS_PER_PAGE = 25


@collection_page()
@require_safe
def imports(request: CollectionRequest) -> HttpResponse:
    records = history.imports_of(request.collection)
    page = Paginator(records, _IMPORTS_PER_PAGE).get_page(request.GET.get("page"))
    jobs = jobs_of(request.collection).defer("log")
    active = list(jobs.filter(kind__in=["import", "undo"], state__in=Job.ACTIVE))
    at_work = {job.pk for job in active}
    last_undo = jobs.filter(kind="undo").first()
    context = {
        "page": page,
        "rows": [
            (record, "" if record.job in at_work else history.in_words(record)) for record in page
        ],
        "active": active,
        "last_undo": last_undo if last_undo and not last_undo.is_active else None,
    }
    return render(request, "frontend/imports/list.html", context)


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def undo(request: CollectionRequest, pk: int) -> HttpResponse:
    record = get_object_or_404(request.collection.imports, pk=pk)
    if request.method == "POST":
        queue_undo(record, request.user)
        return redirect("imports", request.collection.pk)
    context = {"record": record, "plan": undo_forecast(request.readable, record=record.pk)}
    return render(request, "frontend/imports/undo.html", context)
