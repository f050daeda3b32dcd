"""What the routes under a collection share: the role check, and the job that they answer with."""

from typing import Any, cast

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from rest_framework import serializers, status
from rest_framework.exceptions import PermissionDenied
from rest_framework.generics import GenericAPIView
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role, User
from curation.models import Collection
from curation.services.collections.setup import role_in, visible_collections
from curation.services.deferred import waiting
from curation.services.releases.withholding import Readable
from jobs.models import Job


class CollectionView(GenericAPIView):
    # For routes with a `collection_id`. Subclasses' docstrings go into the schema.
    read_role = Role.VIEWER
    write_role = Role.OWNER
    # Only the schema generator, which makes no request, sees this one.
    collection = Collection(pk=0)
    role: Role
    readable = Readable(collection, Role.OWNER)
    # Whether it may show test captions, and cannot leave them out.
    shows_answers = False

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        with waiting():
            return super().dispatch(request, *args, **kwargs)

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        self.collection = get_object_or_404(
            visible_collections(self.user), pk=self.kwargs["collection_id"]
        )
        role = role_in(self.collection, self.user)
        needed = self.read_role if request.method in SAFE_METHODS else self.write_role
        if role is None or not role.includes(needed):
            raise PermissionDenied(f"That needs the role of {needed} in this collection.")
        self.role, self.readable = role, Readable(self.collection, role)
        if self.shows_answers:
            self.readable.require_answers()

    def validated(self, serializer: type[serializers.Serializer]) -> dict[str, Any]:
        body = serializer(data=self.request.data, context=self.get_serializer_context())
        body.is_valid(raise_exception=True)
        return body.validated_data


class JobSerializer(serializers.ModelSerializer):
    owner = serializers.CharField(source="owner.username", allow_null=True, read_only=True)

    class Meta:
        model = Job
        fields = (
            "id", "kind", "title", "lane", "owner", "state", "attempt", "cancel_requested",
            "stage", "done", "total", "seconds_left", "error", "result",
            "created_at", "started_at", "finished_at",
        )  # fmt: skip


def accepted(job: Job) -> Response:
    """The answer to a request whose work goes on in a job."""
    return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)
