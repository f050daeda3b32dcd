"""The record of a collection's imports, and undoing one."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role
from curation.api import uploads
from curation.api.base import CollectionView, JobSerializer, accepted
from curation.models import Import
from curation.services.forecasts import undo_forecast
from curation.services.imports import history
from curation.services.imports.undo_plan import queue_undo


class ImportRecordSerializer(serializers.ModelSerializer):
    created_by = serializers.CharField(source="created_by.username", allow_null=True)
    state = serializers.CharField(help_text=f"One of: {', '.join(Import.State.values)}.")
    summary = serializers.SerializerMethodField(help_text="What it added and changed.")

    class Meta:
        model = Import
        fields = (
            "id", "number", "title", "state", "replaces", "summary",
            "created_by", "created_at", "undone_at",
        )  # fmt: skip

    def get_summary(self, record: Import) -> dict[str, int]:
        return history.summary_of(record)


class UndoPlanSerializer(serializers.Serializer):
    deletes = serializers.ListField(child=serializers.CharField())
    restores = serializers.ListField(child=serializers.CharField())
    notes = serializers.ListField(child=serializers.CharField())
    obstacles = serializers.ListField(child=serializers.CharField())


class ImportsView(ListModelMixin, uploads.NewImportView):
    """Import or preview files sent with this request, an earlier upload, or paths on the server."""

    def get_queryset(self) -> QuerySet[Import]:
        return history.imports_of(self.collection)

    def get_serializer_class(self) -> Any:
        is_listing = self.request.method != "POST"
        return ImportRecordSerializer if is_listing else super().get_serializer_class()

    def get(self, request: Request, collection_id: int) -> Response:
        """The collection's imports, the newest first."""
        return self.list(request)


class UndoView(CollectionView):
    serializer_class = UndoPlanSerializer
    read_role = Role.OWNER

    def get(self, request: Request, collection_id: int, pk: int) -> Response:
        """What undoing the import would delete and put back, and what depends on it."""
        record = get_object_or_404(self.collection.imports, pk=pk)
        return Response(self.get_serializer(undo_forecast(self.readable, record=record.pk)).data)

    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, collection_id: int, pk: int) -> Response:
        """Undo the import. What a later one brought too stays."""
        return accepted(queue_undo(get_object_or_404(self.collection.imports, pk=pk), self.user))
