"""Two runs side by side, named or blind."""

from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from accounts.models import Role
from frontend.access import CollectionRequest, back, collection_page
from frontend.views.training import _shared
from frontend.views.training._shared import as_id, cell, find_run
from groupcap_common.errors import UserError
from modeling.core.metrics.formatting import format_difference, format_interval, format_p_value
from modeling.core.metrics.registry import METRICS
from modeling.models import Result
from modeling.services.runs import blind, results
from modeling.services.runs.browsing import paired_tests


@collection_page()
@require_safe
def choose_pair(request: CollectionRequest) -> Any:
    """Where the leaderboard's ticks are sent."""
    ticked = [as_id(text) for text in request.GET.getlist("run")]
    if len(ticked) != 2:
        messages.error(request, "Tick exactly two runs to compare.")
        return back(request, reverse("training", args=[request.collection.pk]))
    name = "compare-blind" if "blind" in request.GET else "compare"
    query = {"split": request.GET.get("split", "")}
    return redirect(reverse(name, args=[request.collection.pk, *ticked], query=query))


def _pair(request: CollectionRequest, first: int, second: int) -> tuple[Result, Result]:
    return results.paired_results(
        find_run(request, first), find_run(request, second), request.GET.get("split", "")
    )


@collection_page()
@require_safe
def compare(request: CollectionRequest, first: int, second: int) -> HttpResponse:
    pair = _pair(request, first, second)
    tests = paired_tests(request.readable, pair)
    metrics = []
    for name in results.metrics_of(pair):
        row: dict[str, Any] = {"metric": METRICS[name], "cells": [cell(r, name) for r in pair]}
        row["ceiling"] = _shared.ceiling(pair, name)
        if test := tests.get(name):
            row["difference"] = {
                "score": format_difference(name, test["difference"]),
                "interval": format_interval(name, test["interval"]),
            }
            row["p_value"] = format_p_value(test["p_value"])
        metrics.append(row)
    context = {
        "first": pair[0].run,
        "second": pair[1].run,
        "split": pair[0].split,
        "metrics": metrics,
        "reasons": _shared.reasons(pair),
        "score_notes": results.score_notes(pair),
        "tally": blind.tally(*pair),
        **_shared.group_page(request, pair),
    }
    return render(request, "frontend/training/compare.html", context)


@collection_page(read=Role.REVIEWER, write=Role.REVIEWER)
@require_http_methods(["GET", "HEAD", "POST"])
def blind_page(request: CollectionRequest, first: int, second: int) -> HttpResponse:
    pair = _pair(request, first, second)
    comparison = blind.BlindComparison(*pair, request.user)
    if request.method == "POST":
        choice = request.POST.get("choice", "")
        if choice == "undo":
            comparison.undo()
        elif "position" in request.POST:
            comparison.choose(as_id(request.POST["position"]), choice)
        else:
            raise UserError("Say which group the choice is for.")
        return redirect(request.get_full_path())
    question = comparison.next_question()
    groups = [asdict(question)] if question else []
    _shared.with_clips(request, groups)
    for group in groups:
        for clip in group["clips"]:
            clip["captions"] = group["video_captions"].get(clip["id"])
    address = reverse(
        "compare", args=[request.collection.pk, first, second], query={"split": pair[0].split}
    )
    context = {
        "group": groups[0] if groups else None,
        "judged": comparison.judged,
        "total": comparison.total,
        "unseen": comparison.unseen,
        "tally_address": address,
    }
    return render(request, "frontend/training/blind.html", context)
