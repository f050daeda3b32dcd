"""The front page, and a collection's home: its funnel, its imports and its facts."""

from typing import Any, NamedTuple

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from curation.core import encoders
from curation.core.languages import MAX_TAG_LENGTH, named_languages
from curation.models import Collection
from curation.services.clusters.contact_sheets import largest_clusters
from curation.services.collections import overview, setup
from curation.services.collections.folders import IMPORT_KINDS
from curation.services.collections.language import language_warning
from curation.services.groups.building import queue_encoding
from curation.services.imports import summary
from curation.services.listing import VIDEO_STATUSES
from curation.services.splits.leaks import quickly_found_leaks
from frontend.access import CollectionRequest, collection_page, user_of
from frontend.job_watch import JobWatch
from frontend.option_forms import cleaned
from frontend.views.collections.importing import add_form_context
from groupcap_common.errors import UserError
from jobs.models import Job

# Each filter of the videos page that names a fault, and its key among the counts.
_FAULTS = {
    "missing": "missing",
    "unplayable": "unplayable",
    "damaged": "damaged",
    "blank": "blank",
    "copy": "duplicates",
}
_MESSAGES_SHOWN = 20


class _Facts(forms.Form):
    name = forms.CharField(max_length=100)
    language = forms.CharField(
        label="Language of the captions",
        max_length=MAX_TAG_LENGTH,
        required=False,
        widget=forms.TextInput({"list": "languages"}),
        help_text="Such as en, zh or pt-BR. After a change, run the filter again.",
    )


class _Encoding(forms.Form):
    encoder = forms.CharField(
        required=False, max_length=500, help_text="A model's name on the Hugging Face hub."
    )
    frames = forms.IntegerField(
        label="Frames of each video",
        required=False,
        min_value=1,
        max_value=256,
        widget=forms.NumberInput({"placeholder": encoders.DEFAULT_FRAMES}),
    )
    from_text = forms.BooleanField(label="Encode the captions instead", required=False)


class _Step(NamedTuple):
    advice: str
    button: str
    route: str
    suffix: str = ""
    for_reviewers: bool = False


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def front(request: HttpRequest) -> HttpResponse:
    error = ""
    if request.method == "POST":
        try:
            made = setup.create_collection(request.POST.get("name", ""), user_of(request))
            return redirect("collection", made.pk)
        except UserError as refusal:
            error = str(refusal)
    watch = JobWatch(Job.objects.all())
    mine = list(setup.visible_collections(user_of(request)))
    funnels, jobs = overview.funnels(mine), overview.jobs_to_watch(mine)
    cards = [
        (one, funnels[one.pk], jobs[one.pk], any(job.is_active for job in jobs[one.pk]))
        for one in mine
    ]
    context = {"cards": cards, "error": error, "job_watch": watch}
    return render(request, "frontend/collections/list.html", context, status=400 if error else 200)


def _next_step(funnel: dict[str, int], groups: dict[str, int], leaks: bool) -> _Step:
    if not funnel["videos"]:
        advice = "Add videos, captions or features. Each is optional, and any may come first."
        return _Step(advice, "Add data", "collection", "#add")
    if not funnel["groups"]:
        return _Step("Put similar videos into groups.", "Build groups", "group-build")
    if leaks:
        advice = "Some groups leak between splits, and a release that would hold one is refused."
        return _Step(advice, "Repair the splits", "audit")
    if not funnel["captioned"]:
        return _Step("Ask people to caption the groups.", "Collect captions", "campaigns")
    if groups["unscored"]:
        return _Step("Some captions have no scores yet.", "Score and filter", "filter")
    if groups["passed"]:
        advice = "Captions have passed the filter, and wait for a reviewer's word."
        return _Step(advice, "Review captions", "review", for_reviewers=True)
    if groups["unjudged"] and not funnel["released"]:
        advice = "The filter cannot judge captions whose videos have none that it reads. You can."
        return _Step(advice, "Review captions", "review", for_reviewers=True)
    kept = funnel["passed"] + funnel["unjudged"]
    if kept and kept != funnel["released"]:
        return _Step("The accepted captions are ready to publish.", "Make a release", "releases")
    if groups["uncaptioned"] or groups["sent_back"] or groups["withdrawn"]:
        return _Step("Some groups still need a caption.", "Collect captions", "campaigns")
    if not kept:
        return _Step("No caption has passed. See what dropped them.", "Tune the filter", "filter")
    return _Step("The release is ready for baselines.", "Train a model", "training")


def _stages(collection: Collection, funnel: dict[str, int]) -> list[dict[str, Any]]:
    groups = reverse("groups", args=[collection.pk])
    addresses = {
        "videos": reverse("videos", args=[collection.pk]),
        "groups": groups,
        "captioned": f"{groups}?state=captioned",
        "unjudged": f"{groups}?state=unjudged",
        "passed": f"{groups}?state=kept",
        "accepted": f"{groups}?state=accepted",
        "released": reverse("releases", args=[collection.pk]),
    }
    return [
        {
            "name": name,
            "count": count,
            "address": addresses[name],
            "whole": max(count if name == "videos" else funnel["groups"], 1),
        }
        for name, count in funnel.items()
        if count or name != "unjudged"
    ]


@collection_page()
@require_safe
def home(request: CollectionRequest) -> HttpResponse:
    collection = request.collection
    videos, groups, funnel = overview.counts_of(collection)
    jobs = overview.jobs_to_watch([collection])[collection.pk]
    busy = any(job.is_active for job in jobs)
    # The page asks again and again while a job runs, and the job may be moving videos.
    leaks = not busy and bool(quickly_found_leaks(collection))
    step = _next_step(funnel, groups, leaks)
    last_import = overview.last_import(collection)
    context = {
        "stages": _stages(collection, funnel),
        "step": step,
        "language_warning": language_warning(collection),
        "clusters": largest_clusters(collection),
        "step_address": reverse(step.route, args=[collection.pk]) + step.suffix,
        "jobs": jobs,
        "busy": busy,
        "importing": any(job.is_active and job.kind in IMPORT_KINDS for job in jobs),
        "has_groups": bool(funnel["groups"]),
        "videos": videos,
        "faults": [(name, VIDEO_STATUSES[name][0], videos[key]) for name, key in _FAULTS.items()],
        "feature_sets": overview.feature_sets(collection),
        "last_import": last_import,
        "last_added": last_import and summary.added_in_words(last_import.result),
        "last_splits": last_import
        and summary.splits_in_words(last_import.result.get("splits", {})),
        "messages_shown": f":{_MESSAGES_SHOWN}",
    }
    if request.is_owner:
        encoding = _Encoding(auto_id="encode-%s")
        default = settings.GROUPCAP_ENCODER or encoders.DEFAULT_VIDEO_ENCODER
        encoding.fields["encoder"].widget.attrs["placeholder"] = default
        context |= {
            **add_form_context(),
            "facts": _Facts(initial=vars(collection), auto_id="facts-%s"),
            "encoding": encoding,
            "languages": named_languages(),
        }
    return render(request, "frontend/collections/home.html", context)


@collection_page()
@require_POST
def describe(request: CollectionRequest) -> HttpResponse:
    setup.describe_collection(request.collection, **cleaned(_Facts(request.POST)))
    messages.success(request, "Saved.")
    return redirect("collection", request.collection.pk)


@collection_page()
@require_POST
def encode(request: CollectionRequest) -> HttpResponse:
    queue_encoding(request.collection, request.user, **cleaned(_Encoding(request.POST)))
    return redirect("collection", request.collection.pk)
