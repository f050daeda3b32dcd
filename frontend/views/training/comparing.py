"""The leaderboard, and two runs side by side, named or blind."""

from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods, require_safe

from accounts.models import Role
from frontend.access import CollectionRequest, back, collection_page
from frontend.views.training import _shared
from frontend.views.training._shared import as_id, cell, find_run
from groupcap_common.errors import UserError
from jobs.models import Job
from modeling.core.captioners.registry import CAPTIONERS
from modeling.core.metrics.formatting import format_difference, format_interval, format_p_value
from modeling.core.metrics.registry import METRICS
from modeling.models import Result
from modeling.services.runs import blind, catalog, lifecycle, results
from modeling.services.runs.browsing import paired_tests
from modeling.services.runs.human import HUMAN

_RUNS_PER_PAGE = 20
_TITLES = {"name": "Run and its inputs", HUMAN: "Human"}


def _board(request: CollectionRequest) -> results.Leaderboard:
    asked = request.GET
    if asked.get("release"):
        release = get_object_or_404(request.collection.releases, pk=as_id(asked["release"]))
    else:
        release = lifecycle.choose_release(request.collection)
    return results.leaderboard(release, asked.get("split", ""), asked.get("sort", ""))


def _column(name: str, board: results.Leaderboard) -> dict[str, Any]:
    """The heading of a metric's column, of the human one, or with "name" of the runs'."""
    sort, metric = board.sort, METRICS.get(name)
    rises = (metric.better == "lower" if metric else name != HUMAN) != sort.startswith("-")
    direction = "ascending" if rises else "descending"
    return {
        "title": (metric.short_title or metric.title) if metric else _TITLES[name],
        "metric": metric,
        "ceiling": _shared.ceiling(board.results, name),
        "next_sort": f"-{name}" if sort == name else name,
        "direction": direction if sort.removeprefix("-") == name else "",
    }


def _cell(board: results.Leaderboard, result: Result, name: str) -> dict[str, str]:
    if name != HUMAN:
        return cell(result, name)
    if (human := board.human.get(result.run_id)) is None:
        return {}
    return {"score": f"{human.score:.1f}", "interval": "{:.1f} to {:.1f}".format(*human.interval)}


@collection_page()
@require_safe
def leaderboard(request: CollectionRequest) -> HttpResponse:
    releases = list(request.collection.releases.order_by("-version").values("pk", "version"))
    if not releases:
        return render(request, "frontend/training/leaderboard.html")
    board = _board(request)
    metrics = [name for name in board.metrics if "leaderboard" in METRICS[name].shown_in]
    metrics += [HUMAN] if board.human else []
    own = lifecycle.runs_of(request.collection).filter(release=board.release).defer("curves")
    models = {result.run.model for result in board.results}
    context = {
        "releases": releases,
        "board": board,
        "splits": catalog.scored_splits(board.release),
        "columns": [_column(name, board) for name in ("name", *metrics)],
        "rows": [(one, [_cell(board, one, name) for name in metrics]) for one in board.results],
        "reasons": _shared.reasons(board.results),
        "score_notes": results.score_notes(board.results),
        "mined": catalog.is_mined(board.release),
        "absent_baselines": [c for n, c in CAPTIONERS.items() if c.is_baseline and n not in models],
        "page": Paginator(own, _RUNS_PER_PAGE).get_page(request.GET.get("page")),
        "is_live": own.filter(job__state__in=Job.ACTIVE).exists(),
    }
    return render(request, "frontend/training/leaderboard.html", context)


@collection_page()
@require_safe
def leaderboard_csv(request: CollectionRequest) -> HttpResponse:
    board = _board(request)
    name = f"leaderboard-v{board.release.version}-{board.split}.csv"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(board.to_csv(), content_type="text/csv; charset=utf-8", headers=headers)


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
