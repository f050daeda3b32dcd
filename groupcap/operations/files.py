"""Copy stored files out and in, through Django's storage, with their checksums."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from django.core.files.storage import default_storage

from curation.storage import hash_file, store_file, stored_files
from jobs.errors import UserError
from jobs.progress import Progress

__all__: list[str] = []


def stored_names() -> Iterator[str]:
    try:
        folders = default_storage.listdir("")[0]
    except FileNotFoundError:
        return
    for folder in sorted(folders):
        yield from (f"{folder}/{name}" for name in stored_files(folder))


def copy_out(name: str, target: Path) -> str | None:
    """The copy's checksum, or None if the storage no longer has the file."""
    try:
        source = default_storage.open(name)
    except FileNotFoundError:
        return None
    target.parent.mkdir(parents=True, exist_ok=True)
    with source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        os.fsync(copy.fileno())
    return hash_file(target)


def copy_in(folder: Path, sums: Mapping[str, str], progress: Progress) -> None:
    """Each file is read back. One that is there already is left, so a second try goes on."""
    for number, (name, checksum) in enumerate(sums.items()):
        progress("Copying and verifying files", number, len(sums))
        if not default_storage.exists(name):
            store_file(folder / name, name)
        if _stored_checksum(name) != checksum:
            raise UserError(
                f"The storage holds another {name}, and nothing is overwritten. "
                "Use an empty folder or bucket."
            )


def _stored_checksum(name: str) -> str:
    digest = hashlib.sha256()
    with default_storage.open(name) as file:
        for block in file.chunks(2**20):
            digest.update(block)
    return digest.hexdigest()
