"""A stored report as an HTTP answer, for the pages and the API alike."""

import mimetypes
from pathlib import PurePosixPath

from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.utils.text import slugify

from curation.core.release.archive import stream_zip, zip_entry
from curation.models import Release, ReleaseReport
from curation.services.releases.reporting import report_of, require_current
from curation.storage import read_file


def report_or_404(release: Release) -> ReleaseReport:
    if (report := report_of(release)) is None:
        raise Http404("No report has been made of this release.")
    return report


def zip_download(release: Release) -> StreamingHttpResponse:
    report = report_or_404(release)
    require_current(report)
    # A few megabytes. Damage is then reported in place of the download, and not halfway through.
    files = {name: read_file(stored) for name, stored in sorted(report.files.items())}
    blocks = stream_zip(
        (zip_entry(name, compress=True), len(content), [content]) for name, content in files.items()
    )
    name = f"{slugify(release.collection.name) or 'release'}-v{release.version}-report.zip"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingHttpResponse(blocks, content_type="application/zip", headers=headers)


def file_download(release: Release, name: str) -> HttpResponse:
    report = report_or_404(release)
    if name not in report.files:
        raise Http404("The report has no such file.")
    require_current(report)
    headers = {
        "Content-Disposition": f'attachment; filename="{PurePosixPath(name).name}"',
        # The next report has other pictures under the same names.
        "Cache-Control": "private, no-store",
    }
    kind = mimetypes.guess_type(name)[0] or "text/plain"
    kind += "; charset=utf-8" if kind.startswith("text/") else ""
    return HttpResponse(read_file(report.files[name]), content_type=kind, headers=headers)
