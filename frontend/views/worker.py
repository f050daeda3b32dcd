"""The crowdworker's page and its JSON. The signed token in the address is the only credential."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from annotation.models import Campaign
from annotation.services import assignments, campaigns, turns, workers
from curation.core.caption_text import MAX_TYPED_CHARACTERS
from jobs.errors import UserError

__all__ = ["render_work", "urlpatterns"]

_View = Callable[..., HttpResponse]
_MALFORMED = "That is not an answer that this page can send. Reload the page."


class _UnknownLinkError(Exception):
    pass


def _for_workers(view: _View) -> _View:
    """No cookie is read, so there is nothing to forge. The address is kept out of referrers."""

    @csrf_exempt
    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, **route: str) -> HttpResponse:
        response: HttpResponse
        try:
            response = view(request, **route)
        except UserError as error:
            response = JsonResponse({"detail": str(error)}, status=400)
        except _UnknownLinkError:
            if request.method == "POST":
                response = JsonResponse({"detail": "This link does not work."}, status=404)
            else:
                response = render(request, "frontend/worker/unknown.html", status=404)
        response["Referrer-Policy"] = "no-referrer"
        response["X-Robots-Tag"] = "noindex"
        return response

    return guarded


def _read(token: str) -> tuple[Campaign, str]:
    if known := workers.read_token(token):
        return known
    raise _UnknownLinkError


def _fields(request: HttpRequest, **defaults: Any) -> dict[str, Any]:
    """The named fields of a JSON body. Each must have the type of its default."""
    try:
        body = json.loads(request.body)
    except (ValueError, RecursionError):
        raise UserError(_MALFORMED) from None
    if not isinstance(body, dict):
        raise UserError(_MALFORMED)
    fields = {name: body.get(name, default) for name, default in defaults.items()}
    if any(type(fields[name]) is not type(default) for name, default in defaults.items()):
        raise UserError(_MALFORMED)
    return fields


def render_work(request: HttpRequest, campaign: Campaign, **context: Any) -> HttpResponse:
    """`context` has `turn_url`, and either `answer_url` or, for a preview, `leave_url`."""
    context |= {
        "sound": campaign.sound,
        "instructions": campaigns.current_instructions(campaign),
        "longest": MAX_TYPED_CHARACTERS,
    }
    return render(request, "frontend/worker/work.html", context)


@_for_workers
@require_http_methods(["GET", "HEAD", "POST"])
def _invitation(request: HttpRequest, code: str) -> HttpResponse:
    campaign = Campaign.objects.filter(code=code).first()
    if campaign is None:
        raise _UnknownLinkError
    if request.method != "POST":
        return render(request, "frontend/worker/join.html")
    token = workers.join(campaign, _fields(request, token="")["token"])
    return JsonResponse({"token": token, "address": reverse("work", args=[token])})


@_for_workers
@require_safe
def _work(request: HttpRequest, token: str) -> HttpResponse:
    campaign, key = _read(token)
    return render_work(
        request,
        campaign,
        pseudonym=workers.pseudonym_of(key),
        closed=campaign.state == Campaign.State.CLOSED,
        turn_url=reverse("work-turn", args=[token]),
        answer_url=reverse("work-answer", args=[token]),
    )


@_for_workers
@require_POST
def _turn(request: HttpRequest, token: str) -> HttpResponse:
    campaign, key = _read(token)
    return JsonResponse(turns.take_turn(campaign, workers.worker_for(key)))


@_for_workers
@require_POST
def _answer(request: HttpRequest, token: str) -> HttpResponse:
    """The reply is the next turn, which saves a round trip between groups."""
    campaign, key = _read(token)
    sent = _fields(request, assignment=0, outcome="", text="", positions=[])
    if any(type(position) is not int for position in sent["positions"]):
        raise UserError(_MALFORMED)
    worker = workers.worker_for(key)
    assignments.submit(worker, sent["assignment"], sent["outcome"], sent["text"], sent["positions"])
    return JsonResponse(turns.take_turn(campaign, worker))


urlpatterns = [
    path("join/<slug:code>/", _invitation, name="invitation-link"),
    path("work/<str:token>/", _work, name="work"),
    path("work/<str:token>/turn/", _turn, name="work-turn"),
    path("work/<str:token>/answer/", _answer, name="work-answer"),
]
