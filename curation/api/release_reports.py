"""Make a release's report, and read and download it."""

from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from curation.api.base import JobSerializer, accepted
from curation.api.options import OptionsSerializer
from curation.api.releases import BaseDownloadView, BaseReleaseView
from curation.core.report import ReportOptions
from curation.report_downloads import file_download, report_or_404, zip_download
from curation.services.releases.reporting import index_of, queue_report

_TAGS = ["releases"]


def _objects(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.DictField(), help_text=help_text)


class ReleaseReportOptionsSerializer(OptionsSerializer):
    declaration = ReportOptions


class ReleaseReportSerializer(serializers.Serializer):
    title = serializers.CharField()
    created_at = serializers.DateTimeField()
    options = serializers.DictField()
    stats = serializers.DictField(help_text="By split, as `groupcap stats --json` gives them.")
    sections = _objects("Each has a `title`, and its tables and figures as `items`.")
    samples = _objects("The groups that it shows.")
    left_out = _objects("Each has `what` and `why`.")
    notes = serializers.ListField(child=serializers.CharField())
    files = serializers.ListField(child=serializers.CharField())


@extend_schema(tags=_TAGS)
class ReportView(BaseReleaseView):
    serializer_class = ReleaseReportSerializer

    def get(self, request: Request, **route: Any) -> Response:
        """The release's report. 404 until one is made, and 409 if it must be made again."""
        report = report_or_404(self.readable_release())
        own = {"created_at": report.created_at, "options": report.options}
        shown = index_of(report) | own | {"files": sorted(report.files)}
        return Response(self.get_serializer(shown).data)

    @extend_schema(request=ReleaseReportOptionsSerializer, responses={202: JobSerializer})
    def post(self, request: Request, **route: Any) -> Response:
        """Make the release's report. It takes the place of the earlier one."""
        release = self.get_object()
        options = ReportOptions(**self.validated(ReleaseReportOptionsSerializer))
        return accepted(queue_report(release, options, self.user))


@extend_schema(tags=_TAGS, responses={(200, "application/zip"): OpenApiTypes.BINARY})
class DownloadView(BaseDownloadView):
    def get(self, request: Request, **route: Any) -> HttpResponseBase:
        """The report as a zip file."""
        return zip_download(self.readable_release())


@extend_schema(tags=_TAGS, responses={(200, "*/*"): OpenApiTypes.BINARY})
class FileView(BaseDownloadView):
    def get(self, request: Request, name: str, **route: Any) -> HttpResponseBase:
        """One of the report's `files`, such as `report.html` or `tables/sizes.tex`."""
        return file_download(self.readable_release(), name)
