"""Long lists that a paginator can cut quickly, on any page."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django.db.models import F, OrderBy, Q, QuerySet

# A sort slows down with each row that it must pass over.
_MAX_PASSED_OVER = 25_000
# One row in so many is sorted, to find one that lies near a page.
_SAMPLE_STEP = 53


class SortedRows:
    """Sorts keys alone, from the nearer end, and then loads one page's rows from `whole`.

    The order of `chosen` must have no ties. A list that is sorted by one column, with unknown
    values last and ties by key, is first cut in two near a page that lies far from both ends.
    """

    def __init__(self, chosen: QuerySet, whole: QuerySet) -> None:
        self._keys, self._whole = chosen.values_list("pk", flat=True), whole

    @cached_property
    def _length(self) -> int:
        return self._keys.count()

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, page: slice) -> list[Any]:
        start, stop, _ = page.indices(len(self))
        is_deep = min(start, len(self) - stop) > _MAX_PASSED_OVER
        if is_deep and (before := _before_a_row_near(self._keys, start)):
            head, tail = self._keys.filter(before), self._keys.exclude(before)
            cut = head.count()
            keys = _part(head, cut, start, stop)
            keys += _part(tail, len(self) - cut, start - cut, stop - cut)
        else:
            keys = _part(self._keys, len(self), start, stop)
        rows = self._whole.in_bulk(keys)
        return [rows[key] for key in keys if key in rows]


def _part(keys: QuerySet, length: int, start: int, stop: int) -> list[int]:
    """Those of the places from `start` to `stop` that the list has, read from the nearer end."""
    start, stop = max(start, 0), min(stop, length)
    if start >= stop:
        return []
    if start <= length // 2:
        return list(keys[start:stop])
    return list(keys.reverse()[length - stop : length - start])[::-1]


def _before_a_row_near(keys: QuerySet, place: int) -> Q | None:
    """The rows that come before some row near this place. Any row gives the same pages."""
    order = keys.query.order_by[0]
    if not (isinstance(order, OrderBy) and isinstance(order.expression, F)):
        return None
    column, nearest = order.expression.name, place // _SAMPLE_STEP
    sample = keys.alias(rest=F("pk") % _SAMPLE_STEP).filter(rest=0).values_list(column, "pk")
    if not (row := sample[nearest : nearest + 1]):
        return None
    value, key = row[0]
    known = Q((f"{column}__isnull", False))
    if value is None:
        return known | Q(pk__lt=key)
    earlier = Q((f"{column}__{'gt' if order.descending else 'lt'}", value))
    return known & (earlier | Q((column, value), pk__lt=key))


class RankedRows:
    """The hits of a search, as (key, cosine). Each row that is loaded gains `similarity`."""

    def __init__(self, hits: Sequence[tuple[int, float]], whole: QuerySet) -> None:
        self._hits, self._whole = hits, whole

    def __len__(self) -> int:
        return len(self._hits)

    def __getitem__(self, page: slice) -> list[Any]:
        cosines = dict(self._hits[page])
        rows = self._whole.in_bulk(cosines)
        for key, row in rows.items():
            row.similarity = cosines[key]
        return [rows[key] for key in cosines if key in rows]
