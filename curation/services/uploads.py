"""Imports that a page or the API asks for: of uploaded files, and of allowed server paths."""

import re
import shutil
import time
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from django.conf import settings
from django.core.files.move import file_move_safe
from django.core.files.uploadedfile import UploadedFile

from accounts.models import User
from curation.core import media
from curation.core.formats.clip_features import check_fps
from curation.core.formats.ids import VIDEO_EXTENSIONS
from curation.core.wording import some_of
from curation.models import Collection
from curation.services.importing import INPUTS, allowed_path
from jobs.errors import UserError
from jobs.models import Job
from jobs.services import enqueue

__all__ = ["MANY_FILES", "discard_old_uploads", "queue_import", "stage_files"]

# The inputs that are folders. Each of the others is one file.
MANY_FILES = ("videos", "features")
_KEPT_SECONDS = 7 * 24 * 3600
_DEEPEST = 20
_GONE = "That upload has been imported already, or has expired. Upload the files again."

Files = Mapping[str, Sequence[UploadedFile]]


def stage_files(collection: Collection, files: Files, *, upload: str = "", folder: str = "") -> str:
    """Add files, by input, to an upload or to a new one, and return its id.

    `folder` is where they lay within the folder that is being uploaded. A file that is sent
    again replaces itself, so a request that failed can be repeated.
    """
    home = _open_upload(collection, upload) if upload else _root(collection) / uuid.uuid4().hex
    within = folder.split("/") if folder else []
    if len(within) > _DEEPEST:
        raise UserError(f"Folders may be nested {_DEEPEST} deep at most.")
    targets = [
        (file, home.joinpath(kind, *map(_checked_name, [*within, file.name or ""])))
        for kind in INPUTS
        for file in files.get(kind, ())
    ]
    _check_files(files, home)
    try:
        for file, target in targets:
            target.parent.mkdir(parents=True, exist_ok=True)
            if hasattr(file, "temporary_file_path"):
                file_move_safe(file.temporary_file_path(), str(target), allow_overwrite=True)
            else:
                target.write_bytes(file.read())
    except OSError as error:
        raise UserError(f"The server could not keep the upload: {error.strerror}.") from None
    return home.name


def _check_files(files: Files, home: Path) -> None:
    everything = [file for kind in INPUTS for file in files.get(kind, ())]
    if not everything:
        raise UserError(f"Choose files to upload: {', '.join(INPUTS)}.")
    if sum(file.size or 0 for file in everything) > settings.GROUPCAP_MAX_UPLOAD_BYTES:
        raise UserError(
            f"One request carries at most {settings.GROUPCAP_MAX_UPLOAD_BYTES // 10**6:,} MB "
            "(GROUPCAP_MAX_UPLOAD_MB). Send fewer files at a time, or import from the server."
        )
    for kind in INPUTS:
        names = Counter(file.name or "" for file in files.get(kind, ()))
        if twice := [name for name, count in names.items() if count > 1]:
            raise UserError(f"Two files are called {some_of(twice)}. Rename one.")
        if kind not in MANY_FILES and len({*names, *(f.name for f in _files(home / kind))}) > 1:
            raise UserError(f"An import takes one file of {kind}. Import them one after another.")


def _checked_name(name: str) -> str:
    unsafe = name in ("", ".", "..") or re.search(r"[/\\\x00-\x1f\ud800-\udfff]", name)
    if unsafe or len(name.encode()) > 255:
        raise UserError(f"{name[:80]!a} cannot be the name of a file or a folder. Rename it.")
    return name


def _root(collection: Collection) -> Path:
    return Path(settings.GROUPCAP_HOME, "uploads", str(collection.pk))


def _open_upload(collection: Collection, upload: str) -> Path:
    if not re.fullmatch("[0-9a-f]{32}", upload) or not (_root(collection) / upload).is_dir():
        raise UserError(_GONE)
    return _root(collection) / upload


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def queue_import(
    collection: Collection,
    user: User,
    *,
    files: Files | None = None,
    upload: str = "",
    paths: Mapping[str, str] | None = None,
    split: str = "",
    cut_seconds: float | None = None,
    feature_set: str = "",
    features_fps: float | None = None,
) -> Job:
    """Import these files, those of an earlier `upload`, and server `paths`, all by input.

    No address on the server's own network is ever fetched for such an import.
    """
    request = {
        kind: str(allowed_path(text)) for kind in INPUTS if (text := (paths or {}).get(kind))
    }
    if cut_seconds is not None:
        media.fixed_cuts(1, cut_seconds)
    check_fps(features_fps)
    if files and any(files.values()):
        upload = stage_files(collection, files, upload=upload)
    uploaded = _uploaded_inputs(_open_upload(collection, upload)) if upload else {}
    if both := sorted(uploaded.keys() & request.keys()):
        raise UserError(f"Give {some_of(both)} either as an upload or as a path, not both.")
    if not uploaded and not request:
        raise UserError("Choose something to import first.")
    if cut_seconds is not None and "videos" not in {*uploaded, *request}:
        raise UserError("Cutting at a fixed length needs the videos to cut.")
    if upload:
        # Under its new name it takes no more files, and is not imported twice.
        sealed = _root(collection) / f"{upload}-queued"
        try:
            _open_upload(collection, upload).rename(sealed)
        except FileNotFoundError:
            raise UserError(_GONE) from None
        request |= {kind: str(sealed / place) for kind, place in uploaded.items()}
        request["uploads"] = str(sealed)
    options = {"split": split, "cut_seconds": cut_seconds, "feature_set": feature_set}
    options["features_fps"] = features_fps
    title = f"Import {', '.join(kind for kind in INPUTS if kind in request)}"
    return enqueue("import", request | options, owner=user, scope=collection.scope, title=title)


def _uploaded_inputs(home: Path) -> dict[str, Path]:
    inputs = {}
    for kind in INPUTS:
        found = _files(home / kind)
        if not found:
            continue
        if kind == "videos" and not any(f.suffix.lower() in VIDEO_EXTENSIONS for f in found):
            endings = ", ".join(sorted(VIDEO_EXTENSIONS))
            raise UserError(f"None of the uploaded videos has a video's ending: {endings}.")
        one_file = kind != "videos" and len(found) == 1
        inputs[kind] = found[0].relative_to(home) if one_file else Path(kind)
    return inputs


def discard_old_uploads() -> None:
    """Those never imported, and those of a failed import that nobody tried again for a week."""
    active = Job.objects.filter(kind="import", state__in=Job.ACTIVE)
    in_use = {arguments.get("uploads") for arguments in active.values_list("arguments", flat=True)}
    for home in Path(settings.GROUPCAP_HOME, "uploads").glob("*/*"):
        if str(home) not in in_use and home.stat().st_mtime < time.time() - _KEPT_SECONDS:
            shutil.rmtree(home)
