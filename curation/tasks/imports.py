"""An import and its preview, as jobs. `uploads` is a stored folder of uploaded files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from curation.models import FeatureSet
from curation.services.collections import totals
from curation.services.collections.setup import collection_of_scope
from curation.services.imports.importing import run_import
from curation.services.imports.options import ImportRequest
from curation.services.imports.preview import preview_import
from curation.services.imports.uploads import PREVIEW, local_request
from curation.services.videos.new_clips import render_chunk
from curation.storage import delete_folder
from jobs.models import Lane
from jobs.registry import job_kind
from jobs.runner import JobContext


@contextmanager
def _request(context: JobContext, uploads: str, asked: dict[str, Any]) -> Iterator[ImportRequest]:
    with local_request(uploads, asked, context.progress) as local:
        yield replace(ImportRequest(**local), server_paths=context.job.server_paths)


@job_kind(PREVIEW, "Preview an import", Lane.CPU)
def _preview(context: JobContext, uploads: str = "", **asked: Any) -> dict[str, Any]:
    collection = collection_of_scope(context.job.scope)
    with _request(context, uploads, asked) as request:
        preview = preview_import(collection, request, context.progress)
    return preview | {"upload": uploads.rpartition("/")[2]}


@job_kind("import", "Import", Lane.CPU)
def _import(context: JobContext, uploads: str = "", **asked: Any) -> dict[str, Any]:
    """The uploaded files go once they are in."""
    collection = collection_of_scope(context.job.scope)
    before = context.baseline(lambda: totals.imported_totals(collection))
    with _request(context, uploads, asked) as request:
        tally = run_import(collection, request, context.progress)
    if context.is_resumed:
        now = totals.imported_totals(collection)
        for name in before:
            setattr(tally, name, max(now[name] - before[name], 0))
    if messages := tally.notes + tally.problems:
        context.log("\n".join(messages))
    if uploads:
        context.after_success.append(lambda: delete_folder(uploads))
    return asdict(tally)


@job_kind("clips-chunk", "Prepare a chunk of clips", Lane.CPU)
def _clips_chunk(
    context: JobContext, ids: list[Any], feature_set: int | None
) -> list[dict[str, Any]]:
    chosen = FeatureSet.objects.get(pk=feature_set) if feature_set else None
    return render_chunk(ids, chosen, context.progress)
