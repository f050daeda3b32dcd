"""The clips that are still to be downloaded."""

from django.core.paginator import Paginator
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from accounts.models import Role
from curation.core.formats.missing import missing_csv
from curation.services.missing import as_missing, missing_clips, missing_videos
from frontend.access import CollectionRequest, collection_page

__all__ = ["urlpatterns"]


# For owners, since an imported address may be signed.
@collection_page(read=Role.OWNER)
@require_safe
def _missing(request: CollectionRequest) -> HttpResponse:
    if (kind := request.GET.get("format")) in ("csv", "json"):
        clips = missing_clips(request.collection)
        headers = {"Content-Disposition": f'attachment; filename="missing-clips.{kind}"'}
        if kind == "json":
            return JsonResponse([vars(clip) for clip in clips], safe=False, headers=headers)
        return HttpResponse(missing_csv(clips), "text/csv; charset=utf-8", headers=headers)
    page = Paginator(missing_videos(request.collection), 25).get_page(request.GET.get("page"))
    context = {"page": page, "rows": list(zip(page, as_missing(page), strict=True))}
    return render(request, "frontend/videos/missing.html", context)


urlpatterns = [
    path("collections/<int:collection_id>/videos/missing/", _missing, name="missing-clips")
]
