"""Annotation's kinds of job, and those that need the facts of a campaign."""

from dataclasses import asdict
from typing import Any

import annotation.services.campaigns.offers  # noqa: F401 (it registers its job)
from annotation.services.assignments import answering, coaching
from annotation.services.campaigns import lifecycle, opening, quickstart
from annotation.services.payments import ledger, withdrawing
from annotation.services.quality import profiles
from curation.core.release.options import ReleaseOptions
from curation.services.collections.setup import collection_of_scope
from curation.services.collections.totals import latest_version
from curation.services.imports.importing import ImportRequest
from curation.services.releases.facts import CrowdFacts
from curation.services.releases.versions import make_release
from jobs.models import Lane
from jobs.registry import job_kind, periodic_task, retry_rule
from jobs.runner import JobContext

periodic_task(seconds=15)(answering.expire_reservations)
periodic_task(seconds=5)(lifecycle.reopen_sent_back)
periodic_task(seconds=30)(opening.discard_abandoned_drafts)
# It reads files on the server, which can be mended after a refusal.
retry_rule("folder")(lambda job: "")


@job_kind("release", "Make a release", Lane.CPU)
def _release(context: JobContext, **options: Any) -> dict[str, Any]:
    collection = collection_of_scope(context.job.scope)
    crowd = CrowdFacts(
        instructions=lifecycle.instructions_shown(collection),
        pay=ledger.pay_statement(collection),
        seconds_per_caption=profiles.seconds_per_caption(collection),
        notes=coaching.coaching_notes(collection) + withdrawing.withdrawal_notes(collection),
    )
    before = context.baseline(lambda: latest_version(collection))
    release, _ = make_release(
        collection, ReleaseOptions(**options), crowd, context.job.owner, context.progress
    )
    return {"release": release.pk, "version": release.version, "new": release.version > before}


@job_kind("sample", "Prepare the sample", Lane.GPU)
def _sample(context: JobContext) -> None:
    collection = collection_of_scope(context.job.scope)
    quickstart.prepare_sample(collection, context.job.owner, context.progress)


@job_kind("folder", "Import and group a folder", Lane.GPU)
def _folder(context: JobContext, videos: str, captions: str) -> dict[str, Any]:
    tally = quickstart.prepare_folder(
        collection_of_scope(context.job.scope),
        ImportRequest(videos=videos, captions=captions),
        context.job.owner,
        context.progress,
    )
    if messages := tally.notes + tally.problems:
        context.log("\n".join(messages))
    return asdict(tally)
