"""Runs, the leaderboard, and comparisons."""

from django.urls import path

from frontend.views.training import comparing, runs, starting

_PAIR = "runs/<int:first>/compare/<int:second>/"

urlpatterns = [
    path(f"collections/<int:collection_id>/training/{route}", view, name=name)
    for route, view, name in [
        ("", comparing.leaderboard, "training"),
        ("leaderboard.csv", comparing.leaderboard_csv, "leaderboard-csv"),
        ("new/", starting.new_run, "run-new"),
        ("upload/", starting.upload, "run-upload"),
        ("runs/<int:pk>/", runs.run_page, "run"),
        ("runs/<int:pk>/resume/", runs.resume, "run-resume"),
        ("runs/<int:pk>/entailment/", runs.entailment, "run-entailment"),
        ("runs/<int:pk>/delete/", runs.delete, "run-delete"),
        ("runs/<int:pk>/download/", runs.download, "run-download"),
        ("runs/<int:pk>/coco/", runs.coco, "run-coco"),
        ("compare/", comparing.choose_pair, "compare-choose"),
        (_PAIR, comparing.compare, "compare"),
        (f"{_PAIR}blind/", comparing.blind_page, "compare-blind"),
    ]
]
