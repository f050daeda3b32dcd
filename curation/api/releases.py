"""Make releases, and read, check, compare and download them."""

from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role
from curation.api.base import CollectionView, JobSerializer, accepted
from curation.api.options import OptionsSerializer
from curation.core.formats.ids import SPLITS
from curation.core.release.options import ReleaseOptions
from curation.models import Release
from curation.release_downloads import file_download, zip_download
from curation.services.forecasts import release_forecast
from curation.services.releases import versions
from curation.services.releases.diffs import CHANGES, compare_releases, release_problems

_TAGS = ["releases"]
_ZIP = {(200, "application/zip"): OpenApiTypes.BINARY}


def _texts(help_text: str = "") -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text=help_text)


class ReleaseSerializer(serializers.ModelSerializer):
    created_by = serializers.CharField(source="created_by.username", allow_null=True)
    files = _texts()
    removed_clips = _texts("The videos whose clips a takedown has removed from it.")
    sizes = serializers.DictField(source="manifest.sizes")
    test_withheld = serializers.BooleanField(source="manifest.test_withheld")

    class Meta:
        model = Release
        fields = (
            "id", "version", "created_by", "created_at",
            "sizes", "test_withheld", "files", "removed_clips", "manifest",
        )  # fmt: skip


class ReleaseOptionsSerializer(OptionsSerializer):
    declaration = ReleaseOptions

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # A misspelt `withhold_test` would publish the answers.
        if unknown := sorted(map(ascii, self.initial_data.keys() - self.fields.keys())):
            raise serializers.ValidationError(f"There is no option {unknown[0]:.80}.")
        return attrs


class ReleaseForecastSerializer(serializers.Serializer):
    captions = serializers.DictField(child=serializers.IntegerField(), help_text="By split.")
    left_out = serializers.DictField(child=serializers.IntegerField(), help_text="By reason.")
    unjudged = serializers.IntegerField(help_text="Of those that go in, with nobody's check.")
    to_score = serializers.IntegerField(help_text="Scored first. They go in if they pass.")


class ReleaseCheckSerializer(serializers.Serializer):
    intact = serializers.BooleanField()
    problems = _texts()


class ReleaseDiffSerializer(serializers.Serializer):
    splits = serializers.DictField(help_text="How many groups were added, removed and changed.")
    facts = serializers.DictField(help_text="Each changed fact, `before` and `after`.")
    files = _texts("Which of the videos' own captions, the features and the clips differ.")


class ReleaseGroupSideSerializer(serializers.Serializer):
    captions = _texts()
    videos = _texts()


class ReleaseChangedGroupSerializer(serializers.Serializer):
    split = serializers.CharField()
    change = serializers.CharField(help_text="`added`, `removed` or `changed`.")
    group_id = serializers.CharField(allow_null=True)
    differs_in = _texts("Any of `caption`, `videos` and `scores`.")
    before = ReleaseGroupSideSerializer(allow_null=True)
    after = ReleaseGroupSideSerializer(allow_null=True)


class _ChangeFilter(serializers.Serializer):
    split = serializers.ChoiceField(SPLITS, required=False)
    change = serializers.ChoiceField(CHANGES, required=False)


class BaseReleaseView(CollectionView):
    serializer_class: type[serializers.Serializer] = ReleaseSerializer

    def get_queryset(self) -> QuerySet[Release]:
        return versions.releases_of(self.collection)

    def queried(self, serializer: type[serializers.Serializer]) -> dict[str, Any]:
        query = serializer(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        return query.validated_data

    def comparison(self, **only: str) -> dict[str, Any]:
        old = get_object_or_404(self.get_queryset(), pk=self.kwargs["old"])
        self.readable.require_release(old)
        return compare_releases(self.readable, old=old.pk, new=self.readable_release().pk, **only)

    def readable_release(self) -> Release:
        release = self.get_object()
        self.readable.require_release(release)
        return release


@extend_schema(tags=_TAGS)
class ReleasesView(BaseReleaseView, generics.ListAPIView):
    """The versions, the newest first."""

    filterset_fields = ("version",)

    @extend_schema(request=ReleaseOptionsSerializer, responses={202: JobSerializer})
    def post(self, request: Request, **route: Any) -> Response:
        """Make a release. The job's result has its id as `release`, `version` and `new`."""
        options = ReleaseOptions(**self.validated(ReleaseOptionsSerializer))
        return accepted(versions.queue_release(self.collection, options, self.user))


@extend_schema(tags=_TAGS, parameters=[ReleaseOptionsSerializer])
class ForecastView(BaseReleaseView):
    serializer_class = ReleaseForecastSerializer

    def get(self, request: Request, **route: Any) -> Response:
        """How many captions a release with these options would hold, and leave out."""
        options = ReleaseOptions(**self.queried(ReleaseOptionsSerializer))
        forecast = release_forecast(self.readable, options=asdict(options))
        return Response(self.get_serializer(forecast).data)


@extend_schema(tags=_TAGS)
class ReleaseView(BaseReleaseView, generics.RetrieveAPIView):
    """One version, with its manifest."""


@extend_schema(tags=_TAGS)
class CheckView(BaseReleaseView):
    serializer_class = ReleaseCheckSerializer

    def get(self, request: Request, **route: Any) -> Response:
        """Compare the stored files with the checksums recorded when they were made."""
        problems = release_problems(self.readable, release=self.get_object().pk)["problems"]
        return Response({"intact": not problems, "problems": problems})


@extend_schema(tags=_TAGS)
class DiffView(BaseReleaseView):
    serializer_class = ReleaseDiffSerializer

    def get(self, request: Request, **route: Any) -> Response:
        """What changed from the release `old` to this one."""
        return Response(self.get_serializer(self.comparison()).data)


@extend_schema(tags=_TAGS, parameters=[_ChangeFilter])
class DiffGroupsView(BaseReleaseView):
    serializer_class = ReleaseChangedGroupSerializer

    @extend_schema(responses=ReleaseChangedGroupSerializer(many=True))
    def get(self, request: Request, **route: Any) -> Response:
        """The groups that changed from the release `old` to this one."""
        groups = self.comparison(**self.queried(_ChangeFilter))["items"]
        page = self.get_serializer(self.paginate_queryset(groups), many=True)
        return self.get_paginated_response(page.data)


class BaseDownloadView(BaseReleaseView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A client that accepts only the file's type still gets its errors in JSON."""
        return super().perform_content_negotiation(request, force=True)


@extend_schema(tags=_TAGS, responses=_ZIP)
class DownloadView(BaseDownloadView):
    def get(self, request: Request, **route: Any) -> HttpResponseBase:
        """The release as a zip file."""
        return zip_download(self.readable_release())


@extend_schema(tags=_TAGS, responses=_ZIP)
class AnswersView(BaseDownloadView):
    read_role = Role.OWNER

    def get(self, request: Request, **route: Any) -> HttpResponseBase:
        """The split files with the withheld test captions, as a zip file. For owners."""
        return zip_download(self.get_object(), answers=True)


@extend_schema(tags=_TAGS, responses={(200, "*/*"): OpenApiTypes.BINARY})
class FileView(BaseDownloadView):
    def get(self, request: Request, name: str, **route: Any) -> HttpResponseBase:
        """One of the release's `files`, such as `coco/val.json` or `croissant.json`."""
        return file_download(self.readable_release(), name)
