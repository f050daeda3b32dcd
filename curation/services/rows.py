"""Reading and writing many rows without a model instance or a long transaction."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any

from django.db import connection, models
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from curation.models import Collection, Group
from groupcap_common.batches import chunks

# The most that every supported SQLite allows.
_VALUES_PER_STATEMENT = 999


def among(values: Iterable[int | str]) -> RawSQL:
    """A list for `__in`, which Django takes longer to prepare than the database to look up."""
    given = list(values)
    return RawSQL(", ".join(["%s"] * len(given)) or "NULL", given)


def batches(rows: QuerySet[Any], column: str, values: Iterable[Any]) -> Iterator[QuerySet[Any]]:
    """The rows that have one of these values, in parts that the database accepts."""
    return (rows.filter(**{f"{column}__in": among(some)}) for some in chunks(sorted(values)))


def values_in(rows: QuerySet[Any], column: str, values: Iterable[Any], wanted: str) -> set[Any]:
    """The distinct values of the column `wanted`, other than null, in the rows of `batches`."""
    parts = batches(rows.order_by(), column, values)
    return {value for part in parts for value in part.values_list(wanted, flat=True)} - {None}


def count_in(rows: QuerySet[Any], column: str, values: Iterable[Any]) -> int:
    return sum(part.count() for part in batches(rows, column, values))


def more_than(limit: int, rows: QuerySet[Any]) -> bool:
    """Whether there are more rows than this. Unlike a count, it reads no further."""
    return rows.order_by()[limit:].exists()


def content_hash(*parts: Any) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def lock_collection(collection: Collection) -> None:
    """Within a transaction, make other imports and builds of the collection wait."""
    list(Collection.objects.select_for_update(no_key=True).filter(pk=collection.pk).values("pk"))


def lock_groups(group_ids: Iterable[int]) -> dict[int, Group]:
    """Lock these groups, in order so as not to deadlock. That guards members and captions too."""
    groups = Group.objects.select_for_update(no_key=True).filter(pk__in=set(group_ids))
    return {group.pk: group for group in groups.order_by("pk")}


def refresh_statistics(*tables: type[models.Model]) -> None:
    """Tell PostgreSQL's planner of many new rows, which it would learn of a minute later."""
    if connection.vendor == "postgresql":
        names = ", ".join(connection.ops.quote_name(table._meta.db_table) for table in tables)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {names}")


def insert_rows(
    model: type[models.Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    """Insert rows of plain values, several times quicker than `bulk_create`. It returns no ids."""
    quote = connection.ops.quote_name
    into = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))}) VALUES "
    slots = f"({', '.join(['%s'] * len(columns))})"
    # Many rows a statement: after each statement, SQLite flushes its full-text index.
    size = _VALUES_PER_STATEMENT // len(columns)
    with connection.cursor() as cursor:
        for count, alike in groupby(chunks(rows, size), len):
            values = [list(chain.from_iterable(some)) for some in alike]
            cursor.executemany(into + ", ".join([slots] * count), values)


def save_fields(instances: Sequence[models.Model], names: Sequence[str]) -> None:
    """Save these fields of many rows. `bulk_update` is slow to build its huge CASE expression."""
    if not instances:
        return
    meta, quote = instances[0]._meta, connection.ops.quote_name
    by_name = {field.name: field for field in meta.concrete_fields}
    fields = [by_name[name] for name in names]
    assignments = ", ".join(f"{quote(str(field.column))} = %s" for field in fields)
    with connection.cursor() as cursor:
        database = cursor.db
        cursor.executemany(
            f"UPDATE {quote(meta.db_table)} SET {assignments} WHERE id = %s",
            [
                [*(f.get_db_prep_save(getattr(row, f.attname), database) for f in fields), row.pk]
                for row in instances
            ],
        )
