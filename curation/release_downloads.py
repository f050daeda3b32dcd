"""A stored release as an HTTP answer, for the pages and the API alike."""

from collections.abc import Iterator
from pathlib import Path

from django.http import Http404, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from curation.core.release import zip_blocks
from curation.core.release.archive import release_entry, stream_zip
from curation.core.release.manifest import is_clip
from curation.models import Release
from curation.services.releases.stored import blocks_of, check_release_file, removed_files, size_of
from curation.services.releases.versions import require_sound_files
from curation.storage import local_folder

_TYPES = {
    ".json": "application/json",
    ".jsonl": "application/jsonl",
    ".md": "text/markdown",
    ".mp4": "video/mp4",
}


def zip_download(release: Release, *, answers: bool = False) -> StreamingHttpResponse:
    """With `answers`, the private copy that has the withheld captions. Check the role first."""
    if answers and not release.answers_folder:
        raise Http404("This release withholds nothing.")
    # Damage is reported in place of the download, and not halfway through it.
    if answers:
        blocks = _answers_blocks(release)
        next(blocks)
    else:
        require_sound_files(release)
        blocks = stream_zip(
            (release_entry(name), size_of(release, name), blocks_of(release, name))
            for name in sorted(release.files)
        )
    stem = slugify(release.collection.name) or "release"
    name = f"{stem}-v{release.version}{'-answers' if answers else ''}.zip"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingHttpResponse(blocks, content_type="application/zip", headers=headers)


def _answers_blocks(release: Release) -> Iterator[bytes]:
    """The first block is empty, and comes once the files are checked."""
    with local_folder(release.answers_folder, release.answers_files) as folder:
        packed = zip_blocks(folder)
        yield b""
        yield from packed


def file_download(release: Release, name: str) -> StreamingHttpResponse:
    if name not in release.files:
        raise Http404("The release has no such file.")
    if name in removed_files(release):
        raise Http404("A takedown has removed this clip.")
    check_release_file(release, name)
    saved_as = Path(name).name if is_clip(name) else name.replace("/", "-")
    kind = _TYPES.get(Path(name).suffix, "application/octet-stream")
    headers = {
        "Content-Disposition": content_disposition_header(True, saved_as) or "attachment",
        "Content-Length": str(size_of(release, name)),
    }
    return StreamingHttpResponse(blocks_of(release, name), content_type=kind, headers=headers)
