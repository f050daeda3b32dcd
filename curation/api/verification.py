"""Studies, their certificates, and votes going out and coming in."""

from dataclasses import asdict
from typing import Any, ClassVar

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import generics, serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role
from curation.api.base import CollectionView, JobSerializer, accepted
from curation.api.options import OptionsSerializer, SelfCheckedSerializer
from curation.core.verification.export_options import ExportOptions
from curation.core.verification.sampling import CertifyOptions
from curation.models import Release, Study, VoteImport
from curation.services.forecasts import certification_forecast
from curation.services.verification import importing, publishing, studies
from curation.services.verification.certifying import certificate_of, plan_certification
from curation.services.verification.exporting import export_votes
from curation.services.verification.progress import PairRows, progress_of
from curation.services.verification.samples import Plan, start_study
from groupcap_common.options import MAX_NUMBER

TAGS = ["verification"]


class StudySerializer(serializers.ModelSerializer):
    created_by = serializers.CharField(source="created_by.username", allow_null=True)
    progress = serializers.SerializerMethodField(help_text="Counts of pairs, votes and voters.")
    certificate = serializers.SerializerMethodField(
        help_text="What a certifying study finds, as its votes now stand. Shares run from 0 to 1."
    )

    class Meta:
        model = Study
        fields = (
            "id", "purpose", "release", "votes_per_pair", "seed", "created_by", "created_at",
            "progress", "certificate",
        )  # fmt: skip

    @extend_schema_field(serializers.DictField())
    def get_progress(self, study: Study) -> dict[str, Any]:
        return asdict(progress_of(study))

    @extend_schema_field(serializers.DictField(allow_null=True))
    def get_certificate(self, study: Study) -> dict[str, Any] | None:
        certificate = certificate_of(study)
        return asdict(certificate) if certificate else None


class StudyPairSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="pair.pk")
    caption = serializers.CharField(source="pair.item.text")
    group = serializers.IntegerField(source="pair.item.group_id", allow_null=True)
    video_id = serializers.CharField(source="pair.video.video_id", allow_null=True)
    random = serializers.BooleanField(source="pair.random")
    yes = serializers.IntegerField(source="tally.yes")
    no = serializers.IntegerField(source="tally.no")
    unsure = serializers.IntegerField(source="tally.unsure")
    verdict = serializers.BooleanField(source="tally.verdict", allow_null=True)


class StudyPlanSerializer(serializers.Serializer):
    size = serializers.IntegerField(help_text="How many pairs are drawn.")
    population = serializers.IntegerField(help_text="How many they are drawn from.")
    unplayable = serializers.IntegerField(help_text="Left out, since their video has no clip.")
    precision = serializers.FloatField(help_text="Half the expected interval, in points.")
    votes = serializers.IntegerField()
    cost = serializers.DictField(help_text="The workers' time and pay, and totals by provider.")


class CertifyOptionsSerializer(SelfCheckedSerializer):
    declaration = CertifyOptions


class PublishCertificateSerializer(serializers.Serializer):
    unfinished = serializers.BooleanField(
        default=False, help_text="Publish though pairs lack votes. They count against the release."
    )


class VoteExportSerializer(OptionsSerializer):
    declaration = ExportOptions
    study = serializers.IntegerField(
        required=False, min_value=1, max_value=MAX_NUMBER, help_text="All of them by default."
    )


class VoteUploadSerializer(serializers.Serializer):
    file = serializers.FileField()
    preview = serializers.BooleanField(default=False, help_text="Only say what it would add.")


class VoteImportSummarySerializer(serializers.Serializer):
    id = serializers.IntegerField(source="number", allow_null=True)
    votes = serializers.IntegerField()
    to_studies = serializers.DictField(child=serializers.IntegerField())
    on_other_pairs = serializers.IntegerField()
    remarks = serializers.ListField(child=serializers.CharField())


class VoteImportSerializer(serializers.ModelSerializer):
    created_by = serializers.CharField(source="created_by.username", allow_null=True)
    votes = serializers.IntegerField(source="vote_count")

    class Meta:
        model = VoteImport
        fields = ("id", "name", "votes", "created_by", "created_at")


class _StudyView(CollectionView):
    serializer_class: type[serializers.Serializer] = StudySerializer

    def get_queryset(self) -> QuerySet[Study]:
        return studies.studies_of(self.collection)


@extend_schema(tags=TAGS)
class StudiesView(_StudyView, generics.ListAPIView):
    """The studies, the newest first."""

    filterset_fields = ("purpose",)


@extend_schema(tags=TAGS)
class StudyView(_StudyView, generics.RetrieveDestroyAPIView):
    """One study. It can be deleted while it has no votes and no campaign."""

    def perform_destroy(self, instance: Study) -> None:
        studies.delete_study(instance)


