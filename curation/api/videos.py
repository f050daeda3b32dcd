"""A collection's videos, and the searches over them."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role
from curation.api.base import CollectionView, JobSerializer, accepted
from curation.media_addresses import clip_addresses
from curation.models import Video, VideoCaption
from curation.services.listing import VideoFilter
from curation.services.paging import RankedRows, SortedRows
from curation.services.videos import search
from curation.services.videos.records import listed_videos
from groupcap_common.errors import Conflict


class VideoCaptionSerializer(serializers.ModelSerializer):
    class Meta:
        model = VideoCaption
        fields = ("text", "source")


class VideoSerializer(serializers.ModelSerializer):
    captions = VideoCaptionSerializer(many=True)
    duration = serializers.FloatField(source="clip.duration", allow_null=True)
    blank = serializers.BooleanField(source="clip.blank", allow_null=True)
    media = serializers.SerializerMethodField(help_text="Signed addresses: video and poster.")
    similarity = serializers.FloatField(allow_null=True, help_text="The cosine, in a search.")

    class Meta:
        model = Video
        fields = (
            "id", "video_id", "split", "source_video_id", "start", "end", "duration",
            "media", "media_error", "blank", "copy_of", "captions", "similarity",
        )  # fmt: skip

    def get_media(self, video: Video) -> dict[str, str] | None:
        return clip_addresses(video.clip) if video.clip else None


class VideoRankingSerializer(serializers.Serializer):
    meaning = serializers.CharField(
        required=False,
        max_length=search.MAX_SENTENCE_LENGTH,
        help_text="Rank by a sentence whose search job has succeeded.",
    )
    similar_to = serializers.CharField(
        required=False, max_length=255, help_text="Rank by likeness to the video with this id."
    )
    feature_set = serializers.CharField(required=False, max_length=200)


class VideoSearchSerializer(serializers.Serializer):
    meaning = serializers.CharField(max_length=search.MAX_SENTENCE_LENGTH)
    feature_set = serializers.CharField(default="", allow_blank=True, max_length=200)


def _whole_videos() -> QuerySet[Video]:
    return Video.objects.select_related("clip").prefetch_related("captions")


class VideosView(CollectionView):
    """Videos by id, or the nearest 240 to a sentence or to a clip. Filters apply to either.

    A search's answer also has `unsearched`, the number of videos left out for want of features.
    """

    serializer_class = VideoSerializer
    filterset_class = VideoFilter

    def get_queryset(self) -> QuerySet[Video]:
        return self.readable.videos(listed_videos(self.collection)).order_by("video_id")

    @extend_schema(parameters=[VideoRankingSerializer], responses=VideoSerializer(many=True))
    def get(self, request: Request, collection_id: int) -> Response:
        among = self.filter_queryset(self.get_queryset())
        query = VideoRankingSerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        rows: Any = SortedRows(among, _whole_videos())
        about = {}
        if query.validated_data.keys() & {"meaning", "similar_to"}:
            ranking = search.rank_videos(
                self.readable, request.query_params, **query.validated_data
            )
            if ranking.hits is None:
                raise Conflict("Post that sentence to videos/search/, and wait for its job.")
            rows = RankedRows(ranking.hits, _whole_videos())
            about["unsearched"] = search.unsearched(ranking.feature_set, among).videos
        page = self.paginate_queryset(rows)
        response = self.get_paginated_response(self.get_serializer(page, many=True).data)
        response.data |= about
        return response


class VideoView(CollectionView):
    """One video. Its groups are at `groups/?video=`."""

    serializer_class = VideoSerializer

    def get(self, request: Request, collection_id: int, pk: int) -> Response:
        video = get_object_or_404(self.readable.videos(listed_videos(self.collection)), pk=pk)
        return Response(self.get_serializer(video).data)


class SearchView(CollectionView):
    """Encode a sentence. Once the job has succeeded, `videos/?meaning=` ranks by it."""

    serializer_class = VideoSearchSerializer
    write_role = Role.VIEWER

    @extend_schema(responses={202: JobSerializer})
    def post(self, request: Request, collection_id: int) -> Response:
        given = self.validated(VideoSearchSerializer)
        features = search.features_for_meaning(self.collection, given["feature_set"])
        return accepted(search.queue_search(features, given["meaning"], self.user))
