"""Ask for features and groups from a page or the API, and preview a build."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from accounts.models import User
from curation.core.grouping import GroupingSettings, assign_splits
from curation.models import Collection, FeatureSet, Grouping
from curation.services.features import find_feature_set
from curation.services.groups import current_groups, plan_groups
from curation.services.model_names import allowed_model
from curation.services.splits import draw_splits
from curation.services.videos import listed_videos
from jobs.errors import UserError
from jobs.models import Job
from jobs.progress import Progress, silent
from jobs.services import enqueue

__all__ = ["preview_groups", "queue_build", "queue_encoding"]

_BARS = 24
_SAMPLES = {"Tightest": 1.0, "Upper quartile": 0.75, "Median": 0.5, "Loosest": 0.0}


def queue_encoding(
    collection: Collection,
    user: User,
    *,
    encoder: str = "",
    frames: int | None = None,
    from_text: bool = False,
) -> Job:
    _need_videos(collection)
    wishes = {"encoder": allowed_model(encoder), "frames": frames, "from_text": from_text}
    return enqueue("encode", wishes, owner=user, scope=collection.scope)


def queue_build(
    collection: Collection,
    user: User,
    settings: GroupingSettings,
    *,
    feature_set: str = "",
    splits: Sequence[float] | None = None,
    preview: bool = False,
) -> Job:
    """`splits` are the shares of train, val and test, for the videos that were given none."""
    _need_videos(collection)
    if feature_set:
        find_feature_set(collection, feature_set)
    if splits is not None:
        train, val, test = splits
        assign_splits(["any"], (train, val, test))
    arguments = {
        "features": {"feature_set": feature_set},
        "settings": asdict(settings),
        "splits": splits and list(splits),
    }
    return enqueue("preview" if preview else "build", arguments, owner=user, scope=collection.scope)


def _need_videos(collection: Collection) -> None:
    if not listed_videos(collection).exists():
        raise UserError(f"{collection} has no videos yet. Import some first.")


def preview_groups(
    feature_set: FeatureSet,
    settings: GroupingSettings,
    shares: Sequence[float] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """What a build with these settings would give. No group and no split is saved."""
    collection, splits = feature_set.collection, None
    if shares:
        train, val, test = shares
        splits = {v.pk: v.split for v in draw_splits(collection, (train, val, test), settings.seed)}
    plan = plan_groups(feature_set, settings, progress, splits=splits)
    replaced = current_groups(collection).filter(grouping__kind=Grouping.Kind.BUILT, frozen=False)
    preview: dict[str, Any] = {
        **plan.summary(),
        "replaces": replaced.count(),
        "similarity": None,
        "samples": [],
    }
    if not plan.groups:
        return preview

    ranked = sorted(plan.groups, key=lambda group: group.similarity or 0)
    values = np.array([group.similarity for group in ranked], np.float64)
    span = (values[0], max(values[-1], values[0] + 0.01))
    counts, edges = np.histogram(values, _BARS, span)
    preview["similarity"] = {
        "least": float(values[0]),
        "median": float(np.median(values)),
        "most": float(values[-1]),
        "edges": edges.tolist(),
        "counts": counts.tolist(),
    }
    titles = {round(share * (len(ranked) - 1)): title for title, share in _SAMPLES.items()}
    preview["samples"] = [
        {
            "title": title,
            "split": ranked[rank].split,
            "similarity": ranked[rank].similarity,
            "videos": [member.video_id for member in ranked[rank].targets],
            "references": [member.video_id for member in ranked[rank].references],
        }
        for rank, title in titles.items()
    ]
    return preview
