"""Named clusters: make a tree, read it, rename a cluster, and turn one into groups."""

import django_filters
from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role
from curation.api.base import CollectionView, JobSerializer, accepted
from curation.models import Cluster, ClusterMember, ClusterTree
from curation.services.clusters import trees
from curation.services.clusters.contact_sheets import clusters_of
from curation.services.clusters.export import tree_csv, tree_json
from modeling.api.machine_captions import NamingSerializer
from modeling.core.naming.options import LabelOptions
from modeling.services.labelling import cluster_names


class LabellingSerializer(NamingSerializer):
    declaration = LabelOptions


class ClusterTreeSerializer(serializers.ModelSerializer):
    feature_set = serializers.CharField(source="feature_set.name")

    class Meta:
        model = ClusterTree
        fields = ("id", "feature_set", "count", "seed", "signature", "notes", "named_at")


class ClusterSerializer(serializers.ModelSerializer):
    kind = serializers.CharField(help_text="theme, cluster or outliers.")
    name = serializers.CharField(source="title", allow_blank=True)
    no_common_theme = serializers.BooleanField(
        help_text="The model's name fits under half of the members checked, so it is not used."
    )
    model_written = serializers.BooleanField()

    class Meta:
        model = Cluster
        fields = (
            "id", "tree", "kind", "theme", "name", "model_written", "machine_name", "origin",
            "size", "checked", "misfits", "neighbour_share", "no_common_theme",
        )  # fmt: skip


class ClusterNameSerializer(serializers.Serializer):
    name = serializers.CharField(allow_blank=True, help_text="Blank brings the model's back.")


class ClusterMemberSerializer(serializers.ModelSerializer):
    video_id = serializers.CharField(source="video.video_id")

    class Meta:
        model = ClusterMember
        fields = ("video", "video_id", "similarity", "fits")


class ClusterGroupsSerializer(serializers.Serializer):
    size = serializers.IntegerField(default=6, help_text="Videos in a group.")


class _MemberFilter(django_filters.FilterSet):
    fits = django_filters.BooleanFilter()


@extend_schema(tags=["clusters"])
class _TreeView(CollectionView):
    serializer_class = ClusterTreeSerializer

    def get_queryset(self) -> QuerySet[ClusterTree]:
        self.readable.require_video_captions()
        return trees.named_trees(self.collection)


class TreesView(_TreeView):
    @extend_schema(responses=ClusterTreeSerializer(many=True))
    def get(self, request: Request, **route: int) -> Response:
        """The tree in force first."""
        page = self.paginate_queryset(self.get_queryset())
        return self.get_paginated_response(self.get_serializer(page, many=True).data)

    @extend_schema(request=LabellingSerializer, responses={202: JobSerializer})
    def post(self, request: Request, **route: int) -> Response:
        """Encode, cluster, caption and name, as far as needed. The job's result has the `tree`."""
        given = self.validated(LabellingSerializer)
        confirmed, options = given.pop("confirm_endpoint"), LabelOptions(**given)
        return accepted(
            cluster_names.queue_labelling(self.collection, options, self.user, confirmed)
        )


class TreeView(_TreeView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int, **route: int) -> StreamingHttpResponse:
        """Its `themes`, `clusters` and `outliers`, as in the command's clusters.json."""
        parts = tree_json(get_object_or_404(self.get_queryset(), pk=pk))
        return StreamingHttpResponse(parts, content_type="application/json")


class TreeCsvView(_TreeView):
    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Request, pk: int, **route: int) -> StreamingHttpResponse:
        """One row per video."""
        parts = tree_csv(get_object_or_404(self.get_queryset(), pk=pk))
        return StreamingHttpResponse(parts, content_type="text/csv; charset=utf-8")


@extend_schema(tags=["clusters"])
class _ClusterView(CollectionView):
    serializer_class: type[serializers.Serializer] = ClusterSerializer
    write_role = Role.REVIEWER

    def get_object(self) -> Cluster:
        self.readable.require_video_captions()
        return get_object_or_404(clusters_of(self.collection), pk=self.kwargs["pk"])


class ClusterView(_ClusterView):
    def get(self, request: Request, **route: int) -> Response:
        """A cluster, a theme or a tree's outliers."""
        return Response(ClusterSerializer(self.get_object()).data)

    @extend_schema(request=ClusterNameSerializer)
    def patch(self, request: Request, **route: int) -> Response:
        """Rename it. A job then tests the new name on its members."""
        cluster = self.get_object()
        name = self.validated(ClusterNameSerializer)["name"]
        cluster_names.rename_and_check(cluster, name, self.user)
        return Response(ClusterSerializer(cluster).data)


class MembersView(_ClusterView):
    serializer_class = ClusterMemberSerializer
    filterset_class = _MemberFilter
    queryset = ClusterMember.objects.select_related("video")

    @extend_schema(responses=ClusterMemberSerializer(many=True))
    def get(self, request: Request, **route: int) -> Response:
        """The nearest to the centre first. `fits` is null where the name was not tested."""
        members = self.filter_queryset(self.get_queryset().filter(cluster=self.get_object()))
        page = self.paginate_queryset(members)
        return self.get_paginated_response(self.get_serializer(page, many=True).data)


class CheckView(_ClusterView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, **route: int) -> Response:
        """Test the name on every member that has captions."""
        return accepted(cluster_names.queue_check(self.get_object(), self.user))


class GroupsView(_ClusterView):
    write_role = Role.OWNER

    @extend_schema(request=ClusterGroupsSerializer, responses={202: JobSerializer})
    def post(self, request: Request, **route: int) -> Response:
        """Groups that share no video, without the misfits of a name that fits at least half."""
        cluster, size = self.get_object(), self.validated(ClusterGroupsSerializer)["size"]
        return accepted(trees.queue_groups(cluster, size, self.user))
