"""Read a round's results, compare rounds, and see what a likeness threshold would skip."""

from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from annotation.models import Assignment
from annotation.services.campaigns.offers import preview_likeness
from annotation.services.quality import likeness, rounds
from frontend.access import CollectionRequest, collection_page

_FIGURES = {
    "yield": "Yield: kept, of the answers judged",
    "unjudged": "Captions that the filter could not judge",
    "nothing_in_common": "Nothing in common",
    "rule_flags": "Captions that seem to break a rule",
    "rule_listing": "… by listing the videos",
    "rule_sum": "… by adding up",
    "rule_short": "… too short",
    "rule_vague": "… too vague",
    "hinted": "Answers that got a hint",
    "flagged": "Flagged answers",
    "checks_passed": "Checks passed",
    "median_seconds": "Median seconds per answer",
    "fit": "Mean fit",
    "ter": "Mean TER",
    "abstractness": "Mean abstractness",
    "specificity": "Mean specificity",
    "agreement": "Agreement between workers",
    "test_agreement": "… on the test split",
}


class _ThresholdForm(forms.Form):
    below = forms.FloatField(label="Try a threshold", required=False, min_value=-1, max_value=1)


@collection_page()
@require_safe
def results(request: CollectionRequest, pk: int) -> HttpResponse:
    request.readable.require_answers()
    campaign = get_object_or_404(request.collection.campaigns, pk=pk)
    shown = show if (show := request.GET.get("show", "")) in rounds.SHOWN else "all"
    answers = Assignment.objects.filter(outcome__in=Assignment.ANSWERS).order_by("pk")
    tasks = rounds.answered_tasks(campaign, shown).prefetch_related(
        Prefetch("assignments", answers.select_related("worker", "caption", "instructions")),
        "group__members__video__clip",
        "video__clip",
        "item",
        "assignments__clips__video__clip",
        "assignments__clips__vote",
    )
    page = Paginator(tasks, 10).get_page(request.GET.get("page"))
    language = request.collection.language
    rows = [(task, rounds.agreement_of(task.assignments.all(), language)) for task in page]
    ways = ["all", "flagged"] if campaign.crowd_task.asks_for_votes else list(rounds.SHOWN)
    context = {"campaign": campaign, "page": page, "rows": rows, "shown": shown}
    return render(request, "frontend/campaigns/results.html", context | {"ways": ways})


@collection_page()
@require_safe
def compare(request: CollectionRequest) -> HttpResponse:
    campaigns = list(request.collection.campaigns.order_by("pk"))
    asked = [one for one in campaigns if str(one.pk) in request.GET.getlist("round")]
    chosen = (asked or campaigns[-3:])[-rounds.MAX_ROUNDS :]
    reports = [rounds.round_report(one) for one in chosen]
    rows = [(title, [r.figures[name] for r in reports]) for name, title in _FIGURES.items()]
    context = {
        **{"campaigns": campaigns, "chosen": chosen, "reports": reports},
        "rows": [row for row in rows if any(figure.of for figure in row[1])],
        "max_rounds": rounds.MAX_ROUNDS,
    }
    return render(request, "frontend/campaigns/compare.html", context)


@collection_page()
@require_safe
def likeness_view(request: CollectionRequest) -> HttpResponse:
    collection, form = request.collection, _ThresholdForm(request.GET)
    below = form.cleaned_data["below"] if form.is_valid() else None
    features = likeness.likeness_features(collection)
    context: dict[str, Any] = {"form": form, "below": below, "features": features}
    if features:
        found = preview_likeness(request.readable, below=below)
        skipped = dict(found["skipped"])
        groups = collection.groups.prefetch_related("members__video__clip").in_bulk(skipped)
        context["thresholds"] = found["thresholds"]
        context["skipped"] = [(groups[pk], skipped[pk]) for pk in skipped if pk in groups]
    return render(request, "frontend/campaigns/likeness.html", context)
