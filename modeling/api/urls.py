"""The REST routes of modeling, under /api/v1/."""

from django.urls import include, path

from modeling.api import _comparing, clusters, evaluating, machine_captions, runs

_IN_A_COLLECTION = [
    path("cluster-trees/", clusters.TreesView.as_view(), name="cluster-trees"),
    path("cluster-trees/<int:pk>/", clusters.TreeView.as_view(), name="cluster-tree"),
    path("cluster-trees/<int:pk>/csv/", clusters.TreeCsvView.as_view(), name="cluster-tree-csv"),
    path("clusters/<int:pk>/", clusters.ClusterView.as_view(), name="cluster"),
    path("clusters/<int:pk>/members/", clusters.MembersView.as_view(), name="cluster-members"),
    path("clusters/<int:pk>/check/", clusters.CheckView.as_view(), name="cluster-check"),
    path("clusters/<int:pk>/groups/", clusters.GroupsView.as_view(), name="cluster-groups"),
    path("videos/describe/", machine_captions.DescribeView.as_view(), name="video-describe"),
    path("videos/name/", machine_captions.NameView.as_view(), name="video-name"),
    path("groups/draft/", machine_captions.DraftView.as_view(), name="group-draft"),
    path("run-models/", runs.ModelsView.as_view(), name="run-models"),
    path("runs/", runs.RunsDetailView.as_view(), name="runs"),
    path("runs/upload/", runs.UploadView.as_view(), name="run-upload"),
    path("runs/<int:pk>/", runs.RunView.as_view(), name="run"),
    path("runs/<int:pk>/cancel/", runs.CancelView.as_view(), name="run-cancel"),
    path("runs/<int:pk>/resume/", runs.ResumeView.as_view(), name="run-resume"),
    path("runs/<int:pk>/entailment/", runs.EntailmentView.as_view(), name="run-entailment"),
    path("runs/<int:pk>/download/", runs.DownloadView.as_view(), name="run-download"),
    path("runs/<int:pk>/predictions/", runs.PredictionsView.as_view(), name="run-predictions"),
    path("runs/<int:pk>/frame-weights/", runs.FrameWeightsView.as_view(), name="run-frame-weights"),
    path("runs/<int:pk>/coco/", runs.CocoView.as_view(), name="run-coco"),
    path("releases/<int:pk>/evaluate/", evaluating.EvaluateView.as_view(), name="study-evaluate"),
    path("leaderboard/", _comparing.Leaderboard.as_view(), name="leaderboard"),
    path("leaderboard/csv/", _comparing.LeaderboardCsv.as_view(), name="leaderboard-csv"),
    path("leaderboard/table/", _comparing.LeaderboardTable.as_view(), name="leaderboard-table"),
    path("runs/<int:first>/compare/<int:second>/", _comparing.Comparison.as_view(), name="compare"),
    path(
        "runs/<int:first>/compare/<int:second>/groups/",
        _comparing.ComparedGroups.as_view(),
        name="compare-groups",
    ),
    path(
        "runs/<int:first>/compare/<int:second>/blind/",
        _comparing.Blind.as_view(),
        name="compare-blind",
    ),
]

urlpatterns = [
    path("collections/<int:collection_id>/", include(_IN_A_COLLECTION)),
]
