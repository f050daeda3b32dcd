"""Deleting, leaving a collection, and freeing storage. Each page says first what it will do."""

from contextlib import nullcontext
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from accounts.models import Role
from curation.services.collections import overview, people
from curation.services.deferred import waiting
from curation.services.deletion import freeing
from curation.services.deletion.deleting import delete
from curation.services.deletion.hooks import Selection
from curation.services.deletion.selecting import select
from curation.services.forecasts import deletion_forecast
from curation.services.releases.versions import releases_of
from frontend.access import CollectionRequest, collection_page, user_of
from groupcap_common.errors import UserError

_with_a_form = require_http_methods(["GET", "HEAD", "POST"])
_NAMES = ("videos", "feature_sets")
_NUMBERS = ("groupings", "groups", "releases")
_FLAGS = ("whole", "with_answers")


def _named(given: QueryDict) -> dict[str, Any]:
    try:
        numbers = {key: [int(text) for text in given.getlist(key)] for key in _NUMBERS}
    except ValueError:
        raise UserError("Groupings, groups and releases go by their numbers.") from None
    names = {key: given.getlist(key) for key in _NAMES}
    return {**names, **numbers, **{key: bool(given.get(key)) for key in _FLAGS}}


def _page_after(selection: Selection) -> str:
    if selection.whole:
        return reverse("collections")
    if selection.videos:
        # The fragment makes the page forget which videos were ticked.
        return reverse("videos", args=[selection.collection.pk], fragment="deleted")
    return reverse("delete", args=[selection.collection.pk])


@collection_page(read=Role.OWNER)
@_with_a_form
def delete_view(request: CollectionRequest) -> HttpResponse:
    """With nothing named, it lists what can be deleted."""
    collection = request.collection
    given = request.POST if request.method == "POST" else request.GET
    named = _named(given)
    if not any(named.values()):
        if request.method == "POST":
            raise UserError("Choose something to delete first.")
        listed = {
            "feature_sets": overview.feature_sets(collection),
            "groupings": overview.groupings(collection),
            "releases": releases_of(collection),
        }
        return render(request, "frontend/deleting/choose.html", listed)
    # Here too, so that a name that is unknown or gone is refused without waiting for a forecast.
    selection, error = select(collection, **named), ""
    if "confirm" in request.POST:
        if not selection.whole or request.POST["confirm"].strip() == collection.name:
            impact, freed = delete(selection, request.user, seconds=freeing.SECONDS_PER_REQUEST)
            deleted = f"Deleted {', '.join(impact.deletes) or 'nothing'}."
            messages.success(request, " ".join([deleted, *freed.sentences()]))
            for note in impact.notes:
                messages.info(request, note)
            return redirect(_page_after(selection))
        error = f"Type {collection.name} to confirm."
    # The page of a pending job would reload without what was posted.
    with waiting() if request.method == "POST" else nullcontext():
        forecast = deletion_forecast(request.readable, named=named, user=request.user.pk)
    context = {
        "impact": forecast,
        "selection": selection,
        "fields": [(key, value) for key in named for value in given.getlist(key)],
        "error": error,
    }
    return render(request, "frontend/deleting/confirm.html", context)


@collection_page(write=Role.VIEWER)
@_with_a_form
def leave(request: CollectionRequest) -> HttpResponse:
    try:
        effects, obstacle = people.effects_of_leaving(request.collection, request.user), ""
    except UserError as error:
        effects, obstacle = [], str(error)
    if "confirm" in request.POST and not obstacle:
        people.remove_member(request.collection, request.user)
        messages.success(request, f"You have left {request.collection}.")
        return redirect("/")
    context = {"effects": effects, "obstacle": obstacle}
    return render(request, "frontend/deleting/leave.html", context)


@login_required
@_with_a_form
def storage(request: HttpRequest) -> HttpResponse:
    if not user_of(request).is_superuser:
        raise PermissionDenied("Only the server's operator may do that.")
    context: dict[str, Any] = {}
    try:
        if request.method == "POST":
            freed = freeing.collect_garbage(seconds=freeing.SECONDS_PER_REQUEST)
            messages.success(request, " ".join(freed.sentences()))
            return redirect("storage")
        context["found"] = freeing.measure_garbage().sentences("This frees")
    except UserError as error:
        context["error"] = str(error)
    return render(request, "frontend/deleting/storage.html", context)
