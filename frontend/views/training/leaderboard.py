"""The leaderboard, its breakdowns, and their downloads."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from frontend.access import CollectionRequest, collection_page
from frontend.views.training._shared import as_id
from jobs.models import Job
from modeling.core.captioners.registry import CAPTIONERS
from modeling.core.metrics.formatting import format_interval, format_score
from modeling.core.metrics.registry import METRICS
from modeling.core.results import tables
from modeling.core.results.rows import Row
from modeling.services.runs import catalog, lifecycle
from modeling.services.runs.human import HUMAN
from modeling.services.runs.leaderboard import TABLES, Leaderboard, NoTable, leaderboard

_RUNS_PER_PAGE = 20
_TITLES = {"name": "Model and its inputs", HUMAN: "Human"}


def _board(request: CollectionRequest) -> Leaderboard:
    asked = request.GET
    if asked.get("release"):
        release = get_object_or_404(request.collection.releases, pk=as_id(asked["release"]))
    else:
        release = lifecycle.choose_release(request.collection)
    return leaderboard(release, asked.get("split", ""), asked.get("sort", ""), request.role)


def _table_name(request: CollectionRequest) -> str:
    if (name := request.GET.get("table", "scores")) not in TABLES:
        raise Http404
    return name


def _column(name: str, board: Leaderboard) -> dict[str, Any]:
    """The heading of a metric's column, of the human one, or with "name" of the models'."""
    sort, metric = board.sort, METRICS.get(name)
    rises = (metric.better == "lower" if metric else name != HUMAN) != sort.startswith("-")
    direction = "ascending" if rises else "descending"
    ceiling = tables.ceilings(board.rows).get(name)
    return {
        "title": (metric.short_title or metric.title) if metric else _TITLES[name],
        "metric": metric,
        "ceiling": "" if ceiling is None else format_score(name, ceiling),
        "next_sort": f"-{name}" if sort == name else name,
        "direction": direction if sort.removeprefix("-") == name else "",
    }


def _cell(row: Row, name: str) -> dict[str, str]:
    """A cell of training/score.html."""
    if (score := row.judged if name == HUMAN else row.score(name)) is None or row.summary is None:
        return {}
    if name == HUMAN:
        interval = " to ".join(f"{end:.1f}" for end in score.interval or ())
        return {"score": tables.format_judged(score), "interval": interval}
    return {
        "score": tables.format_mean(name, score),
        "interval": format_interval(name, score.interval),
        "reason": row.summary.undefined.get(name, ""),
    }


def _scores(board: Leaderboard) -> dict[str, Any]:
    rows = board.rows
    metrics = tables.metrics_of(rows, "leaderboard")
    models = {row.key for row in rows}
    if "copy" in models:  # That row says the same as this column.
        metrics = [name for name in metrics if name != "cocoa_copy_baseline"]
    notes = [*tables.row_notes(rows), *tables.interval_notes(rows, metrics)]
    metrics += [HUMAN] if board.human else []
    undefined = (row.summary.undefined.values() for row in rows if row.summary)
    return {
        "columns": [_column(name, board) for name in ("name", *metrics)],
        "rows": [(entry, [_cell(entry.row, name) for name in metrics]) for entry in board.entries],
        "reasons": list({reason: None for own in undefined for reason in own}),
        "score_notes": [board.setting, *notes, tables.ceilings_of(rows)],
        "mined": catalog.is_mined(board.release),
        "absent_baselines": [c for n, c in CAPTIONERS.items() if c.is_baseline and n not in models],
    }


@collection_page()
@require_safe
def board_page(request: CollectionRequest) -> HttpResponse:
    scored = Count("runs", filter=Q(runs__results__isnull=False), distinct=True)
    versions = request.collection.releases.values("pk", "version").annotate(scored=scored)
    if not (releases := list(versions.order_by("-version"))):
        return render(request, "frontend/training/leaderboard.html")
    board, name = _board(request), _table_name(request)
    own = lifecycle.runs_of(request.collection).filter(release=board.release).defer("curves")
    context = {
        "releases": releases,
        "elsewhere": [r for r in releases if r["scored"] and r["pk"] != board.release.pk],
        "board": board,
        "splits": catalog.scored_splits(board.release),
        "tables": TABLES,
        "table_name": name,
        "formats": tables.FORMATS,
        "page": Paginator(own, _RUNS_PER_PAGE).get_page(request.GET.get("page")),
        "is_live": own.filter(job__state__in=Job.ACTIVE).exists(),
    }
    if name == "scores":
        context |= _scores(board)
    else:
        try:
            context["table"] = board.table(name)
        except NoTable as reason:
            context["no_table"] = str(reason)
    return render(request, "frontend/training/leaderboard.html", context)


def _download(text: str, name: str, ending: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.{ending}")}
    media_type = f"{tables.FORMATS[ending].media_type}; charset=utf-8"
    return HttpResponse(text, content_type=media_type, headers=headers)


@collection_page()
@require_safe
def runs_csv(request: CollectionRequest) -> HttpResponse:
    board = _board(request)
    return _download(board.to_csv(), f"leaderboard-v{board.release.version}-{board.split}", "csv")


@collection_page()
@require_safe
def table_file(request: CollectionRequest) -> HttpResponse:
    board, name = _board(request), _table_name(request)
    if (ending := request.GET.get("type", "tex")) not in tables.FORMATS:
        raise Http404
    text = tables.FORMATS[ending].write(board.table(name))
    return _download(text, f"{name}-v{board.release.version}-{board.split}", ending)