@extend_schema(tags=TAGS, responses=StudyPairSerializer(many=True))
class PairsView(_StudyView):
    serializer_class = StudyPairSerializer

    def get(self, request: Request, **route: int) -> Response:
        """The study's pairs, each with its counted votes and their verdict."""
        pairs = self.readable.groups(studies.pairs_of(self.get_object()), "item")
        rows: Any = PairRows(pairs)
        page = self.get_serializer(self.paginate_queryset(rows), many=True)
        return self.get_paginated_response(page.data)


@extend_schema(tags=TAGS, request=PublishCertificateSerializer, responses={202: JobSerializer})
class PublishView(_StudyView):
    def post(self, request: Request, **route: int) -> Response:
        """Release the sampled lines again, with the certificate on their card.

        The job's result has the new version's id as `release`, and `version`.
        """
        study, asked = self.get_object(), self.validated(PublishCertificateSerializer)
        return accepted(publishing.queue_certificate(study, self.user, **asked))


class SampleView(CollectionView):
    # A route that plans a study of one release on GET, and starts it on POST.
    read_role = Role.OWNER
    filter_backends = ()
    options_serializer: ClassVar[type[OptionsSerializer]]

    def plan(self, release: Release, options: Any) -> Plan:
        raise NotImplementedError

    def forecast(self, **arguments: Any) -> dict[str, Any]:
        raise NotImplementedError

    def _asked(self, data: Any) -> tuple[Release, Any]:
        release = get_object_or_404(self.collection.releases, pk=self.kwargs["pk"])
        asked = self.options_serializer(data=data)
        asked.is_valid(raise_exception=True)
        return release, asked.declaration(**asked.validated_data)

    def get(self, request: Request, **route: int) -> Response:
        """How many pairs and votes these options take, and what workers would cost."""
        release, options = self._asked(request.query_params)
        plan = self.forecast(release=release.pk, options=asdict(options))
        return Response(StudyPlanSerializer(plan["forecast"]).data)

    def post(self, request: Request, **route: int) -> Response:
        """Draw the sample. This costs nothing until a campaign takes the study."""
        study = start_study(self.plan(*self._asked(request.data)), self.user)
        return Response(StudySerializer(study).data, status=status.HTTP_201_CREATED)


def sample_schema(options: type[OptionsSerializer]) -> Any:
    return extend_schema_view(
        get=extend_schema(tags=TAGS, parameters=[options], responses=StudyPlanSerializer),
        post=extend_schema(tags=TAGS, request=options, responses={201: StudySerializer}),
    )


@sample_schema(CertifyOptionsSerializer)
class CertifyView(SampleView):
    options_serializer = CertifyOptionsSerializer

    def plan(self, release: Release, options: CertifyOptions) -> Plan:
        return plan_certification(release, options)

    def forecast(self, **arguments: Any) -> dict[str, Any]:
        return certification_forecast(self.readable, **arguments)


@extend_schema(
    tags=TAGS,
    parameters=[VoteExportSerializer],
    responses={(200, "text/csv"): str, (200, "application/jsonl"): str},
)
class VotesView(CollectionView):
    filter_backends = ()

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A client that accepts only the file's type still gets its errors in JSON."""
        return super().perform_content_negotiation(request, force=True)

    def get(self, request: Request, **route: int) -> HttpResponse:
        """The raw votes without identities, or a blank sheet of a study's pairs."""
        query = VoteExportSerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        asked = dict(query.validated_data)
        number = asked.pop("study", None)
        study = get_object_or_404(self.collection.studies, pk=number) if number else None
        if (options := ExportOptions(**asked)).withheld:
            self.readable.require_answers()
        export = export_votes(self.collection, study, options)
        return HttpResponse(export.text, headers=export.headers)


@extend_schema(tags=TAGS)
class VoteImportsView(CollectionView, generics.ListAPIView):
    """The files of votes that were imported, the newest first."""

    serializer_class = VoteImportSerializer
    parser_classes = (MultiPartParser,)
    filter_backends = ()

    def get_queryset(self) -> QuerySet[VoteImport]:
        return importing.vote_imports_of(self.collection)

    @extend_schema(request=VoteUploadSerializer, responses=VoteImportSummarySerializer)
    def post(self, request: Request, **route: int) -> Response:
        """Import votes that were gathered elsewhere. Those that are here already are skipped."""
        asked = self.validated(VoteUploadSerializer)
        with importing.as_file(asked["file"]) as path:
            done = importing.import_votes(
                self.collection, path, self.user, preview=asked["preview"]
            )
        return Response(VoteImportSummarySerializer(done).data)


@extend_schema(tags=TAGS)
class VoteImportView(CollectionView, generics.DestroyAPIView):
    """Take an import's votes back."""

    serializer_class = VoteImportSerializer

    def get_queryset(self) -> QuerySet[VoteImport]:
        return self.collection.vote_imports.all()

    def perform_destroy(self, instance: VoteImport) -> None:
        importing.remove_import(self.collection, instance.pk)
