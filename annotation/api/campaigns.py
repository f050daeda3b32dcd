"""Campaigns, their answers, and what a new one would offer."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role
from annotation.api.payment_shapes import CostSerializer
from annotation.core.campaign_options import INHERITED, CampaignOptions
from annotation.models import Assignment, Campaign, ShownClip
from annotation.services.campaigns import lifecycle
from annotation.services.campaigns.offers import offer_of
from annotation.services.workers import identity
from curation.api.base import CollectionView
from curation.api.options import OptionsSerializer


class NewCampaignSerializer(OptionsSerializer):
    declaration = CampaignOptions

    previous = serializers.IntegerField(
        required=False, help_text="A pilot to close, whose instructions and settings are kept."
    )


class EstimateSerializer(serializers.Serializer):
    answers = serializers.IntegerField(help_text="With checks.")
    minutes = serializers.IntegerField(help_text="Of all workers together.")
    batches = serializers.IntegerField()
    batch_size = serializers.IntegerField()
    minutes_per_batch = serializers.IntegerField()
    reward_cents = serializers.IntegerField(help_text="For one batch.")
    hourly_cents = serializers.IntegerField()
    costs = serializers.DictField(
        child=CostSerializer(), help_text="By provider, at its usual fee."
    )


class CampaignOfferSerializer(serializers.Serializer):
    group_ids = serializers.ListField(child=serializers.IntegerField())
    video_ids = serializers.ListField(child=serializers.IntegerField())
    contrastive = serializers.BooleanField(help_text="Whether the groups have references.")
    item_ids = serializers.ListField(
        child=serializers.IntegerField(), help_text="A study's captions."
    )
    left_out = serializers.DictField(child=serializers.IntegerField())
    withheld = serializers.IntegerField(help_text="The withheld test captions among those.")
    estimate = EstimateSerializer(allow_null=True, help_text="What a verification would cost.")


class CampaignChangeSerializer(serializers.Serializer):
    # A plain string, which the service checks.
    state = serializers.CharField(help_text="`open`, `paused` or `closed`. Closing is final.")


class CampaignSerializer(serializers.ModelSerializer):
    state = serializers.CharField(help_text="`open`, `paused` or `closed`.")
    subject = serializers.CharField()
    contrastive = serializers.BooleanField()
    groups = serializers.IntegerField(
        help_text="Or videos or captions, where those are the subject."
    )
    answers_wanted = serializers.IntegerField()
    answers = serializers.IntegerField()
    invitation_url = serializers.SerializerMethodField(help_text="For owners, if it is unpaid.")

    class Meta:
        model = Campaign
        fields: tuple[str, ...] = (
            "id", "name", "state", "is_pilot", "previous", *INHERITED,
            "created_at", "groups", "answers_wanted", "answers", "invitation_url",
        )  # fmt: skip

    def get_invitation_url(self, campaign: Campaign) -> str | None:
        if self.context["view"].role != Role.OWNER:
            return None
        return identity.invitation_url(campaign, self.context["request"]) or None


class CampaignProgressSerializer(CampaignSerializer):
    groups_held_back = serializers.IntegerField()
    groups_withdrawn = serializers.IntegerField(help_text="Discarded or replaced since it opened.")
    groups_given_up = serializers.IntegerField(help_text="Two workers found nothing in common.")
    groups_at_target = serializers.IntegerField(
        allow_null=True, help_text="With `until_kept`, those that have their kept captions."
    )
    groups_at_limit = serializers.IntegerField(
        allow_null=True, help_text="With `until_kept`, those left short at the maximum of answers."
    )
    reserved = serializers.IntegerField()
    workers = serializers.IntegerField()
    outcomes = serializers.DictField(child=serializers.IntegerField())
    doubted_workers = serializers.ListField(
        child=serializers.CharField(), help_text="They seem not to watch, and their votes count."
    )

    class Meta(CampaignSerializer.Meta):
        fields = (
            *CampaignSerializer.Meta.fields,
            "groups_held_back", "groups_withdrawn", "reserved", "workers", "outcomes",
            "groups_given_up", "groups_at_target", "groups_at_limit", "doubted_workers",
        )  # fmt: skip


class ShownClipSerializer(serializers.ModelSerializer):
    expected = serializers.BooleanField(allow_null=True, help_text="Where known. False is a decoy.")
    answer = serializers.CharField(help_text="`yes`, `no` or `unsure`, or empty.")

    class Meta:
        model = ShownClip
        fields = ("position", "video", "pair", "expected", "answer")


class CampaignAnswerSerializer(serializers.ModelSerializer):
    caption_to_verify = serializers.CharField(help_text="In a verification.")
    clips = ShownClipSerializer(many=True, help_text="In a verification.")
    group = serializers.IntegerField(source="shown_group_id", allow_null=True)
    video = serializers.IntegerField(source="shown_video_id", allow_null=True)
    worker = serializers.CharField(source="worker.pseudonym")
    instructions_version = serializers.IntegerField(source="instructions.version")

    class Meta:
        model = Assignment
        fields = (
            "id", "group", "worker", "outcome", "text", "caption", "extra",
            "campaign", "video", "purpose", "passed", "seconds", "flags",
            "first_draft", "hints_shown", "sent_back_at",
            "caption_to_verify", "clips", "could_be_more_specific",
            "instructions_version", "reserved_at", "submitted_at",
        )  # fmt: skip


class _AnswerFilter(filters.FilterSet):
    worker = filters.CharFilter("worker__pseudonym")
    group = filters.NumberFilter("task__group__pk", min_value=0, max_value=2**63 - 1)

    class Meta:
        model = Assignment
        fields = ("outcome", "purpose", "worker", "group")


class _CampaignView(CollectionView):
    serializer_class: type[serializers.Serializer] = CampaignProgressSerializer

    def campaign(self) -> Campaign:
        return get_object_or_404(self.collection.campaigns, pk=self.kwargs["pk"])

    def chosen_options(self, sent: Any) -> dict[str, Any]:
        """The options that were sent, on top of those of any previous round."""
        body = NewCampaignSerializer(data=sent)
        body.is_valid(raise_exception=True)
        options = {name: value for name, value in body.validated_data.items() if name in sent}
        if "previous" not in options:
            return options
        previous = get_object_or_404(self.collection.campaigns, pk=options.pop("previous"))
        return lifecycle.inherited_settings(previous) | options

    def described(self, campaign: Campaign, code: int = status.HTTP_200_OK) -> Response:
        vars(campaign).update(lifecycle.campaign_progress(campaign))
        body = CampaignProgressSerializer(campaign, context=self.get_serializer_context())
        return Response(body.data, status=code)


class CampaignsView(mixins.ListModelMixin, _CampaignView):
    serializer_class = CampaignSerializer
    filterset_fields = ("state",)

    def get_queryset(self) -> QuerySet[Campaign]:
        return lifecycle.campaigns_of(self.collection).select_related("terms")

    def get(self, request: Request, **route: int) -> Response:
        """The collection's campaigns, the newest first."""
        return self.list(request)

    @extend_schema(request=NewCampaignSerializer, responses={201: CampaignProgressSerializer})
    def post(self, request: Request, **route: int) -> Response:
        """Open a campaign on the groups that need a caption, or on a study's captions."""
        options = self.chosen_options(request.data)
        campaign, _ = lifecycle.create_campaign(self.collection, self.user, **options)
        return self.described(campaign, status.HTTP_201_CREATED)


