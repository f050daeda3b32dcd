"""Review: one group a screen, bulk actions on a filter, history, and workers' reports."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.models import Role
from curation.models import Caption, Group, Report
from curation.services.listing import GroupFilter
from curation.services.review import reports, reviewing
from curation.services.review.evidence import evidence_for, rescoring_job
from curation.services.review.review_queue import (
    bulk_captions,
    group_after,
    review_queue,
    start_bulk,
    start_bulk_undo,
)
from frontend.access import CollectionRequest, collection_page
from groupcap_common.errors import UserError
from jobs.models import Job

_MAX_VIDEOS = 48
_MAX_NUMBER = 2**62
_reviewers_page = collection_page(write=Role.REVIEWER)
_get_or_post = require_http_methods(["GET", "HEAD", "POST"])


def _choice(values: Sequence[str], required: bool = True) -> forms.ChoiceField:
    return forms.ChoiceField(choices=[(value, value) for value in values], required=required)


def _whole(required: bool = True) -> forms.IntegerField:
    return forms.IntegerField(min_value=0, max_value=_MAX_NUMBER, required=required)


class _Place(forms.Form):
    caption = _whole(required=False)
    at = forms.FloatField(required=False)


class _Reasoned(forms.Form):
    reason = forms.CharField(required=False, max_length=1000)


class _Act(_Reasoned):
    caption, version = _whole(), _whole()
    action = _choice([*reviewing.DECISIONS, "edit"], required=False)
    text = forms.CharField(required=False)
    drop, restore = _whole(required=False), _whole(required=False)


class _Bulk(_Reasoned):
    action, count = _choice(reviewing.DECISIONS), _whole()


class _Resolve(_Reasoned):
    action, seen = _choice(["dismiss", "uphold"]), _choice(Report.State.values)


def _cleaned(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        faults = (f"{name}: {' '.join(map(str, errors))}" for name, errors in form.errors.items())
        raise UserError(f"That could not be used. {' '.join(faults)}")
    return form.cleaned_data


def _filter_of(request: CollectionRequest) -> dict[str, str]:
    """The groups list's filter. Its sorting gives way to doubt."""
    names = [name for name in GroupFilter.base_filters if name != "sort"]
    return {name: request.GET[name] for name in names if request.GET.get(name)}


def _address(request: CollectionRequest, route: str, *keys: int, **more: Any) -> str:
    query = QueryDict(mutable=True)
    query.update(_filter_of(request) | {k: str(v) for k, v in more.items() if v is not None})
    address = reverse(route, args=[request.collection.pk, *keys])
    return f"{address}?{query.urlencode()}" if query else address


def _address_of(request: CollectionRequest, group: Group | None) -> str:
    if group is None:
        return _address(request, "review", done=1)
    return _address(request, "review-group", group.pk, at=group.doubt)


def _waiting(request: CollectionRequest) -> QuerySet[Group]:
    return request.readable.groups(review_queue(request.collection, _filter_of(request)))


def _page(request: CollectionRequest, name: str, **context: Any) -> HttpResponseBase:
    last = reviewing.last_undoable(request.collection, request.user) if request.may_review else None
    shared = {
        "filter": _filter_of(request),
        "queue_address": _address(request, "review"),
        "bulk_address": _address(request, "review-bulk"),
        "open_reports": reports.open_reports(request.collection).count(),
        "last": last,
        "undo_address": last and _address(request, "review-undo", last.pk),
    }
    return render(request, f"frontend/review/{name}.html", shared | context)


@_reviewers_page
@require_safe
def queue(request: CollectionRequest) -> HttpResponseBase:
    first = _waiting(request).first()
    if first and "done" not in request.GET:
        return redirect(_address_of(request, first))
    captioned = request.collection.groups.exclude(state=Group.State.UNCAPTIONED).exists()
    return _page(request, "done", first=first, captioned=captioned)


@_reviewers_page
@_get_or_post
def group_view(request: CollectionRequest, pk: int) -> HttpResponseBase:
    collection, chosen = request.collection, _filter_of(request)
    group = get_object_or_404(request.readable.groups(collection.groups.all()), pk=pk)
    place = _cleaned(_Place(request.GET))
    at = group.doubt if place["at"] is None else place["at"]
    if request.method == "POST":
        return redirect(_act(request, group, at))
    captions = list(group.captions.all())
    # The one asked for, or else the most doubtful that awaits a decision.
    caption = min(
        captions,
        key=lambda c: (c.pk != place["caption"], c.review != Caption.Review.PENDING, -c.doubt),
        default=None,
    )
    waiting = _waiting(request)
    following = group_after(waiting, chosen, group.pk, at)
    context: dict[str, Any] = {}
    if caption:
        addresses = [_address(request, "review-group", pk, at=at, caption=c.pk) for c in captions]
        unscored = caption.verdict == Caption.Verdict.UNSCORED
        context = {
            "evidence": evidence_for(collection, caption, _MAX_VIDEOS),
            "captions": list(zip(captions, addresses, strict=True)),
            "next_caption": addresses[(captions.index(caption) + 1) % len(captions)],
            "job": rescoring_job(collection, caption) if unscored else None,
        }
    return _page(
        request,
        "group",
        **context,
        group=group,
        caption=caption,
        here=_address(request, "review-group", pk, at=at),
        waiting=waiting.count(),
        next_address=_address_of(request, following),
        ahead=following.members.select_related("video__clip")[:6] if following else [],
        decisions=group.decisions.select_related("user").order_by("-pk")[:20],
    )


