"""The researcher's pages for campaigns."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.models import Role
from annotation.models import Assignment, Campaign
from annotation.services import campaigns
from annotation.services.selection import select_groups, sent_back_and_waiting
from annotation.services.turns import preview_turn
from annotation.services.workers import invitation_url
from curation.core.wording import counted
from curation.models import Split
from frontend.access import CollectionRequest, collection_page
from frontend.views.worker import render_work
from jobs.errors import UserError

__all__ = ["urlpatterns"]

_GROUPS_SHOWN = 4
_ANSWERS_A_PAGE = 25
_OUTCOMES = {
    Assignment.Outcome.CAPTION: "Captions",
    Assignment.Outcome.NOTHING_IN_COMMON: "Nothing in common",
    Assignment.Outcome.WILL_NOT_PLAY: "Would not play",
    Assignment.Outcome.REPORTED: "Reported",
}


class _CampaignForm(forms.Form):
    name = forms.CharField(
        max_length=100, required=False, help_text="Workers do not see it. Empty gives a number."
    )
    answers_per_group = forms.IntegerField(
        label="Answers a group",
        min_value=1,
        max_value=campaigns.MOST_ANSWERS,
        initial=1,
        help_text="Each from a different worker.",
    )
    limit = forms.IntegerField(
        label="Most groups", min_value=1, required=False, help_text="Try 50 for a pilot."
    )
    reservation_minutes = forms.IntegerField(
        label="Minutes to answer",
        min_value=1,
        max_value=campaigns.LONGEST_RESERVATION_MINUTES,
        initial=15,
        help_text="Then the group goes to someone else.",
    )
    splits = forms.MultipleChoiceField(
        choices=Split.choices, initial=Split.values, widget=forms.CheckboxSelectMultiple
    )
    sound = forms.BooleanField(label="Play the sound", required=False)
    include_captioned = forms.BooleanField(label="Include answered groups", required=False)


def _campaign(request: CollectionRequest, pk: int) -> Campaign:
    return get_object_or_404(request.collection.campaigns, pk=pk)


@collection_page()
@require_safe
def _list(request: CollectionRequest) -> HttpResponse:
    pages = Paginator(campaigns.campaigns_of(request.collection), 50)
    context = {
        "page": pages.get_page(request.GET.get("page")),
        "sent_back": sent_back_and_waiting(request.collection).count(),
    }
    return render(request, "frontend/campaigns/list.html", context)


@collection_page(read=Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def _new(request: CollectionRequest) -> HttpResponse:
    form = _CampaignForm(request.POST or None)
    if form.is_valid() and "preview" not in request.POST:
        try:
            campaign, selection = campaigns.create_campaign(
                request.collection, request.user, **form.cleaned_data
            )
        except UserError as error:
            form.add_error(None, str(error))
        else:
            offered = counted(len(selection.group_ids), "group")
            messages.success(request, f"{campaign} is open, with {offered}.")
            return redirect("campaign", request.collection.pk, campaign.pk)
    context: dict[str, Any] = {"form": form}
    if not form.errors:
        context |= _offer(request, form.cleaned_data if form.is_bound else {})
    return render(request, "frontend/campaigns/new.html", context)


def _offer(request: CollectionRequest, terms: dict[str, Any]) -> dict[str, Any]:
    choices = {
        name: terms[name] for name in terms.keys() & {"splits", "include_captioned", "limit"}
    }
    selection = select_groups(request.collection, **choices)
    first = request.collection.groups.filter(pk__in=selection.group_ids[:_GROUPS_SHOWN])
    return {
        "selection": selection,
        "answers": len(selection.group_ids) * terms.get("answers_per_group", 1),
        "first_groups": first.order_by("pk").prefetch_related("members__video__clip"),
    }


@collection_page()
@require_safe
def _detail(request: CollectionRequest, pk: int) -> HttpResponse:
    campaign = _campaign(request, pk)
    progress = campaigns.campaign_progress(campaign)
    answers = campaigns.submitted_to(campaign).prefetch_related("task", "worker", "caption")
    context = {
        "campaign": campaign,
        "progress": progress,
        "outcomes": [(title, progress["outcomes"][name]) for name, title in _OUTCOMES.items()],
        "page": Paginator(answers, _ANSWERS_A_PAGE).get_page(request.GET.get("page")),
    }
    if request.is_owner and campaign.state != Campaign.State.CLOSED:
        link = invitation_url(campaign, request)
        is_local = urlsplit(link).hostname in ("localhost", "127.0.0.1", "::1")
        context |= {"invitation": link, "is_local": is_local}
    return render(request, "frontend/campaigns/detail.html", context)


@collection_page()
@require_POST
def _set_state(request: CollectionRequest, pk: int) -> HttpResponse:
    campaign = _campaign(request, pk)
    campaigns.set_campaign_state(campaign, request.POST.get("state", ""))
    messages.success(request, f"{campaign} is {campaign.state}.")
    return redirect("campaign", request.collection.pk, pk)


@collection_page()
@require_POST
def _replace_invitation(request: CollectionRequest, pk: int) -> HttpResponse:
    campaigns.replace_invitation(_campaign(request, pk))
    messages.success(request, "Here is the new link. The old one no longer works.")
    return redirect("campaign", request.collection.pk, pk)


@collection_page()
@require_safe
def _preview(request: CollectionRequest, pk: int) -> HttpResponse:
    route = [request.collection.pk, pk]
    return render_work(
        request,
        _campaign(request, pk),
        turn_url=reverse("campaign-preview-turn", args=route),
        leave_url=reverse("campaign", args=route),
    )


@collection_page()
@require_safe
def _preview_turn(request: CollectionRequest, pk: int) -> HttpResponse:
    try:
        seen = forms.IntegerField(min_value=0, max_value=10**9).clean(request.GET.get("seen", 0))
    except forms.ValidationError as error:
        return JsonResponse({"detail": error.messages[0]}, status=400)
    return JsonResponse(preview_turn(_campaign(request, pk), seen))


_ROOT = "collections/<int:collection_id>/campaigns/"

urlpatterns = [
    path(_ROOT, _list, name="campaigns"),
    path(f"{_ROOT}new/", _new, name="campaign-new"),
    path(f"{_ROOT}<int:pk>/", _detail, name="campaign"),
    path(f"{_ROOT}<int:pk>/state/", _set_state, name="campaign-state"),
    path(f"{_ROOT}<int:pk>/invitation/", _replace_invitation, name="campaign-invitation"),
    path(f"{_ROOT}<int:pk>/preview/", _preview, name="campaign-preview"),
    path(f"{_ROOT}<int:pk>/preview/turn/", _preview_turn, name="campaign-preview-turn"),
]
