"""A release's statistics: make its report, look at it, and download it."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from curation.core.report import ReportOptions
from curation.models import Release
from curation.report_downloads import file_download, zip_download
from curation.services.releases.reporting import index_of, last_job, queue_report, report_of
from curation.services.releases.versions import releases_of
from frontend.access import CollectionRequest, collection_page
from frontend.option_forms import OptionsForm
from groupcap_common.errors import UserError
from jobs.models import Job


class _ReportForm(OptionsForm):
    declaration = ReportOptions


def _release(request: CollectionRequest, pk: int) -> Release:
    release = get_object_or_404(releases_of(request.collection), pk=pk)
    request.readable.require_release(release)
    return release


@collection_page()
@require_http_methods(["GET", "HEAD", "POST"])
def report_page(request: CollectionRequest, pk: int) -> HttpResponse:
    release = _release(request, pk)
    report, job = report_of(release), last_job(release)
    data = request.POST if request.method == "POST" else None
    form = _ReportForm(data, initial=report.options if report else None)
    if form.is_valid():
        try:
            queue_report(release, ReportOptions(**form.options()), request.user)
            return redirect("release-report", request.collection.pk, pk)
        except UserError as error:
            form.add_error(None, str(error))
    context: dict[str, Any] = {
        "release": release,
        "report": report,
        "form": form,
        "job": job if job and job.state != Job.State.SUCCEEDED else None,
    }
    try:
        context["index"] = report and index_of(report)
    except UserError as error:
        context["problem"] = str(error)
    return render(request, "frontend/releases/report.html", context)


@collection_page()
@require_safe
def download(request: CollectionRequest, pk: int) -> HttpResponseBase:
    return zip_download(_release(request, pk))


@collection_page()
@require_safe
def file(request: CollectionRequest, pk: int, name: str) -> HttpResponseBase:
    return file_download(_release(request, pk), name)
