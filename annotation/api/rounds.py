"""A campaign's instructions and results, and the likeness of groups."""

from dataclasses import asdict

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.core.instructions import InstructionText
from annotation.models import Campaign
from annotation.services.campaigns import instructions
from annotation.services.campaigns.offers import preview_likeness
from annotation.services.quality import likeness, rounds
from curation.api.base import CollectionView


class ExampleCaptionSerializer(serializers.Serializer):
    text = serializers.CharField()
    good = serializers.BooleanField()
    why = serializers.CharField(allow_blank=True)


class InstructionTextSerializer(serializers.Serializer):
    aim = serializers.CharField()
    rules = serializers.ListField(child=serializers.CharField())
    advice = serializers.CharField(allow_blank=True)
    example_videos = serializers.ListField(child=serializers.CharField())
    example_references = serializers.ListField(child=serializers.CharField(), required=False)
    example_captions = ExampleCaptionSerializer(many=True)
    terms = serializers.CharField(help_text="The consent text. What the page records is added.")


class InstructionRevisionSerializer(serializers.Serializer):
    based_on = serializers.IntegerField(help_text="The version that you edited.")
    note = serializers.CharField(allow_blank=True, default="")
    content = InstructionTextSerializer()


class InstructionVersionSerializer(serializers.Serializer):
    version = serializers.IntegerField()
    note = serializers.CharField()
    author = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()
    answers = serializers.IntegerField()
    content = InstructionTextSerializer(source="text")


class RoundFigureSerializer(serializers.Serializer):
    value = serializers.FloatField(allow_null=True)
    count = serializers.IntegerField(allow_null=True)
    of = serializers.IntegerField()


class RoundReportSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    coach = serializers.BooleanField()
    answers = serializers.IntegerField()
    workers = serializers.IntegerField()
    unscored = serializers.IntegerField()
    instruction_versions = serializers.ListField(child=serializers.IntegerField())
    figures = serializers.DictField(child=RoundFigureSerializer())


class LikenessQuerySerializer(serializers.Serializer):
    below = serializers.FloatField(required=False)


class LikenessThresholdSerializer(serializers.Serializer):
    below = serializers.FloatField()
    waiting_skipped = serializers.IntegerField()
    waiting = serializers.IntegerField()
    failed_skipped = serializers.IntegerField()
    failed = serializers.IntegerField()
    kept_lost = serializers.IntegerField()
    kept = serializers.IntegerField()


class _RoundView(CollectionView):
    filter_backends = ()
    pagination_class = None

    def campaign(self) -> Campaign:
        return get_object_or_404(self.collection.campaigns, pk=self.kwargs["pk"])


class InstructionsView(_RoundView):
    @extend_schema(responses=InstructionVersionSerializer(many=True))
    def get(self, request: Request, **route: int) -> Response:
        """Every version, the newest first."""
        history = instructions.instruction_history(self.campaign())
        return Response(InstructionVersionSerializer(history, many=True).data)

    @extend_schema(request=InstructionRevisionSerializer, responses=InstructionVersionSerializer)
    def post(self, request: Request, **route: int) -> Response:
        """Save a new version. 409 if `based_on` is no longer the latest."""
        campaign, sent = self.campaign(), self.validated(InstructionRevisionSerializer)
        text = InstructionText.from_json(sent.pop("content"))
        saved = instructions.revise_instructions(campaign, text, self.user, **sent)
        version = instructions.instruction_history(campaign).get(pk=saved.pk)
        return Response(InstructionVersionSerializer(version).data)


class ReportView(_RoundView):
    @extend_schema(responses=RoundReportSerializer)
    def get(self, request: Request, **route: int) -> Response:
        """Yield, rule flags, time, scores and agreement, each with its count."""
        return Response(asdict(rounds.round_report(self.campaign())))


class LikenessView(_RoundView):
    @extend_schema(
        parameters=[LikenessQuerySerializer], responses=LikenessThresholdSerializer(many=True)
    )
    def get(self, request: Request, **route: int) -> Response:
        """What several thresholds, and the one that you name, would skip."""
        query = LikenessQuerySerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        likeness.check_threshold(below := query.validated_data.get("below"))
        found = preview_likeness(self.readable, below=below)["thresholds"]
        return Response(LikenessThresholdSerializer(found, many=True).data)
