"""Asking a model to write: captions of single videos, a selection's name, and groups' drafts."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Role
from curation.api.base import CollectionView, JobSerializer, accepted
from curation.api.options import SelfCheckedSerializer, confirmation_field
from modeling.core.naming.options import DescribeOptions, DraftOptions
from modeling.services.labelling import describing, drafting, selections


def _run_field(help_text: str) -> serializers.IntegerField:
    return serializers.IntegerField(
        required=False, allow_null=True, min_value=1, max_value=10**9, help_text=help_text
    )


def _video_ids(**options: Any) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(max_length=255), max_length=selections.MAX_VIDEOS, **options
    )


class DescribingSerializer(SelfCheckedSerializer):
    declaration = DescribeOptions
    run = _run_field("The id of a trained single-video run, in place of the model.")
    confirm_endpoint = confirmation_field()


class NamingSerializer(SelfCheckedSerializer):
    run = _run_field("The id of a trained run, whose captions are candidates.")
    confirm_endpoint = confirmation_field()


class DraftingSerializer(NamingSerializer):
    declaration = DraftOptions


class SelectionSerializer(serializers.Serializer):
    videos = _video_ids(help_text="The ids of those picked.")
    among = _video_ids(default=list, help_text="The results. By default, the nearest videos.")


_ANSWERS_WITH_A_JOB = extend_schema(responses={202: JobSerializer})


class DescribeView(CollectionView):
    """Write machine captions for the videos that have none of their own."""

    serializer_class = DescribingSerializer

    @_ANSWERS_WITH_A_JOB
    def post(self, request: Request, **route: int) -> Response:
        given = self.validated(DescribingSerializer)
        confirmed, options = given.pop("confirm_endpoint"), DescribeOptions(**given)
        return accepted(describing.queue_describing(self.collection, options, self.user, confirmed))


class NameView(CollectionView):
    """The job's result has a `phrase` that sets these videos apart from the other results."""

    serializer_class = SelectionSerializer
    write_role = Role.VIEWER

    @_ANSWERS_WITH_A_JOB
    def post(self, request: Request, **route: int) -> Response:
        self.readable.require_video_captions()
        given = self.validated(SelectionSerializer)
        return accepted(
            selections.queue_selection(self.collection, given["videos"], given["among"], self.user)
        )


class DraftView(CollectionView):
    """Draft and score a model-written caption for each group that nobody has worked on."""

    serializer_class = DraftingSerializer

    @_ANSWERS_WITH_A_JOB
    def post(self, request: Request, **route: int) -> Response:
        given = self.validated(DraftingSerializer)
        confirmed, options = given.pop("confirm_endpoint"), DraftOptions(**given)
        return accepted(drafting.queue_drafting(self.collection, options, self.user, confirmed))
