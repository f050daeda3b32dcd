"""What a release, a study, an undo or a deletion would do, as the page before it says."""

from dataclasses import asdict
from typing import Any

from accounts.models import User
from curation.core.release.options import ReleaseOptions
from curation.core.verification.cleaning import CleanOptions
from curation.core.verification.sampling import CertifyOptions
from curation.services.deferred import deferred, find_row
from curation.services.deletion.deleting import preview_deletion
from curation.services.deletion.selecting import select
from curation.services.imports.undo_plan import plan_undo
from curation.services.releases.clips import choose_clips
from curation.services.releases.selection import forecast_release
from curation.services.releases.withholding import Readable
from curation.services.verification.certifying import plan_certification
from curation.services.verification.cleaning import CleanPlan, plan_cleaning
from curation.services.verification.samples import Plan


@deferred("release-forecast", "Count what a release would hold")
def release_forecast(readable: Readable, options: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Forecast`, and `clips` where the options ask for them."""
    chosen = ReleaseOptions(**options)
    clips = choose_clips(readable.collection) if chosen.videos else None
    counted = clips and {"count": len(clips.files), "notes": list(clips.notes())}
    return asdict(forecast_release(readable.collection, chosen)) | {"clips": counted}


def study_forecast(plan: Plan | CleanPlan) -> dict[str, Any]:
    return {"forecast": asdict(plan.forecast), "warnings": plan.warnings, "design": plan.design}


@deferred("certify-forecast", "Draw a sample of the release")
def certification_forecast(
    readable: Readable, release: int, options: dict[str, Any]
) -> dict[str, Any]:
    found = find_row(readable.collection.releases, release)
    return study_forecast(plan_certification(found, CertifyOptions(**options)))


@deferred("clean-forecast", "Choose the least sure pairs")
def cleaning_forecast(readable: Readable, options: dict[str, Any]) -> dict[str, Any]:
    return study_forecast(plan_cleaning(readable.collection, CleanOptions(**options)))


@deferred("undo-forecast", "Find what the undo would change")
def undo_forecast(readable: Readable, record: int) -> dict[str, Any]:
    return asdict(plan_undo(find_row(readable.collection.imports, record)))


@deferred("delete-forecast", "Find what would be deleted")
def deletion_forecast(readable: Readable, named: dict[str, Any], user: int) -> dict[str, Any]:
    """`named` are the arguments of `select`."""
    impact = preview_deletion(select(readable.collection, **named), find_row(User.objects, user))
    return {name: value for name, value in vars(impact).items() if name != "kept_groups"}
