"""The API's root, its OpenAPI schema, and a page to read and try it on."""

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework import serializers
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from frontend.content_policy import allow

_PARTS = ("collections", "account", "tokens", "lanes", "schema", "docs")


class ApiRootSerializer(serializers.Serializer):
    groupcap_version = serializers.CharField()
    links = serializers.DictField(child=serializers.URLField())


class _Root(APIView):
    @extend_schema(tags=["account"], operation_id="root", responses=ApiRootSerializer)
    def get(self, request: Request) -> Response:
        """Where to start."""
        links = {part: request.build_absolute_uri(f"{request.path}{part}/") for part in _PARTS}
        return Response({"groupcap_version": settings.GROUPCAP_VERSION, "links": links})


@login_required
@require_safe
def _docs(request: HttpRequest) -> HttpResponse:
    response = render(request, "frontend/api_docs.html")
    # Swagger's style sheet holds its icons.
    allow(response, "img-src", "data:")
    return response


_schema = SpectacularAPIView.as_view(permission_classes=[IsAuthenticated])

urlpatterns = [
    path("", _Root.as_view(), name="root"),
    path("schema/", _schema, name="schema"),
    path("docs/", _docs, name="docs"),
]
