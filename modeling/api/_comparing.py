"""The leaderboard, and two runs side by side."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role
from curation.api.base import CollectionView
from modeling.api import serializers
from modeling.core.results.tables import FORMATS
from modeling.models import Result, Run
from modeling.services.runs import blind, leaderboard, lifecycle, results
from modeling.services.runs.browsing import group_rows, paired_tests

SPLIT = OpenApiParameter("split", str, description="val or test. Test by default, if scored.")
ORDER = OpenApiParameter("order", str, description="high or low: by CIDEr, or the first's lead.")


class RunsView(CollectionView):
    filter_backends: Any = ()

    def get_queryset(self) -> QuerySet[Run]:
        return lifecycle.runs_of(self.collection).prefetch_related("results")

    def run(self, key: str = "pk") -> Run:
        return get_object_or_404(self.get_queryset(), pk=self.kwargs[key])

    def asked(self, name: str) -> str:
        return self.request.query_params.get(name, "")

    def paged(self, items: Any, **context: Any) -> Response:
        page = self.paginate_queryset(items)
        context |= self.get_serializer_context()
        rows = self.get_serializer(page, many=True, context=context)
        return self.get_paginated_response(rows.data)

    def pair(self) -> tuple[Result, Result]:
        return results.paired_results(self.run("first"), self.run("second"), self.asked("split"))

    def board(self) -> leaderboard.Leaderboard:
        query = serializers.LeaderboardQuerySerializer(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        asked = query.validated_data
        release = lifecycle.choose_release(self.collection, asked.get("release"))
        return leaderboard.leaderboard(release, asked["split"], asked["sort"], self.role)


class Leaderboard(RunsView):
    serializer_class = serializers.RankedRowSerializer

    @extend_schema(
        parameters=[serializers.LeaderboardQuerySerializer],
        responses=serializer_class(many=True),
    )
    def get(self, request: Request, **route: int) -> Response:
        """Every run's scores on one split of one release, best first."""
        board = self.board()
        return self.paged(board.results, human=board.human)


class LeaderboardCsv(RunsView):
    @extend_schema(
        parameters=[serializers.LeaderboardQuerySerializer], responses={(200, "text/csv"): str}
    )
    def get(self, request: Request, **route: int) -> HttpResponse:
        """A line for each run, with every metric, unrounded."""
        return HttpResponse(self.board().to_csv(), content_type="text/csv; charset=utf-8")


class LeaderboardTable(RunsView):
    serializer_class = serializers.ResultsTableSerializer

    @extend_schema(parameters=[serializers.ResultsTableQuerySerializer])
    def get(self, request: Request, **route: int) -> HttpResponse:
        """The results table, with means over seeds and the baselines, or a breakdown of it."""
        query = serializers.ResultsTableQuerySerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        table = self.board().table(query.validated_data["table"])
        if (kind := FORMATS.get(query.validated_data["type"])) is None:
            return Response(self.get_serializer(table).data)
        return HttpResponse(kind.write(table), content_type=f"{kind.media_type}; charset=utf-8")


class Comparison(RunsView):
    serializer_class = serializers.RunComparisonSerializer

    @extend_schema(parameters=[SPLIT])
    def get(self, request: Request, **route: int) -> Response:
        """The paired test between two runs, and the tally of blind choices."""
        first, second = self.pair()
        found = {
            "first": first,
            "second": second,
            "paired_test": paired_tests(self.readable, [first, second]),
            "preferences": blind.tally(first, second),
        }
        return Response(self.get_serializer(found).data)


class ComparedGroups(RunsView):
    serializer_class = serializers.RunGroupSerializer

    @extend_schema(parameters=[SPLIT, ORDER], responses=serializer_class(many=True))
    def get(self, request: Request, **route: int) -> Response:
        """Two runs' captions, group by group."""
        return self.paged(group_rows(self.readable, self.pair(), self.asked("order")))


@extend_schema(parameters=[SPLIT], responses=serializers.BlindStateSerializer)
class Blind(RunsView):
    read_role = write_role = Role.REVIEWER
    serializer_class = serializers.BlindStateSerializer

    def _comparison(self) -> blind.BlindComparison:
        return blind.BlindComparison(*self.pair(), self.user)

    def get(self, request: Request, **route: int) -> Response:
        """Your next group, with the two captions on shuffled sides."""
        return Response(self.get_serializer(self._comparison()).data)

    @extend_schema(request=serializers.BlindChoiceSerializer)
    def post(self, request: Request, **route: int) -> Response:
        """Choose the better caption of a group, and get the next."""
        self._comparison().choose(**self.validated(serializers.BlindChoiceSerializer))
        return self.get(request)

    def delete(self, request: Request, **route: int) -> Response:
        """Take back your last choice."""
        self._comparison().undo()
        return self.get(request)
