"""Making a release's report, as a job."""

from typing import Any

from curation.core.report import ReportOptions
from curation.services.collections.setup import collection_of_scope
from curation.services.releases.reporting import JOB_KIND, make_report
from jobs.models import Lane
from jobs.registry import job_kind
from jobs.runner import JobContext


@job_kind(JOB_KIND, "Report on a release", Lane.CPU)
def _report(context: JobContext, release: int, **options: Any) -> dict[str, Any]:
    collection = collection_of_scope(context.job.scope)
    report = make_report(collection, release, ReportOptions(**options), context.progress)
    return {"release": release, "version": report.release.version, "files": len(report.files)}
