"""The videos of a collection: the list with its three searches, and one video's page."""

from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from accounts.models import Role
from curation.models import FeatureSet, Video
from curation.services.deferred import is_large
from curation.services.groups.grouping import current_groups
from curation.services.listing import VideoFilter, whole_groups
from curation.services.paging import RankedRows, SortedRows
from curation.services.videos import search
from curation.services.videos.records import listed_videos
from frontend.access import CollectionRequest, back, collection_page
from groupcap_common.errors import UserError
from jobs.models import Job
from jobs.services import unserved_lanes, wait_for
from modeling.services.labelling.selections import selections_of

_PER_PAGE = 36
_SIMILAR_SHOWN = 12
_GROUPS_SHOWN = 8
_SECONDS_FOR_A_WARM_MODEL = 2


class _Search(forms.Form):
    meaning = forms.CharField(required=False, max_length=search.MAX_SENTENCE_LENGTH)
    similar_to = forms.CharField(required=False, max_length=255)
    feature_set = forms.CharField(required=False, max_length=200)


def _with_clips() -> QuerySet[Video]:
    return Video.objects.select_related("clip").defer("clip__fingerprint")


def _searched(request: CollectionRequest, among: QuerySet[Video], form: _Search) -> dict[str, Any]:
    """The rows to list, and what the page says of the search."""
    if not form.is_valid():
        return {"rows": [], "refusal": "That search is too long, or holds a NUL character."}
    if not (form.cleaned_data["meaning"] or form.cleaned_data["similar_to"]):
        return {"rows": SortedRows(among, _with_clips())}
    try:
        ranking = search.rank_videos(request.readable, request.GET, **form.cleaned_data)
    except UserError as error:
        return {"rows": [], "refusal": str(error)}
    context = {"rows": RankedRows(ranking.hits or [], _with_clips()), "ranking": ranking}
    if ranking.hits is not None:
        context |= _unsearched(ranking.feature_set, among)
    return context


def _unsearched(features: FeatureSet, among: QuerySet[Video]) -> dict[str, Any]:
    """The context of `unsearched.html`."""
    left_out = search.unsearched(features, among)
    jobs = Job.objects.filter(scope=features.collection.scope, kind="encode").defer("log")
    latest = jobs.order_by("pk").last() if left_out.encodable else None
    unfinished = latest if latest and latest.state != Job.State.SUCCEEDED else None
    return {"features": features, "unsearched": left_out, "encoding": unfinished}


@collection_page()
@require_safe
def videos_view(request: CollectionRequest) -> HttpResponse:
    videos = request.readable.videos(listed_videos(request.collection))
    chosen = VideoFilter(request.GET, videos.order_by("video_id"))
    among = chosen.qs if chosen.is_valid() else videos.none()
    context = _searched(request, among, _Search(request.GET))
    page = Paginator(context["rows"], _PER_PAGE).get_page(request.GET.get("page"))
    context |= {
        "form": chosen.form,
        "page": page,
        "has_videos": bool(page.paginator.count) or videos.exists(),
        "feature_sets": request.collection.feature_sets.order_by("-pk"),
    }
    if (named := request.GET.get("named", "")).isdecimal() and len(named) < 18:
        request.readable.require_video_captions()
        context["naming"] = selections_of(request.collection).filter(pk=int(named)).first()
        context["searches_by_meaning"] = (
            context["feature_sets"].filter(has_text_tower=True).exists()
        )
    return render(request, "frontend/videos/list.html", context)


@collection_page(write=Role.VIEWER)
@require_POST
def search_by_meaning(request: CollectionRequest) -> HttpResponse:
    """The form's action carries the filters, which the results keep."""
    form = _Search(request.POST)
    if not form.is_valid():
        raise UserError(f"Describe the videos in 1 to {search.MAX_SENTENCE_LENGTH} characters.")
    sentence, name = form.cleaned_data["meaning"], form.cleaned_data["feature_set"]
    features = search.features_for_meaning(request.collection, name)
    job = search.queue_search(features, sentence, request.user)
    if job.lane not in unserved_lanes():
        wait_for(job, _SECONDS_FOR_A_WARM_MODEL)
    query = {key: request.GET[key] for key in ("q", "split", "status") if request.GET.get(key)}
    query |= {"meaning": sentence, "feature_set": features.name}
    return redirect(reverse("videos", args=[request.collection.pk], query=query))


@collection_page()
@require_POST
def encode_missing(request: CollectionRequest, pk: int) -> HttpResponseBase:
    features = get_object_or_404(request.collection.feature_sets, pk=pk)
    search.queue_missing_features(features, request.user)
    return back(request, reverse("collection", args=[request.collection.pk]))


@collection_page()
@require_safe
def video_view(request: CollectionRequest, pk: int) -> HttpResponse:
    videos = request.readable.videos(listed_videos(request.collection))
    video = get_object_or_404(videos.select_related("clip__media", "copy_of"), pk=pk)
    groups = current_groups(request.collection).filter(pk__in=video.members.values("group"))
    group_rows = SortedRows(request.readable.groups(groups).order_by("pk"), whole_groups())
    features = search.features_of(video)
    # A search of a large collection is a job, which only a click should start.
    ranked = None if is_large(request.collection) else features
    hits = search.nearest(ranked, video, videos, _SIMILAR_SHOWN) if ranked else []
    context = {
        "video": video,
        "captions": video.captions.all(),
        "copies": video.copies.order_by("video_id")[:_SIMILAR_SHOWN],
        "groups": group_rows[:_GROUPS_SHOWN],
        "group_count": len(group_rows),
        "similar": RankedRows(hits, _with_clips())[:],
        "features": features,
        "searches_on_request": features and not ranked,
        **(_unsearched(ranked, videos) if ranked else {}),
    }
    return render(request, "frontend/videos/video.html", context)
