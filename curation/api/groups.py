"""A collection's groups: listing, building with a preview, and changing them by hand."""

from dataclasses import fields
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from curation.api.base import CollectionView, JobSerializer, accepted
from curation.api.options import OptionsSerializer, SelfCheckedSerializer
from curation.core.grouping import GroupingSettings
from curation.core.mining import MiningSettings
from curation.models import Caption, Group, Grouping, Member
from curation.services.groups import manual_groups
from curation.services.groups.building import queue_build
from curation.services.groups.grouping import current_groups
from curation.services.groups.mining import queue_mining
from curation.services.listing import GroupFilter, whole_groups
from curation.services.paging import SortedRows
from curation.services.review.evidence import scores_of

_HUGE = 10**9


class GroupMemberSerializer(serializers.ModelSerializer):
    video_id = serializers.CharField(source="video.video_id")
    role = serializers.CharField(help_text="target or reference.")

    class Meta:
        model = Member
        fields = ("video", "video_id", "position", "role", "similarity")


class GroupCaptionSerializer(serializers.ModelSerializer):
    state = serializers.CharField()
    scores = serializers.SerializerMethodField(help_text="Each scorer's value, by its name.")

    class Meta:
        model = Caption
        fields = (
            "id", "text", "source", "writer", "state", "reason", "dropped",
            "abstractness", "fit", "ter", "specificity", "scores", "from_frames",
        )  # fmt: skip

    def get_scores(self, caption: Caption) -> dict[str, float | None]:
        if "scores" not in self.context:  # read once for a whole page of groups
            shown: Any = self.root.instance
            groups = [shown] if isinstance(shown, Group) else shown
            self.context["scores"] = scores_of([c for one in groups for c in one.captions.all()])
        return self.context["scores"][caption.pk]


class GroupSerializer(serializers.ModelSerializer):
    state = serializers.CharField(help_text=", ".join(Group.State.values))
    members = GroupMemberSerializer(many=True)
    captions = GroupCaptionSerializer(many=True)

    class Meta:
        model = Group
        fields = (
            "id", "key", "grouping", "split", "size", "state", "version",
            "current", "frozen", "ready", "held",
            "similarity", "abstractness", "fit", "ter", "specificity", "doubt",
            "members", "captions",
        )  # fmt: skip


class NewGroupSerializer(serializers.Serializer):
    videos = serializers.ListField(
        child=serializers.CharField(max_length=255),
        max_length=manual_groups.MAX_MEMBERS,
        help_text="Their ids, in order.",
    )


class GroupVersionSerializer(serializers.Serializer):
    version = serializers.IntegerField(help_text="The group's, as you last read it.")


class GroupChangeSerializer(NewGroupSerializer, GroupVersionSerializer):
    pass


class GroupingSerializer(serializers.ModelSerializer):
    kind = serializers.CharField(help_text="built, mined, imported, cluster or manual.")
    feature_set = serializers.CharField(source="feature_set.name", allow_null=True)

    class Meta:
        model = Grouping
        fields = ("id", "name", "kind", "feature_set", "settings", "created_at")


class BuildSerializer(OptionsSerializer):
    declaration = GroupingSettings
    feature_set = serializers.CharField(required=False, allow_blank=True, max_length=200)
    splits = serializers.ListField(
        child=serializers.FloatField(min_value=0, max_value=_HUGE),
        required=False,
        min_length=3,
        max_length=3,
        help_text="Shares of train, val and test, for the videos that have no split.",
    )
    redraw_splits = serializers.BooleanField(
        required=False, help_text="Also move the videos whose split was drawn before."
    )
    preview = serializers.BooleanField(
        required=False, help_text="Build nothing: the job's result says what a build would give."
    )


class MiningSerializer(SelfCheckedSerializer):
    declaration = MiningSettings
    shares = serializers.ListField(
        child=serializers.FloatField(), required=False, help_text="Of train, val and test."
    )


class _GroupView(CollectionView):
    serializer_class = GroupSerializer

    def _find(self, pk: int) -> Group:
        return get_object_or_404(
            self.readable.groups(whole_groups()), collection=self.collection, pk=pk
        )


class GroupsView(_GroupView):
    """The groups in use, with their members and captions."""

    filterset_class = GroupFilter

    def get_queryset(self) -> QuerySet[Group]:
        return self.readable.groups(current_groups(self.collection)).order_by("pk")

    @extend_schema(responses=GroupSerializer(many=True))
    def get(self, request: Request, collection_id: int) -> Response:
        rows: Any = SortedRows(self.filter_queryset(self.get_queryset()), whole_groups())
        page = self.paginate_queryset(rows)
        return self.get_paginated_response(self.get_serializer(page, many=True).data)

    @extend_schema(request=NewGroupSerializer, responses={201: GroupSerializer})
    def post(self, request: Request, collection_id: int) -> Response:
        """Make a group by hand."""
        ids = self.validated(NewGroupSerializer)["videos"]
        group = manual_groups.create_group(self.collection, ids, self.user)
        return Response(GroupSerializer(self._find(group.pk)).data, status=status.HTTP_201_CREATED)


class GroupView(_GroupView):
    """One group."""

    def get(self, request: Request, collection_id: int, pk: int) -> Response:
        return Response(GroupSerializer(self._find(pk)).data)

    @extend_schema(request=GroupChangeSerializer)
    def put(self, request: Request, collection_id: int, pk: int) -> Response:
        """Replace its members, before it is assigned or captioned."""
        group, given = self._find(pk), self.validated(GroupChangeSerializer)
        manual_groups.set_members(group, given["videos"], self.user, version=given["version"])
        return self.get(request, collection_id, pk)

    @extend_schema(parameters=[GroupVersionSerializer])
    def delete(self, request: Request, collection_id: int, pk: int) -> Response:
        """Take it out of use, before it is assigned or captioned."""
        group, query = self._find(pk), GroupVersionSerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        manual_groups.discard_group(group, self.user, **query.validated_data)
        return Response(status=status.HTTP_204_NO_CONTENT)


class GroupingsView(ListModelMixin, CollectionView):
    """Each build or import of groups, the newest first."""

    serializer_class = GroupingSerializer

    def get_queryset(self) -> QuerySet[Grouping]:
        groupings = self.collection.groupings.filter(complete=True)
        return groupings.select_related("feature_set").order_by("-pk")

    def get(self, request: Request, collection_id: int) -> Response:
        return self.list(request)

    @extend_schema(request=BuildSerializer, responses={202: JobSerializer})
    def post(self, request: Request, collection_id: int) -> Response:
        """Build groups, or preview a build. Missing features are encoded first."""
        given = self.validated(BuildSerializer)
        names = given.keys() & {field.name for field in fields(GroupingSettings)}
        settings = GroupingSettings(**{name: given.pop(name) for name in names})
        return accepted(queue_build(self.collection, self.user, settings, **given))


class MineView(CollectionView):
    @extend_schema(request=MiningSerializer, responses={202: JobSerializer})
    def post(self, request: Request, collection_id: int) -> Response:
        """Mine contrastive groups from the videos' own captions."""
        settings = MiningSettings(**self.validated(MiningSerializer))
        return accepted(queue_mining(self.collection, self.user, settings))
