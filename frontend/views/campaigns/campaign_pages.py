"""The researcher's pages for campaigns."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.models import Role
from annotation.core.campaign_options import CampaignOptions, with_task_defaults
from annotation.core.tasks import task_for
from annotation.models import Assignment, Campaign, KnownAnswer, PaymentTerms
from annotation.services.assignments.turns import preview_turn
from annotation.services.campaigns import lifecycle
from annotation.services.campaigns.offers import offer_of
from annotation.services.campaigns.selection import failed_and_waiting, sent_back_and_waiting
from annotation.services.workers.identity import invitation_url
from curation.models import Source, VideoCaption
from curation.services.deferred import Pending
from frontend.access import CollectionRequest, collection_page
from frontend.option_forms import form_field
from frontend.views.campaigns.campaign_form import CampaignForm
from frontend.views.crowd.worker import render_work
from groupcap_common.errors import UserError
from groupcap_common.options import options_of
from groupcap_common.wording import counted

_PRESETS = ("subject", "study", "is_pilot", "only_failed", "min_likeness")
_GROUPS_SHOWN = 4
_ANSWERS_PER_PAGE = 25
_OUTCOMES = {
    Assignment.Outcome.CAPTION: "Captions",
    Assignment.Outcome.VOTES: "Captions checked",
    Assignment.Outcome.NOTHING_IN_COMMON: "Nothing in common",
    Assignment.Outcome.WILL_NOT_PLAY: "Would not play",
    Assignment.Outcome.REPORTED: "Reported",
}


def _campaign(request: CollectionRequest, pk: int) -> Campaign:
    return get_object_or_404(request.collection.campaigns, pk=pk)


@collection_page()
@require_safe
def list_view(request: CollectionRequest) -> HttpResponse:
    pages = Paginator(lifecycle.campaigns_of(request.collection), 50)
    videos = request.collection.videos
    context = {
        "page": pages.get_page(request.GET.get("page")),
        "sent_back": sent_back_and_waiting(request.collection).count(),
        "failed": failed_and_waiting(request.collection).count(),
        "undescribed": videos.exists() and not videos.filter(caption_count__gt=0).exists(),
    }
    return render(request, "frontend/campaigns/list.html", context)


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def new(request: CollectionRequest, pk: int | None = None) -> HttpResponse:
    form = CampaignForm(request.POST or None, _initial(request, pk))
    if form.is_valid() and "preview" not in request.POST:
        try:
            campaign, selection = lifecycle.create_campaign(
                request.collection, request.user, **form.arguments()
            )
        except UserError as error:
            form.add_error(None, str(error))
        else:
            offered = counted(len(selection.ids), campaign.crowd_task.unit)
            messages.success(request, f"{campaign} is open, with {offered}.")
            return redirect("campaign", request.collection.pk, campaign.pk)
    context: dict[str, Any] = {"form": form, "previous": form.initial.get("previous")}
    if not form.errors:
        try:
            context |= _offer(request, form.arguments())
        except Pending as pending:
            context["pending"] = pending.job
        except UserError as error:
            if not form.is_bound:
                raise
            form.add_error(None, str(error))
    return render(request, "frontend/campaigns/new.html", context)


def _initial(request: CollectionRequest, pk: int | None) -> dict[str, Any]:
    """The form's first values: those of the pilot before it, and those that a link presets."""
    initial = {name: request.GET[name] for name in _PRESETS if request.GET.get(name)}
    try:
        fields = {one.name: form_field(one) for one in options_of(CampaignOptions)}
        initial = {name: fields[name].clean(value) for name, value in initial.items()}
    except forms.ValidationError as error:
        raise UserError(error.messages[0]) from None
    return lifecycle.inherited_settings(_campaign(request, pk)) | initial if pk else initial


