"""What the filter's pages and routes show of thresholds that are tried on all captions."""

from collections.abc import Mapping
from typing import Any

from curation.core.scoring.filter import JUDGES
from curation.models import Collection
from curation.services.deferred import deferred
from curation.services.releases.withholding import Readable
from curation.services.scoring.comparing import Comparison
from curation.services.scoring.tuning import Trial, tried_settings
from jobs.models import Job

_FIRST_FLIPS = 3


def _last_filtering(collection: Collection) -> list[Any]:
    jobs = Job.objects.filter(scope=collection.scope, kind="filter", finished_at__isnull=False)
    return [collection.thresholds, jobs.order_by("pk").values_list("pk", flat=True).last()]


@deferred("filter-preview", "Try the thresholds", version=_last_filtering)
def preview_thresholds(
    readable: Readable, changes: Mapping[str, Any], with_judges: bool = False
) -> dict[str, Any]:
    """The trial's `summary`, and as `items` the ids of the captions that it affects.

    `with_judges` adds the summary of the two `judges`, and the first `flips` that each one keeps.
    """
    trial = Trial(readable.collection, tried_settings(readable.collection, changes))
    preview = {"summary": trial.summary(), "items": readable.caption_ids(trial.affected())}
    if with_judges:
        comparison = Comparison(readable.collection, changes)
        preview["judges"] = comparison.summary()
        preview["flips"] = {one: comparison.flips(one, readable)[:_FIRST_FLIPS] for one in JUDGES}
    return preview


@deferred("judges-preview", "Compare the two judges", version=_last_filtering)
def compare_judges(
    readable: Readable, changes: Mapping[str, Any], kept_by: str = ""
) -> dict[str, Any]:
    """The comparison's `summary`, and as `items` the flips that the judge `kept_by` keeps."""
    comparison = Comparison(readable.collection, changes)
    flips = comparison.flips(kept_by, readable) if kept_by else []
    return {"summary": comparison.summary(), "items": flips}
