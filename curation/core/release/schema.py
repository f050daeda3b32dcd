"""The type of each key across all lines of a release.

Left to itself, `datasets` takes the types from the first split, and then fails on a key that only
a later split has or fills.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from types import NoneType
from typing import Any

_MAX_FIELDS = 100
_SCALARS = ((bool, "bool"), (int, "int64"), (float, "float64"), (str, "string"))
# What a key is when all its values are null, or when whole numbers stand for real ones.
_USUAL = {
    **dict.fromkeys(("abstractness", "groupcap_abstractness", "specificity"), "float64"),
    **dict.fromkeys(("fit", "groupcap_fit", "similarity", "start", "end"), "float64"),
    "clip_duration": "float64",
    **dict.fromkeys(("ter_score", "groupcap_ter_score", "ter_premises"), "int64"),
}


@dataclass
class Shape:
    """A scalar type, `list` with its item, `struct` with its fields, or `json` for a mixture."""

    kind: str
    item: "Shape | None" = None
    fields: dict[str, "Shape"] = field(default_factory=dict)


class Schema:
    """What rows have held under each key. They are added some at a time, and are not kept."""

    def __init__(self) -> None:
        self._columns: defaultdict[str, _Column] = defaultdict(_Column)

    def add(self, rows: Sequence[dict[str, Any]]) -> None:
        keys = dict.fromkeys(chain.from_iterable(rows))
        if len(keys) <= _MAX_FIELDS:
            for key in keys:
                self._columns[key].add(list(map(dict.get, rows, repeat(key))))
            return
        # With keys that few rows have, a pass for each key would take too long.
        for row in rows:
            for key, value in row.items():
                self._columns[key].add([value])

    def merge(self, other: "Schema") -> None:
        for key, column in other._columns.items():
            self._columns[key].merge(column)

    def filled_keys(self) -> set[str]:
        return {key for key, column in self._columns.items() if column.types}

    def of_items(self, key: str) -> "Schema":
        """Of the objects in the lists under this key."""
        items = self._columns[key].items if key in self._columns else None
        return items.fields if items else Schema()

    def fields(self) -> dict[str, Shape]:
        return {key: column.shape(key) for key, column in self._columns.items()}


class _Column:
    def __init__(self) -> None:
        self.types: set[type] = set()
        self._fits_int64 = True
        self.fields = Schema()
        self.items: _Column | None = None

    def add(self, values: list[Any]) -> None:
        types = set(map(type, values)) - {NoneType}
        self.types |= types

        def of(base: Any) -> list[Any]:
            found = any(issubclass(one, base) for one in types)
            return [value for value in values if isinstance(value, base)] if found else []

        if lists := of(list | tuple):
            self.items = self.items or _Column()
            self.items.add(list(chain.from_iterable(lists)))
        if structs := of(dict):
            self.fields.add(structs)
        self._fits_int64 &= max(map(abs, of(int)), default=0) < 2**63

    def merge(self, other: "_Column") -> None:
        self.types |= other.types
        self._fits_int64 &= other._fits_int64
        self.fields.merge(other.fields)
        if other.items:
            self.items = self.items or _Column()
            self.items.merge(other.items)

    def shape(self, name: str) -> Shape:
        if not self.types:
            return Shape(_USUAL.get(name, "string"))
        if self.items and all(issubclass(found, list | tuple) for found in self.types):
            return Shape("list", item=self.items.shape(name))
        if all(issubclass(found, dict) for found in self.types):
            fields = self.fields.fields()
            return (
                Shape("struct", fields=fields) if 0 < len(fields) <= _MAX_FIELDS else Shape("json")
            )
        kinds = {
            next((kind for base, kind in _SCALARS if issubclass(found, base)), "json")
            for found in self.types
        }
        if kinds == {"int64"} and _USUAL.get(name) != "float64" and self._fits_int64:
            return Shape("int64")
        if kinds <= {"int64", "float64"}:
            return Shape("float64")
        return Shape(kinds.pop() if len(kinds) == 1 else "json")
