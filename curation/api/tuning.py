"""The filter: try thresholds, apply them, and score."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from curation.api.base import CollectionView, JobSerializer, accepted
from curation.api.options import OptionsSerializer, SelfCheckedSerializer, confirmation_field
from curation.core.scoring.abstractness import CONVENTIONS
from curation.core.scoring.filter import FIT, JUDGES, FilterSettings
from curation.core.scoring.frame_options import FrameJudgeOptions
from curation.services.scoring.comparing import examples
from curation.services.scoring.previews import compare_judges, preview_thresholds
from curation.services.scoring.tuning import explain, start_filter, tried_settings


class ThresholdsSerializer(SelfCheckedSerializer):
    declaration = FilterSettings


class ScorersSerializer(serializers.Serializer):
    nli_model = serializers.CharField(required=False, allow_blank=True, max_length=500)
    entailment_label = serializers.IntegerField(required=False, min_value=0, max_value=1000)
    convention = serializers.ChoiceField(CONVENTIONS, required=False)


class FrameJudgeSerializer(OptionsSerializer):
    declaration = FrameJudgeOptions


class FilterRunSerializer(serializers.Serializer):
    thresholds = ThresholdsSerializer(required=False, help_text="Those that are to change.")
    scorers = ScorersSerializer(required=False, help_text="Those that are to change.")
    frames = FrameJudgeSerializer(
        required=False, help_text="A judge of videos with no captions, to ask now and then keep."
    )
    confirm_endpoint = confirmation_field()
    score = serializers.BooleanField(default=True, help_text="False only applies the thresholds.")
    with_fit = serializers.BooleanField(
        default=False, help_text="Compute fit where TER is the judge, to compare the two."
    )


class DroppedCaptionSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    group = serializers.IntegerField()
    text = serializers.CharField()
    source = serializers.CharField()  # type: ignore[assignment]
    review = serializers.CharField()
    reason = serializers.CharField(help_text="Blank for a caption that only loses videos.")
    newly_dropped = serializers.BooleanField()
    dropped_videos = serializers.ListField(child=serializers.DictField())


class FlipsQuerySerializer(ThresholdsSerializer):
    kept_by = serializers.ChoiceField(
        list(JUDGES), default=FIT, help_text="The judge that keeps them."
    )


class FlipSerializer(serializers.Serializer):
    id = serializers.IntegerField(help_text="The caption's.")
    group = serializers.IntegerField()
    text = serializers.CharField()
    video_id = serializers.CharField()
    fit = serializers.FloatField()
    ter_score = serializers.IntegerField()
    ter_premises = serializers.IntegerField()
    voted = serializers.BooleanField(allow_null=True, help_text="What people's votes found.")
    video_captions = serializers.ListField(child=serializers.CharField())


class _TrialView(CollectionView):
    def changes(self) -> dict[str, Any]:
        tried = ThresholdsSerializer(data=self.request.query_params)
        tried.is_valid(raise_exception=True)
        return dict(tried.validated_data)


class FilterView(_TrialView):
    @extend_schema(
        parameters=[ThresholdsSerializer],
        responses=dict,
        description="Counts, coverage, histograms and agreement with reviewers. Thresholds in the "
        "query string are tried in place of those in force, and not applied.",
    )
    def get(self, request: Request, collection_id: int) -> Response:
        return Response(preview_thresholds(self.readable, changes=self.changes())["summary"])

    @extend_schema(request=FilterRunSerializer, responses={202: JobSerializer})
    def post(self, request: Request, collection_id: int) -> Response:
        """Score what is unscored, and apply the thresholds."""
        sent = self.validated(FilterRunSerializer)
        return accepted(start_filter(self.collection, self.user, **sent))


class DroppedView(_TrialView):
    """The captions that are dropped or lose a video, the newly dropped first."""

    filter_backends = ()

    @extend_schema(parameters=[ThresholdsSerializer], responses=DroppedCaptionSerializer(many=True))
    def get(self, request: Request, collection_id: int) -> Response:
        changes = self.changes()
        affected = preview_thresholds(self.readable, changes=changes)["items"]
        page: list[Any] = self.paginate_queryset(affected) or []
        return self.get_paginated_response(explain(page, tried_settings(self.collection, changes)))


class JudgesView(_TrialView):
    @extend_schema(
        parameters=[ThresholdsSerializer],
        responses=dict,
        description="How many videos and captions both judges keep, one alone, or neither.",
    )
    def get(self, request: Request, collection_id: int) -> Response:
        return Response(compare_judges(self.readable, changes=self.changes())["summary"])


class FlipsView(CollectionView):
    """The videos that one judge keeps and the other drops, with the captions that they read."""

    filter_backends = ()

    @extend_schema(parameters=[FlipsQuerySerializer], responses=FlipSerializer(many=True))
    def get(self, request: Request, collection_id: int) -> Response:
        query = FlipsQuerySerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        changes = dict(query.validated_data)
        kept_by = changes.pop("kept_by")
        flips = compare_judges(self.readable, changes=changes, kept_by=kept_by)["items"]
        page: list[Any] = self.paginate_queryset(flips) or []
        return self.get_paginated_response(examples(page, self.readable))
