"""The clips that are still to be downloaded, or whose stored files are damaged."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from accounts.models import Role
from curation.models import Video
from curation.services.collections.job_list import jobs_of
from curation.services.paging import SortedRows
from curation.services.videos.missing import as_missing, damage_of, missing_list, missing_videos
from frontend.access import CollectionRequest, collection_page
from jobs.services import enqueue

_TYPES = {"csv": "text/csv; charset=utf-8", "json": "application/json"}


# For owners, since an imported address may be signed.
@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def missing(request: CollectionRequest) -> HttpResponseBase:
    check = jobs_of(request.collection).filter(kind="check-clips").first()
    if request.method == "POST":
        if not (check and check.is_active):
            enqueue("check-clips", owner=request.user, scope=request.collection.scope)
        return redirect("missing-clips", request.collection.pk)
    if (kind := request.GET.get("format")) in _TYPES:
        headers = {"Content-Disposition": f'attachment; filename="missing-clips.{kind}"'}
        parts = missing_list(request.collection, kind)
        return StreamingHttpResponse(parts, content_type=_TYPES[kind], headers=headers)
    videos: Any = SortedRows(
        missing_videos(request.collection), Video.objects.select_related("clip__media")
    )
    page = Paginator(videos, 25).get_page(request.GET.get("page"))
    rows = list(zip(page, as_missing(page), map(damage_of, page), strict=True))
    context = {"page": page, "rows": rows, "check": check}
    return render(request, "frontend/videos/missing.html", context)
