"""Deleting, leaving a collection, and freeing storage. Each only says what it would do at first."""

from dataclasses import asdict
from typing import Any, cast

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.models import Role, User
from curation.api.base import CollectionView
from curation.services.collections import people
from curation.services.deletion import freeing
from curation.services.deletion.deleting import delete
from curation.services.deletion.selecting import select
from curation.services.forecasts import deletion_forecast


def _texts(help_text: str, **options: Any) -> serializers.ListField:
    text = serializers.CharField(trim_whitespace=False)
    return serializers.ListField(child=text, help_text=help_text, **options)


def _numbers(help_text: str) -> serializers.ListField:
    number = serializers.IntegerField()
    return serializers.ListField(child=number, help_text=help_text, required=False)


class ConfirmSerializer(serializers.Serializer):
    confirm = serializers.BooleanField(default=False, help_text="Without it, nothing changes.")


class DeletionSerializer(ConfirmSerializer):
    videos = _texts("Each one's `video_id`.", required=False)
    feature_sets = _texts("Their names.", required=False)
    groupings = _numbers("Their ids.")
    groups = _numbers("Their ids.")
    releases = _numbers("Their versions, and not their ids.")
    whole = serializers.BooleanField(default=False, help_text="The collection itself.")
    with_answers = serializers.BooleanField(
        default=False, help_text="With `whole`: also its campaigns and crowdworkers' answers."
    )


class FreedSerializer(serializers.Serializer):
    files = serializers.IntegerField()
    bytes = serializers.IntegerField()
    waiting = _texts("Why other files are still there.")


class EffectsSerializer(serializers.Serializer):
    done = serializers.BooleanField()
    notes = _texts("What stays or changes.")


class DeletionEffectsSerializer(EffectsSerializer):
    deletes = _texts("What goes.")
    obstacles = _texts("Why it cannot be done now.")
    freed = FreedSerializer(allow_null=True)


@extend_schema(tags=["deleting"])
class DeletionsView(CollectionView):
    serializer_class = DeletionSerializer

    @extend_schema(responses=DeletionEffectsSerializer)
    def post(self, request: Request, **route: Any) -> Response:
        """Say what depends on these things and, with `confirm`, delete them."""
        given = self.validated(DeletionSerializer)
        confirmed = given.pop("confirm")
        if confirmed:
            selection = select(self.collection, **given)
            done, freed = delete(selection, self.user, seconds=freeing.SECONDS_PER_REQUEST)
            impact = vars(done)
        else:
            impact, freed = deletion_forecast(self.readable, named=given, user=self.user.pk), None
        answer = impact | {"done": confirmed, "freed": freed}
        return Response(DeletionEffectsSerializer(answer).data)


@extend_schema(tags=["people"])
class LeaveView(CollectionView):
    serializer_class = ConfirmSerializer
    write_role = Role.VIEWER

    @extend_schema(responses=EffectsSerializer)
    def post(self, request: Request, **route: Any) -> Response:
        """Say what leaving means and, with `confirm`, leave. The last owner cannot."""
        confirmed = self.validated(ConfirmSerializer)["confirm"]
        notes = people.effects_of_leaving(self.collection, self.user)
        if confirmed:
            people.remove_member(self.collection, self.user)
        return Response({"done": confirmed, "notes": notes})


@extend_schema(tags=["deleting"], request=None, responses=FreedSerializer)
class GarbageView(APIView):
    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        if not cast(User, request.user).is_superuser:
            raise PermissionDenied("Only the server's operator may do that.")

    def get(self, request: Request) -> Response:
        """How much of the storage nothing uses. For the server's operator."""
        return Response(asdict(freeing.measure_garbage()))

    def post(self, request: Request) -> Response:
        """Free it."""
        return Response(asdict(freeing.collect_garbage(seconds=freeing.SECONDS_PER_REQUEST)))
