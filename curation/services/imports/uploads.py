"""Imports that a page or the API asks for: of uploaded files, and of allowed server paths.

Uploads wait in storage, since the worker that imports them may be on another machine.
"""

import re
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path, PurePosixPath
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.utils import timezone

from accounts.models import User
from curation.core.formats.ids import VIDEO_EXTENSIONS
from curation.core.media.frame_folders import PICTURE_EXTENSIONS
from curation.models import Collection
from curation.services.imports.options import INPUTS, ImportOptions
from curation.services.rows import lock_collection
from curation.storage import delete_folder, local_folder, stored_files, stored_folders
from groupcap_common.errors import UserError
from groupcap_common.options import options_of
from groupcap_common.progress import Progress
from groupcap_common.wording import some_of
from jobs.fence import writing
from jobs.models import Job
from jobs.registry import refusal
from jobs.server_paths import allowed_path
from jobs.services import enqueue

# The inputs that are folders. Each of the others is one file.
MANY_FILES = ("videos", "features")
PREVIEW = "import-preview"
_KEPT = timedelta(days=7)
_MAX_DEPTH = 20
_GONE = "That upload has been imported already, or has expired. Upload the files again."

Files = Mapping[str, Sequence[UploadedFile]]


def stage_files(collection: Collection, files: Files, *, upload: str = "", folder: str = "") -> str:
    """Add files, by input, to an upload or to a new one, and return its id.

    `folder` is where they lay within the folder that is being uploaded. A file that is sent
    again replaces itself, so a request that failed can be repeated.
    """
    home = _open_upload(collection, upload) if upload else _folder(collection, uuid.uuid4().hex)
    within = folder.split("/") if folder else []
    if len(within) > _MAX_DEPTH:
        raise UserError(f"Folders may be nested {_MAX_DEPTH} deep at most.")
    targets = [
        (file, "/".join([home, kind, *map(_checked_name, [*within, file.name or ""])]))
        for kind, some in files.items()
        for file in some
    ]
    _check_files(files, home)
    try:
        for file, target in targets:
            default_storage.save(target, file)
            file.close()
    except OSError as error:
        raise UserError(f"The server could not keep the upload: {error.strerror}.") from None
    return home.rpartition("/")[2]


def _check_files(files: Files, home: str) -> None:
    everything = [file for some in files.values() for file in some]
    if not everything:
        raise UserError(f"Choose files to upload: {', '.join(INPUTS)}.")
    if sum(file.size or 0 for file in everything) > settings.GROUPCAP_MAX_UPLOAD_BYTES:
        raise UserError(
            f"One request carries at most {settings.GROUPCAP_MAX_UPLOAD_BYTES // 10**6:,} MB "
            "(GROUPCAP_MAX_UPLOAD_MB). Send fewer files at a time, or import from the server."
        )
    for kind, some in files.items():
        names = Counter(file.name or "" for file in some)
        if twice := [name for name, count in names.items() if count > 1]:
            raise UserError(f"Two files are called {some_of(twice)}. Rename one.")
        if kind in MANY_FILES or not names:
            continue
        if len({*names, *(file.name for file in _files(home, kind))}) > 1:
            raise UserError(f"An import takes one file of {kind}. Import them one after another.")


def _checked_name(name: str) -> str:
    unsafe = name in ("", ".", "..") or re.search(r"[/\\\x00-\x1f\ud800-\udfff]", name)
    if unsafe or len(name.encode()) > 255:
        raise UserError(f"{name[:80]!a} cannot be the name of a file or a folder. Rename it.")
    return name


def _folder(collection: Collection, upload: str) -> str:
    return f"uploads/{collection.pk}/{upload}"


def _open_upload(collection: Collection, upload: str) -> str:
    home = _folder(collection, upload)
    if not re.fullmatch("[0-9a-f]{32}", upload) or not stored_folders(home):
        raise UserError(_GONE)
    _refuse_if_queued(collection, home)
    return home


def _refuse_if_queued(collection: Collection, home: str) -> None:
    """Once an import names an upload, it takes no more files and is not imported twice.

    One that was refused gives it back, to be read with other options.
    """
    imports = Job.objects.filter(scope=collection.scope, kind="import", arguments__uploads=home)
    if imports.exclude(refused=True).exists():
        raise UserError(_GONE)


def _files(home: str, kind: str) -> list[PurePosixPath]:
    return [PurePosixPath(kind, name) for name in stored_files(f"{home}/{kind}")]


