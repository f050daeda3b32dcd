"""Who may open a collection's pages, and how a refused action is shown."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from accounts.models import Role, User
from curation.models import Collection
from curation.services.collections.job_list import jobs_of
from curation.services.collections.setup import role_in, visible_collections
from curation.services.deferred import Pending
from curation.services.releases.withholding import Readable
from frontend.job_watch import JobWatch
from groupcap_common.errors import UserError

_View = Callable[..., HttpResponseBase]


class CollectionRequest(HttpRequest):
    """What a collection's views get. Templates read the same attributes from `request`."""

    user: User
    collection: Collection
    role: Role
    is_owner: bool
    may_review: bool
    readable: Readable
    job_watch: JobWatch


def user_of(request: HttpRequest) -> User:
    """The user of a view that requires signing in."""
    return cast(User, request.user)


def back(request: HttpRequest, otherwise: str) -> HttpResponseBase:
    """To the page that the form was on."""
    referrer = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(referrer, {request.get_host()})
    return redirect(referrer if is_ours else otherwise)


def collection_page(read: Role = Role.VIEWER, write: Role = Role.OWNER) -> Callable[[_View], _View]:
    """Guard `view(request, ...)`, whose route has a `collection_id`.

    To one who is not a member, the collection does not exist. A UserError from a POST becomes a
    message on the page that sent it. A page that a job is still computing reloads until it is done.
    """

    def guard(view: _View) -> _View:
        @login_required
        @wraps(view)
        def guarded(plain: HttpRequest, collection_id: int, **route: Any) -> HttpResponseBase:
            request = cast(CollectionRequest, plain)
            request.job_watch = JobWatch(jobs_of(Collection(pk=collection_id)))
            collection = get_object_or_404(visible_collections(request.user), pk=collection_id)
            role = role_in(collection, request.user)
            reading = request.method in ("GET", "HEAD")
            needed = read if reading else write
            if role is None or not role.includes(needed):
                raise PermissionDenied(f"That needs the role of {needed} in {collection}.")
            request.collection, request.role = collection, role
            request.readable = Readable(collection, role)
            request.is_owner, request.may_review = role == Role.OWNER, role.includes(Role.REVIEWER)
            try:
                return view(request, **route)
            except Pending as pending:
                page = render(
                    request, "frontend/jobs/pending.html", {"job": pending.job}, status=202
                )
                page["Refresh"] = "2"
                return page
            except UserError as error:
                messages.error(request, str(error))
                home = reverse("collection", args=[collection.pk])
                return redirect(home) if reading else back(request, home)

        return guarded

    return guard