class OfferView(_CampaignView):
    @extend_schema(parameters=[NewCampaignSerializer], responses=CampaignOfferSerializer)
    def get(self, request: Request, **route: int) -> Response:
        """What a new campaign would offer, why the rest is left out, and a study's cost."""
        options = self.chosen_options(request.query_params)
        selection, _ = offer_of(self.readable, **options)
        return Response(CampaignOfferSerializer(selection).data)


class CampaignView(_CampaignView):
    def get(self, request: Request, **route: int) -> Response:
        """A campaign and its progress."""
        return self.described(self.campaign())

    @extend_schema(request=CampaignChangeSerializer)
    def patch(self, request: Request, **route: int) -> Response:
        """Pause, resume or close a campaign."""
        campaign = self.campaign()
        lifecycle.set_campaign_state(campaign, self.validated(CampaignChangeSerializer)["state"])
        return self.described(campaign)


class InvitationView(_CampaignView):
    @extend_schema(request=None)
    def post(self, request: Request, **route: int) -> Response:
        """Replace the invitation link. Workers who have joined keep their own addresses."""
        campaign = self.campaign()
        lifecycle.replace_invitation(campaign)
        return self.described(campaign)


class AnswersView(mixins.ListModelMixin, _CampaignView):
    shows_answers = True
    serializer_class = CampaignAnswerSerializer
    filterset_class = _AnswerFilter

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):
            return Assignment.objects.none()
        answers = lifecycle.submitted_to(self.campaign())
        return answers.prefetch_related("task__item", "worker", "instructions", "clips")

    def get(self, request: Request, **route: int) -> Response:
        """What workers sent, the newest first."""
        return self.list(request)
