"""The preview of a build, and the tidying of uploads and of what killed processes left."""

from typing import Any

from curation.core.grouping import GroupingSettings
from curation.services import uploads
from curation.services.building import preview_groups
from curation.services.collections import collection_of_scope
from curation.services.encoding import ensure_features
from curation.storage import sweep_drafts, sweep_scratch
from jobs.models import Lane
from jobs.registry import chore, job_kind
from jobs.runner import JobContext

__all__: list[str] = []

chore(seconds=3600)(uploads.discard_old_uploads)
chore(seconds=3600)(sweep_drafts)
chore(seconds=600)(sweep_scratch)


@job_kind("preview", "Preview groups", Lane.GPU)
def _preview(
    context: JobContext,
    features: dict[str, Any],
    settings: dict[str, Any],
    splits: list[float] | None,
) -> dict[str, Any]:
    collection = collection_of_scope(context.job.scope)
    encoded = ensure_features(collection, **features, progress=context.progress)
    preview = preview_groups(
        encoded.feature_set, GroupingSettings(**settings), splits, context.progress
    )
    preview["notes"] += encoded.problems
    return preview