@contextmanager
def staged_file(collection: Collection, upload: str, kind: str) -> Iterator[Path]:
    """An upload's one file of this kind, on this machine."""
    home = _open_upload(collection, upload)
    names = [str(file) for file in _files(home, kind)]
    if not names:
        raise UserError(_GONE)
    with local_folder(home, names) as folder:
        yield folder / names[0]


def queue_import(
    collection: Collection,
    user: User,
    options: ImportOptions | None = None,
    *,
    files: Files | None = None,
    upload: str = "",
    paths: Mapping[str, str] | None = None,
    preview: bool = False,
) -> Job:
    """Import or preview these files, those of an earlier `upload`, and server `paths`, by input.

    No address on the server's own network is ever fetched for such an import.
    """
    options = options or ImportOptions()
    request = {
        kind: str(allowed_path(text)) for kind in INPUTS if (text := (paths or {}).get(kind))
    }
    server_paths = list(request.values())
    if files and any(files.values()):
        upload = stage_files(collection, files, upload=upload)
    home = upload and _open_upload(collection, upload)
    uploaded = _uploaded_inputs(home) if home else {}
    if both := sorted(uploaded.keys() & request.keys()):
        raise UserError(f"Give {some_of(both)} either as an upload or as a path, not both.")
    given = [kind for kind in INPUTS if kind in request or kind in uploaded]
    options.check_inputs(given)
    if home:
        request |= uploaded | {"uploads": home}
    title = f"{'Preview' if preview else 'Import'} {', '.join(given) or options.hub or 'downloads'}"
    with writing():
        if home:
            lock_collection(collection)
            _refuse_if_queued(collection, home)
        return enqueue(
            PREVIEW if preview else "import",
            request | asdict(options) | {"columns": list(options.columns)},
            owner=user,
            scope=collection.scope,
            title=title,
            server_paths=server_paths,
        )


def options_of_job(job: Job) -> ImportOptions:
    names = (option.name for option in options_of(ImportOptions))
    return ImportOptions(**{name: job.arguments[name] for name in names if name in job.arguments})


def queue_again(
    collection: Collection, user: User, job: Job, options: ImportOptions, *, preview: bool = True
) -> Job:
    """Preview or import the inputs of an earlier job, with no second upload."""
    paths = {
        kind: text for kind in INPUTS if Path(text := job.arguments.get(kind, "")).is_absolute()
    }
    upload = job.arguments.get("uploads", "").rpartition("/")[2]
    return queue_import(collection, user, options, upload=upload, paths=paths, preview=preview)


def _uploaded_inputs(home: str) -> dict[str, str]:
    inputs = {}
    for kind in INPUTS:
        found = _files(home, kind)
        if not found:
            continue
        usable = VIDEO_EXTENSIONS | PICTURE_EXTENSIONS
        if kind == "videos" and not any(file.suffix.lower() in usable for file in found):
            endings = ", ".join(sorted(VIDEO_EXTENSIONS))
            raise UserError(f"None of the uploaded videos has a video's ending: {endings}.")
        one_file = kind != "videos" and len(found) == 1
        inputs[kind] = str(found[0]) if one_file else kind
    return inputs


@contextmanager
def local_request(
    home: str, request: dict[str, Any], progress: Progress
) -> Iterator[dict[str, Any]]:
    """The request with paths on this machine."""
    if not home:
        yield request
        return
    names = stored_files(home)
    if not names:
        raise UserError(_GONE)
    with local_folder(home, names, progress) as folder:
        # A server path is absolute, and stays as it is.
        yield request | {kind: str(folder / request[kind]) for kind in INPUTS if request.get(kind)}


def import_obstacle(job: Job) -> str:
    """The retry rule of imports. A file on the server can be mended, but an upload cannot."""
    if job.arguments.get("uploads") and job.created_at < timezone.now() - _KEPT:
        return "Its upload has expired. Upload the files again."
    paths = (PurePosixPath(job.arguments.get(kind) or "") for kind in INPUTS)
    only_uploads = job.arguments.get("uploads") and not any(path.is_absolute() for path in paths)
    return refusal(job) if only_uploads else ""


def discard_old_uploads() -> None:
    """Those never imported, and those of a failed import that nobody tried again for a week."""
    active = Job.objects.filter(kind__in=["import", PREVIEW], state__in=Job.ACTIVE)
    in_use = {arguments.get("uploads") for arguments in active.values_list("arguments", flat=True)}
    cutoff = timezone.now() - _KEPT
    for home in {
        home for folder in stored_folders("uploads") for home in stored_folders(folder)
    } - in_use:
        times = (default_storage.get_modified_time(f"{home}/{name}") for name in stored_files(home))
        if all(time < cutoff for time in times):
            delete_folder(home)
