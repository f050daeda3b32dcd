"""Collections, and their feature sets."""

from typing import Any, cast

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.generics import ListCreateAPIView
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role, User
from curation.api.base import CollectionView, JobSerializer, accepted
from curation.core.card_fields import CARD_FIELDS, CardFields
from curation.core.languages import parse_language
from curation.models import Collection, FeatureSet
from curation.services.collections import overview, setup
from curation.services.collections.language import language_notes
from curation.services.groups.building import queue_encoding
from groupcap_common.errors import UserError
from groupcap_common.options import options_of
from jobs.fence import writing

_COUNTS = serializers.DictField(child=serializers.IntegerField())


class CollectionSerializer(serializers.ModelSerializer):
    name = serializers.CharField(max_length=100)
    funnel = serializers.SerializerMethodField(
        help_text="Videos, groups, captioned, unjudged, passed, accepted and released."
    )

    class Meta:
        model = Collection
        fields = (
            "id", "name", "language", *CARD_FIELDS,
            "generated", "withhold_test", "imported_keys", "created_at", "funnel",
        )  # fmt: skip
        read_only_fields = ("generated", "withhold_test", "imported_keys")
        extra_kwargs = {
            one.name: {"help_text": f"{one.label}. {one.help}"} for one in options_of(CardFields)
        }

    def validate_language(self, text: str) -> str:
        try:
            return parse_language(text)
        except UserError as error:
            raise serializers.ValidationError(str(error)) from None

    @extend_schema_field(_COUNTS)
    def get_funnel(self, collection: Collection) -> dict[str, int]:
        return (self.context.get("funnels") or overview.funnels([collection]))[collection.pk]


class CollectionOverviewSerializer(CollectionSerializer):
    role = serializers.SerializerMethodField()
    video_counts = serializers.SerializerMethodField()
    group_counts = serializers.SerializerMethodField()
    last_import = serializers.SerializerMethodField()
    language_notes = serializers.SerializerMethodField(
        help_text="Why the captions' language leaves scores unknown, if it does."
    )

    class Meta(CollectionSerializer.Meta):
        fields: Any = (
            *CollectionSerializer.Meta.fields,
            "role", "video_counts", "group_counts", "last_import", "language_notes",
        )  # fmt: skip

    def get_role(self, collection: Collection) -> str:
        role: Role = self.context["view"].role
        return role.value

    def get_language_notes(self, collection: Collection) -> list[str]:
        return language_notes(collection)

    def to_representation(self, instance: Collection) -> dict[str, Any]:
        self._counts = overview.counts_of(instance)
        return super().to_representation(instance)

    @extend_schema_field(_COUNTS)
    def get_funnel(self, collection: Collection) -> dict[str, int]:
        return self._counts.funnel

    def get_video_counts(self, collection: Collection) -> dict[str, int]:
        return self._counts.videos

    def get_group_counts(self, collection: Collection) -> dict[str, int]:
        return self._counts.groups

    @extend_schema_field(JobSerializer(allow_null=True))
    def get_last_import(self, collection: Collection) -> dict[str, Any] | None:
        job = overview.last_import(collection)
        return JobSerializer(job).data if job else None


class FeatureSetSerializer(serializers.ModelSerializer):
    kind = serializers.CharField(help_text="video, text or imported.")
    videos = serializers.IntegerField()

    class Meta:
        model = FeatureSet
        fields = (
            "id", "name", "kind", "frames", "width", "has_text_tower",
            "signature", "videos", "created_at",
        )  # fmt: skip


class EncodingSerializer(serializers.Serializer):
    encoder = serializers.CharField(required=False, allow_blank=True, max_length=500)
    frames = serializers.IntegerField(required=False, min_value=1, max_value=256)
    from_text = serializers.BooleanField(required=False)


class CollectionsView(ListCreateAPIView):
    """The collections that you are a member of. You own those that you create."""

    serializer_class = CollectionSerializer
    queryset = Collection.objects.none()
    filterset_fields = ("name",)
    _funnels: dict[int, dict[str, int]] | None = None

    def get_queryset(self) -> QuerySet[Collection]:
        return setup.visible_collections(cast(User, self.request.user))

    def paginate_queryset(self, queryset: Any) -> Any:
        page = super().paginate_queryset(queryset)
        self._funnels = overview.funnels(page or [])
        return page

    def get_serializer_context(self) -> dict[str, Any]:
        return {**super().get_serializer_context(), "funnels": self._funnels}

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        facts = serializer.validated_data
        with writing():
            made = setup.create_collection(facts["name"], cast(User, self.request.user))
            setup.describe_collection(made, **facts)
        serializer.instance = made


class CollectionDetailView(CollectionView):
    """One collection: its facts, its counts and its last import."""

    serializer_class = CollectionOverviewSerializer

    def get(self, request: Request, collection_id: int) -> Response:
        return Response(self.get_serializer(self.collection).data)

    def patch(self, request: Request, collection_id: int) -> Response:
        """Rename it, or change its language or the facts for its data card."""
        body = self.get_serializer(data=request.data, partial=True)
        body.is_valid(raise_exception=True)
        setup.describe_collection(self.collection, **body.validated_data)
        return self.get(request, collection_id)


class FeatureSetsView(ListModelMixin, CollectionView):
    """The collection's feature sets, the newest first."""

    serializer_class = FeatureSetSerializer

    def get_queryset(self) -> QuerySet[FeatureSet]:
        return overview.feature_sets(self.collection)

    def get(self, request: Request, collection_id: int) -> Response:
        return self.list(request)

    @extend_schema(request=EncodingSerializer, responses={202: JobSerializer})
    def post(self, request: Request, collection_id: int) -> Response:
        """Encode the videos that lack features, from their frames or their captions."""
        options = self.validated(EncodingSerializer)
        return accepted(queue_encoding(self.collection, self.user, **options))
