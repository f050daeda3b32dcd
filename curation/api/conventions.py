"""How every API route pages its lists and reports a refusal."""

from typing import Any

from rest_framework import status
from rest_framework.pagination import PageNumberPagination
from rest_framework.response import Response

from groupcap_common.errors import Conflict, UserError


class Paging(PageNumberPagination):
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 500


def exception_handler(error: Exception, context: dict[str, Any]) -> Response | None:
    # Those modules read the settings, which name this one.
    from rest_framework.views import exception_handler as default_handler

    from curation.services.deferred import Pending

    if isinstance(error, Pending):
        # Not 202, which a program that knows nothing of this would take for the answer.
        return Response({"detail": str(error)}, status=503, headers={"Retry-After": "2"})
    if isinstance(error, UserError):
        code = status.HTTP_409_CONFLICT if isinstance(error, Conflict) else 400
        return Response({"detail": str(error)}, status=code)
    return default_handler(error, context)
