"""A costly subquery of keys that a list needs several times: to count, to sort and to cut."""

import numpy as np
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import BinaryField, Func, Q, QuerySet, Value
from django.db.models.expressions import RawSQL
from django.db.models.lookups import Exact


def key_in(keys: QuerySet | RawSQL, column: str = "pk") -> Q:
    """`Q(column__in=keys)`, except that on SQLite the keys are read now, and only now.

    SQLite would run the subquery, and build a tree of its keys, in every statement. It gets them
    as a byte for each possible key instead, in which a look-up costs next to nothing.
    """
    if connection.vendor != "sqlite":
        return Q((f"{column}__in", keys))
    found = _read(keys)
    flags = np.zeros(found.max(initial=1), np.uint8)
    flags[found - 1] = 1
    flag = Func(Value(flags.tobytes()), column, 1, function="substr", output_field=BinaryField())
    return Q(Exact(flag, b"\1"))


def _read(keys: QuerySet | RawSQL) -> np.ndarray:
    """As one text, which is several times quicker than a row for each key."""
    try:
        sql, values = (
            (keys.sql, keys.params)
            if isinstance(keys, RawSQL)
            else keys.order_by().query.sql_with_params()
        )
    except EmptyResultSet:
        return np.array([], np.int64)
    with connection.cursor() as cursor:
        cursor.execute(f"WITH found(id) AS ({sql}) SELECT group_concat(id) FROM found", values)
        return np.fromstring(cursor.fetchone()[0] or "", np.int64, sep=",")
