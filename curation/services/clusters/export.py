"""A named tree as plain values, for the command, the downloads and the API."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from curation.core.formats.spreadsheets import as_text
from curation.models import Cluster, ClusterTree
from groupcap_common.batches import chunks

_COLUMNS = (
    "video_id",
    "cluster_id",
    "cluster",
    "theme",
    "model_written",
    "similarity",
    "fits",
    "outlier",
)
_ROWS_PER_PART = 2000


def tree_values(tree: ClusterTree) -> dict[str, Any]:
    return _heading(tree) | {"clusters": list(_clusters(tree)), "outliers": list(_outliers(tree))}


def tree_json(tree: ClusterTree) -> Iterator[str]:
    """`tree_values` as text, with one cluster in memory at a time."""
    yield json.dumps(_heading(tree)).removesuffix("}")
    for key, items in (("clusters", _clusters(tree)), ("outliers", _outliers(tree))):
        yield f', "{key}": ['
        for number, some in enumerate(chunks(items, 1 if key == "clusters" else _ROWS_PER_PART)):
            yield (",\n" if number else "\n") + json.dumps(some)[1:-1]
        yield "]"
    yield "}\n"


def tree_csv(tree: ClusterTree) -> Iterator[str]:
    """One row per video, in parts. A cell that looks like a formula gets an apostrophe."""
    yield _csv([dict(zip(_COLUMNS, _COLUMNS, strict=True))])
    yield from map(_csv, chunks(_records(tree), _ROWS_PER_PART))


def _csv(records: Iterable[dict[str, object]]) -> str:
    text = io.StringIO()
    cells = ({name: as_text(value) for name, value in record.items()} for record in records)
    csv.DictWriter(text, _COLUMNS).writerows(cells)
    return text.getvalue()


def _heading(tree: ClusterTree) -> dict[str, Any]:
    return {
        "collection": tree.collection.name,
        "feature_set": tree.feature_set.name,
        "signature": tree.signature,
        "notes": tree.notes,
        "themes": [_facts(row) for row in tree.clusters.filter(kind=Cluster.Kind.THEME)],
    }


def _clusters(tree: ClusterTree) -> Iterator[dict[str, Any]]:
    for row in tree.clusters.filter(kind=Cluster.Kind.CLUSTER).select_related("theme"):
        members = row.members.values_list("video__video_id", "similarity", "fits")
        videos = [
            {"video_id": video_id, "similarity": cosine and round(cosine, 4), "fits": fits}
            for video_id, cosine, fits in members
        ]
        theme = str(row.theme) if row.theme else None
        yield _facts(row) | {"theme": theme, "theme_id": row.theme_id, "videos": videos}


def _outliers(tree: ClusterTree) -> Iterator[dict[str, Any]]:
    for row in tree.clusters.filter(kind=Cluster.Kind.OUTLIERS):
        for video_id in row.members.values_list("video__video_id", flat=True):
            yield {"video_id": video_id}


def _facts(cluster: Cluster) -> dict[str, Any]:
    return {
        "id": cluster.pk,
        "name": str(cluster),
        "model_written": cluster.model_written,
        "renamed": bool(cluster.given_name),
        "size": cluster.size,
        "checked": cluster.checked,
        "misfits": cluster.misfits,
        "weak_name": cluster.has_weak_name,
        "no_common_theme": cluster.no_common_theme,
    }


def _records(tree: ClusterTree) -> Iterator[dict[str, object]]:
    """An outlier has no cluster."""
    for cluster in _clusters(tree):
        shared = {
            "cluster_id": cluster["id"],
            "cluster": cluster["name"],
            "theme": cluster["theme"],
            "model_written": cluster["model_written"],
            "outlier": False,
        }
        yield from (video | shared for video in cluster["videos"])
    yield from (video | {"outlier": True} for video in _outliers(tree))
