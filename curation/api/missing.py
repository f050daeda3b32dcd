"""The clips that are still to be downloaded."""

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role
from curation.api.base import CollectionView
from curation.services.videos.missing import as_missing, missing_list, missing_videos


class MissingClipSerializer(serializers.Serializer):
    video_id = serializers.CharField()
    source_id = serializers.CharField()
    url = serializers.CharField(allow_null=True)
    start = serializers.FloatField(allow_null=True)
    end = serializers.FloatField(allow_null=True)
    save_as = serializers.CharField()


class _MissingView(CollectionView):
    # An imported address may be signed.
    read_role = Role.OWNER
    filter_backends = ()


class MissingView(_MissingView):
    @extend_schema(responses=MissingClipSerializer(many=True))
    def get(self, request: Request, **route: int) -> Response:
        """The videos that have no playable file, with where to get each and what to call it."""
        page = self.paginate_queryset(missing_videos(self.collection)) or []
        return self.get_paginated_response(MissingClipSerializer(as_missing(page), many=True).data)


class MissingCsvView(_MissingView):
    @extend_schema(responses={(200, "text/csv"): str})
    def get(self, request: Request, **route: int) -> StreamingHttpResponse:
        """The whole list, as CSV."""
        table = missing_list(self.collection, "csv")
        return StreamingHttpResponse(table, content_type="text/csv; charset=utf-8")
