"""Asking a model to write: captions of single videos, a selection's name, and groups' drafts."""

from collections import Counter

from django import forms
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from accounts.models import Role
from curation.models import Source, Split, VideoCaption
from frontend.access import CollectionRequest, collection_page
from frontend.views.groups.naming_form import (
    CHAT_DETAILS,
    NamingForm,
    WritingForm,
    last_job,
    run_field,
)
from groupcap_common.errors import UserError
from jobs.services import unserved_lanes, wait_for
from modeling.core.naming.options import DescribeOptions, DraftOptions
from modeling.services.labelling import describing, drafting
from modeling.services.labelling.selections import queue_selection
from modeling.services.runs.trained import describing_runs

_SECONDS_FOR_A_WARM_MODEL = 2
_EXAMPLES = 18


class _DescribeForm(WritingForm):
    declaration, exclude = DescribeOptions, CHAT_DETAILS

    def __init__(self, request: CollectionRequest) -> None:
        super().__init__(request)
        if runs := describing_runs(request.collection):
            self.fields["run"] = run_field(runs, "Or a trained single-video run")
        self.order_fields(["count", "model", "run", "include_captioned"])


class _DraftForm(NamingForm):
    declaration, exclude = DraftOptions, ("captioner", "release", *CHAT_DETAILS)
    splits = forms.MultipleChoiceField(
        choices=Split.choices, initial=[Split.TRAIN], widget=forms.CheckboxSelectMultiple
    )


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def describe(request: CollectionRequest) -> HttpResponse:
    collection, form = request.collection, _DescribeForm(request)
    if form.is_valid():
        try:
            options = DescribeOptions(**form.options(), run=form.cleaned_data.get("run"))
            describing.queue_describing(collection, options, request.user, form.confirmed)
            return redirect("video-describe", collection.pk)
        except UserError as error:
            form.refuse(error)
    own = collection.videos.filter(pk=OuterRef("video"))
    written = VideoCaption.objects.filter(Exists(own), source=Source.MODEL).exclude(captioner="")
    context = {
        "form": form,
        "job": last_job(collection, "describe"),
        "counts": describing.caption_counts(collection),
        "examples": written.select_related("video__clip").order_by("-video", "pk")[:_EXAMPLES],
    }
    status = 400 if form.errors else 200
    return render(request, "frontend/videos/describe.html", context, status=status)


@collection_page(write=Role.VIEWER)
@require_POST
def name_selection(request: CollectionRequest) -> HttpResponse:
    """The form's action carries the search, which the page keeps."""
    picked, shown = request.POST.getlist("videos"), request.POST.getlist("shown")
    job = queue_selection(request.collection, picked, shown, request.user)
    if job.lane not in unserved_lanes():
        wait_for(job, _SECONDS_FOR_A_WARM_MODEL)
    query = request.GET.dict() | {"named": job.pk}
    return redirect(reverse("videos", args=[request.collection.pk], query=query))


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def draft(request: CollectionRequest) -> HttpResponse:
    collection, form = request.collection, _DraftForm(request)
    if form.is_valid():
        try:
            drafting.queue_drafting(
                collection, DraftOptions(**form.given()), request.user, form.confirmed
            )
            return redirect("group-draft", collection.pk)
        except UserError as error:
            form.refuse(error)
    waiting = Counter(drafting.undrafted_groups(collection).values_list("split", flat=True))
    context = {
        "form": form,
        "job": last_job(collection, "draft"),
        "waiting": waiting.total(),
        "by_split": [(split, waiting[split]) for split in Split.values if waiting[split]],
    }
    return render(
        request, "frontend/groups/draft.html", context, status=400 if form.errors else 200
    )
