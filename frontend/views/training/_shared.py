"""What the training pages have in common."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404
from django.shortcuts import get_object_or_404

from curation.models import Video
from frontend.access import CollectionRequest
from modeling.core.metrics.formatting import format_interval, format_score
from modeling.models import Result, Run
from modeling.services.runs.browsing import group_rows
from modeling.services.runs.lifecycle import runs_of
from modeling.services.runs.results import may_see_answers

_GROUPS_PER_PAGE = 10
_VIDEOS_SHOWN = 12


def find_run(request: CollectionRequest, pk: int) -> Run:
    return get_object_or_404(runs_of(request.collection).prefetch_related("results"), pk=pk)


def as_id(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 18):
        raise Http404
    return int(text)


def cell(result: Result, metric: str) -> dict[str, str]:
    """A cell of training/score.html. Its score is blank where the metric was not asked for."""
    return {
        "score": format_score(metric, result.scores[metric]) if metric in result.scores else "",
        "interval": format_interval(metric, result.intervals.get(metric)),
        "reason": result.undefined.get(metric, ""),
    }


def ceiling(results: Sequence[Result], metric: str) -> str:
    """What perfect predictions get, if short references cap the metric."""
    tops = {
        result.split: format_score(metric, result.ceilings[metric])
        for result in results
        if metric in result.ceilings
    }
    several_splits = len({result.split for result in results}) > 1
    return ", ".join(f"{top} on {split}" if several_splits else top for split, top in tops.items())


def reasons(results: Iterable[Result]) -> list[str]:
    return list({reason: None for result in results for reason in result.undefined.values()})


def with_clips(request: CollectionRequest, groups: list[dict[str, Any]]) -> None:
    """Give each group its `clips`. A video that has left the collection shows as its id."""
    for group in groups:
        group["clips"] = [
            {"id": video, "is_reference": kind == "reference_videos"}
            for kind in ("videos", "reference_videos")
            for video in group[kind][:_VIDEOS_SHOWN]
        ]
        group["more"] = len(group["videos"]) + len(group["reference_videos"]) - len(group["clips"])
    clips = [clip for group in groups for clip in group["clips"]]
    found = request.collection.videos.filter(video_id__in=[clip["id"] for clip in clips])
    videos = {video.video_id: video for video in found.select_related("clip")}
    for clip in clips:
        clip["video"] = videos.get(clip["id"]) or Video(video_id=clip["id"])


def group_page(request: CollectionRequest, results: Sequence[Result]) -> dict[str, Any]:
    """The context of training/groups.html."""
    order = request.GET.get("order", "")
    rows = group_rows(request.readable, results, order)
    page = Paginator(rows, _GROUPS_PER_PAGE).get_page(request.GET.get("page"))
    groups = list(page)
    with_clips(request, groups)
    for group in groups:
        for answer, result in zip(group["answers"], results, strict=True):
            answer["run"] = result.run
        for clip in group["clips"]:
            steps = (answer["intermediate"].get(clip["id"]) for answer in group["answers"])
            clip["steps"] = [step for step in steps if step]
    return {
        "page": page,
        "groups": groups,
        "order": order,
        "shows_answers": may_see_answers(results[0], request.role),
        "has_steps": any(clip["steps"] for group in groups for clip in group["clips"]),
    }
