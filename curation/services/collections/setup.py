"""Making, finding and describing collections."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import IntegrityError
from django.db.models import QuerySet

from accounts.models import Role, User
from curation.core.card_fields import checked_changes
from curation.core.languages import parse_language
from curation.models import Collection, Membership
from curation.services.collections.language import set_language
from curation.services.rows import lock_collection
from groupcap_common.errors import UserError
from groupcap_common.wording import some_of
from jobs.fence import writing

_MAX_NAME_LENGTH = 100


def create_collection(name: str, owner: User, *, generated: bool = False) -> Collection:
    name = checked_name(name)
    try:
        with writing():
            collection = Collection.objects.create(name=name, generated=generated)
            Membership.objects.create(collection=collection, user=owner, role=Role.OWNER)
    except IntegrityError:
        raise UserError(f"There is already a collection called {name}.") from None
    return collection


def checked_name(name: str) -> str:
    name = name.strip()
    if not name or len(name) > _MAX_NAME_LENGTH or not name.isprintable():
        raise UserError(f"A collection's name is one line of 1 to {_MAX_NAME_LENGTH} characters.")
    return name


def find_collection(name: str) -> Collection:
    collection = Collection.objects.filter(name=checked_name(name)).first()
    if collection is None:
        names = list(Collection.objects.order_by("name").values_list("name", flat=True))
        known = f"There is: {some_of(names, 10)}." if names else "`groupcap import` makes one."
        raise UserError(f"There is no collection called {name}. {known}")
    return collection


def collection_of_scope(scope: str) -> Collection:
    kind, _, number = scope.partition(":")
    collection = Collection.objects.filter(pk=number).first() if kind == "collection" else None
    if collection is None:
        raise UserError("The job's collection no longer exists.")
    return collection


def describe_collection(
    collection: Collection, *, name: str | None = None, language: str | None = None, **card: Any
) -> None:
    """Change the facts that are given. `card` holds fields of `CardFields`, for later releases."""
    language = parse_language(language) if language else None
    given = {field: value for field, value in card.items() if value is not None}
    renamed = {} if name is None else {"name": checked_name(name)}
    try:
        with locked(collection):
            row = Collection.objects.filter(pk=collection.pk)
            row.update(**checked_changes(row.get().card, given), **renamed)
    except IntegrityError:
        raise UserError(f"There is already a collection called {name}.") from None
    collection.refresh_from_db()
    if language:
        set_language(collection, language)


def discard_if_empty(collection: Collection) -> None:
    """After a first import that failed, leave no trace of the collection."""
    with writing():
        if not collection.videos.exists() and not collection.releases.exists():
            collection.delete()


@contextmanager
def locked(collection: Collection) -> Iterator[None]:
    """A transaction during which no other import, build or campaign changes the collection."""
    with writing():
        lock_collection(collection)
        yield


def visible_collections(user: User) -> QuerySet[Collection]:
    collections = Collection.objects.order_by("name")
    return collections if user.is_superuser else collections.filter(memberships__user=user)


def role_in(collection: Collection, user: User) -> Role | None:
    if user.is_superuser:
        return Role.OWNER
    role = collection.memberships.filter(user=user).values_list("role", flat=True).first()
    return Role(role) if role else None