def _act(request: CollectionRequest, group: Group, at: float | None) -> str:
    """Carry out what the form asks, and say where to go next."""
    sent = _cleaned(_Act(request.POST))
    caption = get_object_or_404(group.captions, pk=sent["caption"])
    seen = {"version": sent["version"], "reason": sent["reason"]}
    if sent["drop"] is not None or sent["restore"] is not None:
        keep = sent["drop"] is None
        reviewing.keep_video(
            caption, sent["restore" if keep else "drop"], keep, request.user, **seen
        )
    elif sent["action"] == "edit":
        reviewing.edit_caption(caption, sent["text"], request.user, **seen)
    else:
        reviewing.decide(caption, sent["action"], request.user, **seen)
        if group.captions.filter(review=Caption.Review.PENDING).exists():
            return _address(request, "review-group", group.pk, at=at)
        following = group_after(_waiting(request), _filter_of(request), group.pk, at)
        return _address_of(request, following)
    return _address(request, "review-group", group.pk, at=at, caption=caption.pk)


@_reviewers_page
@require_POST
def undo(request: CollectionRequest, pk: int) -> HttpResponseBase:
    decision = get_object_or_404(request.collection.decisions, pk=pk)
    if decision.batch:
        start_bulk_undo(decision, request.user)
        return redirect(_address(request, "review-bulk"))
    reviewing.undo(decision, request.user)
    assert decision.group_id is not None
    return redirect(
        _address(request, "review-group", decision.group_id, caption=decision.caption_id)
    )


@_reviewers_page
@_get_or_post
def bulk(request: CollectionRequest) -> HttpResponseBase:
    if request.method == "POST":
        sent = _cleaned(_Bulk(request.POST))
        start_bulk(request.collection, _filter_of(request), user=request.user, **sent)
        return redirect(_address(request, "review-bulk"))
    captions = request.readable.groups(
        bulk_captions(request.collection, _filter_of(request)), "group"
    )
    # Not grouped, which would sort them all.
    counts = {name: Count("pk", filter=Q(verdict=name)) for name in sorted(Caption.Verdict.values)}
    verdicts = {name: count for name, count in captions.aggregate(**counts).items() if count}
    jobs = Job.objects.filter(
        scope=request.collection.scope, kind__in=["review-bulk", "review-undo"]
    )
    return _page(
        request,
        "bulk",
        count=sum(verdicts.values()),
        verdicts=verdicts,
        examples=captions[:8],
        job=jobs.defer("arguments", "log").order_by("-pk").first(),
    )


@_reviewers_page
@require_safe
def history(request: CollectionRequest) -> HttpResponseBase:
    decisions = request.collection.decisions.prefetch_related("user").order_by("-pk")
    decisions = request.readable.groups(decisions, "group")
    return _page(
        request, "history", page=Paginator(decisions, 50).get_page(request.GET.get("page"))
    )


@_reviewers_page
@require_safe
def reports_view(request: CollectionRequest) -> HttpResponseBase:
    shown = request.GET.get("show")
    shown = shown if shown in Report.State.values else Report.State.OPEN.value
    listed = request.readable.groups(reports.reports_of(request.collection), "group").filter(
        state=shown
    )
    listed = listed.select_related("video__clip").prefetch_related("group__members__video__clip")
    page = Paginator(listed, 10).get_page(request.GET.get("page"))
    return _page(request, "reports", page=page, shown=shown, states=Report.State.choices)


@_reviewers_page
@require_POST
def resolve(request: CollectionRequest, pk: int) -> HttpResponseBase:
    report = get_object_or_404(reports.reports_of(request.collection), pk=pk)
    sent = _cleaned(_Resolve(request.POST))
    reports.resolve_report(report, request.user, uphold=sent.pop("action") == "uphold", **sent)
    messages.success(request, f"The report is {report.state}.")
    return redirect("reports", request.collection.pk)
