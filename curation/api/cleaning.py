"""Studies of the pairs that the judge is least sure of, and what votes say of the judge."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role
from curation.api.base import CollectionView
from curation.api.options import SelfCheckedSerializer
from curation.api.verification import TAGS, StudySerializer
from curation.core.verification.cleaning import CleanOptions
from curation.services.forecasts import cleaning_forecast
from curation.services.verification.cleaning import plan_cleaning, start_cleaning
from curation.services.verification.refitting import judge_report


class CleanOptionsSerializer(SelfCheckedSerializer):
    declaration = CleanOptions


def _options(data: Any) -> CleanOptions:
    asked = CleanOptionsSerializer(data=data)
    asked.is_valid(raise_exception=True)
    return CleanOptions(**asked.validated_data)


class CleanView(CollectionView):
    read_role = Role.OWNER

    @extend_schema(tags=TAGS, parameters=[CleanOptionsSerializer], responses=dict)
    def get(self, request: Request, collection_id: int) -> Response:
        """How many pairs and votes these options take, and what workers would cost."""
        plan = cleaning_forecast(self.readable, options=asdict(_options(request.query_params)))
        return Response(plan["forecast"] | {"warnings": plan["warnings"]})

    @extend_schema(tags=TAGS, request=CleanOptionsSerializer, responses={201: StudySerializer})
    def post(self, request: Request, collection_id: int) -> Response:
        """Choose the pairs. This costs nothing until a campaign takes the study."""
        study = start_cleaning(plan_cleaning(self.collection, _options(request.data)), self.user)
        return Response(StudySerializer(study).data, status=status.HTTP_201_CREATED)


class RefitView(CollectionView):
    @extend_schema(tags=TAGS, responses=dict)
    def get(self, request: Request, collection_id: int) -> Response:
        """The judge's precision and recall on the random sample, and a refitted threshold."""
        report = judge_report(self.collection)
        return Response(asdict(report) | {"advice": report.advice})
