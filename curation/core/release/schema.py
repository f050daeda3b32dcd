"""The type of each key across all lines of a release.

Left to itself, `datasets` takes the types from the first split, and then fails on a key that only
a later split has or fills.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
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


def fields_of(rows: Iterable[dict[str, Any]]) -> dict[str, Shape]:
    rows = list(rows)
    keys = dict.fromkeys(chain.from_iterable(rows))
    if len(keys) <= _MAX_FIELDS:
        return {key: _shape(key, list(map(dict.get, rows, repeat(key)))) for key in keys}
    # With keys that few rows have, a pass for each key would take too long.
    columns: defaultdict[str, list[Any]] = defaultdict(list)
    for row in rows:
        for key, value in row.items():
            columns[key].append(value)
    return {key: _shape(key, values) for key, values in columns.items()}


def _shape(name: str, values: Sequence[Any]) -> Shape:
    types = set(map(type, values))
    if NoneType in types:
        types.remove(NoneType)
        values = [value for value in values if value is not None]
    if not values:
        return Shape(_USUAL.get(name, "string"))
    if all(issubclass(found, list | tuple) for found in types):
        return Shape("list", item=_shape(name, list(chain.from_iterable(values))))
    if all(issubclass(found, dict) for found in types):
        fields = fields_of(values)
        return Shape("struct", fields=fields) if 0 < len(fields) <= _MAX_FIELDS else Shape("json")
    kinds = {
        next((kind for base, kind in _SCALARS if issubclass(found, base)), "json")
        for found in types
    }
    if kinds == {"int64"} and _USUAL.get(name) != "float64" and max(map(abs, values)) < 2**63:
        return Shape("int64")
    if kinds <= {"int64", "float64"}:
        return Shape("float64")
    return Shape(kinds.pop() if len(kinds) == 1 else "json")