def _offer(request: CollectionRequest, options: dict[str, Any]) -> dict[str, Any]:
    collection = request.collection
    selection, answers = offer_of(request.readable, **options)
    first = collection.groups.filter(pk__in=selection.group_ids[:_GROUPS_SHOWN])
    return {
        "selection": selection,
        "task": task_for(with_task_defaults(options)["subject"]),
        "answers": answers,
        "first_groups": first.order_by("pk").prefetch_related("members__video__clip"),
        "first_videos": collection.videos.filter(pk__in=selection.video_ids[:6]),
    }


@collection_page()
@require_safe
def detail(request: CollectionRequest, pk: int) -> HttpResponse:
    campaign = _campaign(request, pk)
    progress = lifecycle.campaign_progress(campaign)
    answers = lifecycle.submitted_to(campaign).prefetch_related("task", "worker", "caption")
    votes = campaign.crowd_task.asks_for_votes
    groups = ("task__item", "task__item__group") if votes else ("task__group",)
    answers = request.readable.groups(answers, *groups, "known_group")
    answers = answers.prefetch_related("task__item", "clips") if votes else answers
    written = (Assignment.Outcome.CAPTION, Assignment.Outcome.NOTHING_IN_COMMON)
    absent = written if votes else (Assignment.Outcome.VOTES,)
    page = Paginator(answers, _ANSWERS_PER_PAGE).get_page(request.GET.get("page"))
    gains_answers = campaign.state == Campaign.State.OPEN and page.number == 1
    context: dict[str, Any] = {
        "campaign": campaign,
        "votes": votes,
        "later": request.collection.campaigns.filter(previous=campaign).first(),
        "lacks_checks": campaign.check_every and not _has_checks(campaign),
        "stopped": request.collection.blocks.filter(
            automatic=True, lifted_at=None, worker__participations__campaign=campaign
        ).select_related("worker")
        if votes
        else (),
        "progress": progress,
        "outcomes": [
            (title, progress["outcomes"][name])
            for name, title in _OUTCOMES.items()
            if name not in absent
        ],
        "page": page,
        "is_live": gains_answers or progress["reserved"],
    }
    is_free = not PaymentTerms.objects.filter(campaign=campaign).exists()
    if request.is_owner and is_free and campaign.state != Campaign.State.CLOSED:
        link = invitation_url(campaign, request)
        is_local = urlsplit(link).hostname in ("localhost", "127.0.0.1", "::1")
        context |= {"invitation": link, "is_local": is_local}
    return render(request, "frontend/campaigns/detail.html", context)


def _has_checks(campaign: Campaign) -> bool:
    if campaign.collection.known_answers.filter(use=KnownAnswer.Use.CHECK).exists():
        return True
    by_people = VideoCaption.objects.filter(video__collection=campaign.collection_id)
    return campaign.crowd_task.asks_for_votes and by_people.exclude(source=Source.MODEL).exists()


@collection_page()
@require_POST
def set_state(request: CollectionRequest, pk: int) -> HttpResponse:
    campaign = _campaign(request, pk)
    lifecycle.set_campaign_state(campaign, request.POST.get("state", ""))
    messages.success(request, f"{campaign} is {campaign.state}.")
    return redirect("campaign", request.collection.pk, pk)


@collection_page()
@require_POST
def replace_invitation(request: CollectionRequest, pk: int) -> HttpResponse:
    lifecycle.replace_invitation(_campaign(request, pk))
    messages.success(request, "Here is the new link. The old one no longer works.")
    return redirect("campaign", request.collection.pk, pk)


@collection_page()
@require_safe
def preview(request: CollectionRequest, pk: int) -> HttpResponse:
    route = [request.collection.pk, pk]
    return render_work(
        request,
        _campaign(request, pk),
        turn_url=reverse("campaign-preview-turn", args=route),
        leave_url=reverse("campaign", args=route),
    )


@collection_page()
@require_safe
def preview_turn_view(request: CollectionRequest, pk: int) -> HttpResponse:
    try:
        seen = forms.IntegerField(min_value=0, max_value=10**9).clean(request.GET.get("seen", 0))
    except forms.ValidationError as error:
        return JsonResponse({"detail": error.messages[0]}, status=400)
    return JsonResponse(preview_turn(_campaign(request, pk), seen, request.readable))
