"""Runs: start, watch, stop, resume, download, upload and compare."""

import django_filters
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from curation.api.base import JobSerializer, accepted
from jobs.models import Job
from modeling.api import serializers
from modeling.api._comparing import ORDER, SPLIT, RunsView
from modeling.models import Run
from modeling.services.runs import catalog, files, lifecycle, results
from modeling.services.runs.browsing import group_rows
from modeling.services.runs.frame_weights import frame_weights_of


class _RunFilter(django_filters.FilterSet):
    release = django_filters.NumberFilter("release_id", max_value=2**62, min_value=1)
    model = django_filters.CharFilter()
    state = django_filters.ChoiceFilter("job__state", choices=Job.State.choices)


def _started(run: Run) -> Response:
    return Response(serializers.RunDetailSerializer(run).data, status=status.HTTP_202_ACCEPTED)


class ModelsView(RunsView):
    serializer_class = serializers.RunModelSerializer
    pagination_class = None

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request, **route: int) -> Response:
        """The models that can be run, with their settings."""
        return Response(self.get_serializer(catalog.list_captioners(), many=True).data)


class RunsDetailView(RunsView):
    serializer_class = serializers.RunSerializer
    filter_backends = (DjangoFilterBackend,)
    filterset_class = _RunFilter

    @extend_schema(responses=serializer_class(many=True))
    def get(self, request: Request, **route: int) -> Response:
        """The collection's runs, newest first."""
        return self.paged(self.filter_queryset(self.get_queryset().defer("curves")))

    @extend_schema(
        request=serializers.RunStartSerializer, responses={202: serializers.RunDetailSerializer}
    )
    def post(self, request: Request, **route: int) -> Response:
        """Start a run. The answer is the run, which holds its job."""
        asked = self.validated(serializers.RunStartSerializer)
        release = lifecycle.choose_release(self.collection, asked.pop("release", None))
        return _started(lifecycle.start_run(release, user=self.user, **asked))


class UploadView(RunsView):
    serializer_class = serializers.RunUploadSerializer
    parser_classes = (MultiPartParser,)

    @extend_schema(responses={202: serializers.RunDetailSerializer})
    def post(self, request: Request, **route: int) -> Response:
        """Score predictions made elsewhere, as a run."""
        asked = self.validated(serializers.RunUploadSerializer)
        release = lifecycle.choose_release(self.collection, asked.pop("release", None))
        return _started(lifecycle.upload_predictions(release, user=self.user, **asked))


class RunView(RunsView):
    serializer_class = serializers.RunDetailSerializer

    def get(self, request: Request, **route: int) -> Response:
        """A run, with its settings, its curves so far and its scores."""
        return Response(self.get_serializer(self.run()).data)

    def delete(self, request: Request, **route: int) -> Response:
        """Delete a run that is not at work, with its files and the blind choices on it."""
        lifecycle.delete_run(self.run())
        return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(request=None, responses={202: serializers.RunDetailSerializer})
class CancelView(RunsView):
    def post(self, request: Request, **route: int) -> Response:
        """Stop a run. Its finished epochs are kept."""
        lifecycle.cancel_run(run := self.run())
        return _started(run)


@extend_schema(request=None, responses={202: serializers.RunDetailSerializer})
class ResumeView(RunsView):
    def post(self, request: Request, **route: int) -> Response:
        """Go on with a cancelled or failed run."""
        lifecycle.resume_run(run := self.run())
        return _started(run)


class EntailmentView(RunsView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, **route: int) -> Response:
        """Also score the run's captions by meaning, TER and specificity."""
        return accepted(lifecycle.score_entailment(self.run(), self.user))


class DownloadView(RunsView):
    @extend_schema(responses={(200, "application/zip"): bytes})
    def get(self, request: Request, **route: int) -> StreamingHttpResponse:
        """The run's folder, which `groupcap caption --model` takes once unpacked."""
        name, chunks = files.zipped(self.run())
        headers = {"Content-Disposition": content_disposition_header(True, name)}
        return StreamingHttpResponse(chunks, content_type="application/zip", headers=headers)


class PredictionsView(RunsView):
    serializer_class = serializers.RunGroupSerializer

    @extend_schema(parameters=[SPLIT, ORDER], responses=serializer_class(many=True))
    def get(self, request: Request, **route: int) -> Response:
        """The run's captions, with each group's references and scores."""
        result = results.find_result(self.run(), self.asked("split"))
        return self.paged(group_rows(self.readable, [result], self.asked("order")))


class FrameWeightsView(RunsView):
    pagination_class = None

    @extend_schema(parameters=[SPLIT], responses=dict)
    def get(self, request: Request, **route: int) -> Response:
        """How a contrastive run weighs the frames of a split's first groups."""
        result = results.find_result(self.run(), self.asked("split"))
        return Response({"split": result.split, "groups": frame_weights_of(result)})


class CocoView(RunsView):
    @extend_schema(parameters=[SPLIT], responses={(200, "application/json"): bytes})
    def get(self, request: Request, **route: int) -> Response:
        """All the run's captions of a split, as COCO result JSON."""
        return Response(results.coco_results(results.find_result(self.run(), self.asked("split"))))
