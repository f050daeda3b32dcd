"""Files, through Django's storage interface. A name is derived from content and never changes."""

import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

__all__ = [
    "AtomicFileStorage",
    "fetch_file",
    "hash_file",
    "local_copy",
    "local_folder",
    "scratch_folder",
    "store_by_content",
    "store_file",
]


class AtomicFileStorage(FileSystemStorage):
    """Like an object store: a file appears whole or not at all, under the name asked for."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, allow_overwrite=True)

    def _save(self, name: str, content: IO[bytes]) -> str:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with draft.open("wb") as file:
                content.seek(0)
                shutil.copyfileobj(content, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        return name


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def store_file(path: Path, name: str) -> str:
    with path.open("rb") as file:
        return default_storage.save(name, File(file))


def store_by_content(path: Path, folder: str, *, digest: str = "") -> str:
    """Store a file once, however often it arrives, and return its name."""
    digest = digest or hash_file(path)
    name = f"{folder}/{digest[:2]}/{digest}{path.suffix.lower()}"
    return name if default_storage.exists(name) else store_file(path, name)


def fetch_file(name: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(name) as source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """In the workspace, since the system's temporary folder is often small."""
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        yield Path(folder)


@contextmanager
def local_copy(name: str) -> Iterator[Path]:
    """A stored file as a path to read, for libraries that need one."""
    with local_folder(str(Path(name).parent), [Path(name).name]) as folder:
        yield folder / Path(name).name


@contextmanager
def local_folder(prefix: str, names: list[str]) -> Iterator[Path]:
    """Stored files under one prefix as a folder to read."""
    if isinstance(default_storage, FileSystemStorage):
        yield Path(default_storage.path(prefix))
        return
    with scratch_folder() as folder:
        for name in names:
            fetch_file(f"{prefix}/{name}", folder / name)
        yield folder
