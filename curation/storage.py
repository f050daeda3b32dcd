"""Files, through Django's storage interface. A name is derived from content and never changes.

Reading a file checks it, and raises `DamagedFileError` in place of giving wrong bytes.
"""

import errno
import io
import os
import re
import shutil
import tempfile
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from filelock import FileLock

from curation.core.checksums import DamagedFileError, Fault, hash_file, is_intact
from groupcap_common.errors import TemporaryError
from groupcap_common.progress import Progress, silent
from groupcap_common.spool import Spool

# Long enough for a new scratch folder to have been locked.
_SECONDS_TO_LOCK = 10
_SECONDS_FOR_A_REQUEST = 24 * 3600
_DRAFT = re.compile(r"\.[0-9a-f]{32}\.part")
# Its writer may be on another machine, so silence tells its death, and no lock does.
_SECONDS_OF_SILENCE = 3600
# A second change within one tick of the file system's clock leaves a file's times as they were.
_SECONDS_PER_TICK = 2
_BLOCK = 2**20
_READ_FAULTS = {
    **dict.fromkeys([errno.ENOTDIR, errno.EISDIR], Fault.MISSING),
    **dict.fromkeys([errno.EIO, errno.EACCES], Fault.UNREADABLE),
}


class StorageError(TemporaryError):
    """The bucket does not answer, or refuses."""


class AtomicFileStorage(FileSystemStorage):
    """Like an object store: a file appears whole or not at all, under the name asked for."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, allow_overwrite=True)

    def _save(self, name: str, content: IO[bytes]) -> str:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            if hasattr(content, "temporary_file_path"):
                shutil.move(content.temporary_file_path(), draft)
            else:
                with draft.open("wb") as file:
                    content.seek(0)
                    shutil.copyfileobj(content, file)
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        return name


def is_on_disk() -> bool:
    """Whether the storage is a folder, and not a bucket."""
    return isinstance(default_storage, FileSystemStorage)


def store_file(path: Path, name: str) -> str:
    with path.open("rb") as file:
        return default_storage.save(name, File(file))


def name_by_content(path: Path, folder: str, digest: str) -> str:
    return f"{folder}/{digest[:2]}/{digest}{path.suffix.lower()}"


def store_by_content(path: Path, folder: str, *, digest: str = "") -> str:
    """Store a file once, however often it arrives, and return its name. It replaces a bad copy."""
    name = name_by_content(path, folder, digest or hash_file(path))
    return store_file(path, name) if fault_of(name) else name


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise DamagedFileError(name, Fault.MISSING) from None
    except OSError as error:
        if error.errno not in _READ_FAULTS:
            raise
        raise DamagedFileError(name, _READ_FAULTS[error.errno]) from error


def _require_intact(file: IO[bytes], name: str, sha256: str) -> None:
    if not is_intact(file, name, sha256):
        raise DamagedFileError(name, Fault.ALTERED)


def check_file(name: str, sha256: str = "") -> None:
    """Read a stored file in full. Give `sha256` for one whose name states no checksum."""
    with _reading(name), default_storage.open(name) as file:
        _require_intact(file, name, sha256)


def fault_of(name: str, sha256: str = "") -> Fault | None:
    """What `check_file` finds, or None for a sound file."""
    try:
        check_file(name, sha256)
    except DamagedFileError as error:
        return error.fault
    return None


def absent_files(names: Iterable[str]) -> set[str]:
    """Those of these names that the storage lacks. It lists their folders, and reads no file."""
    absent = set(names)
    for folder in {name.rpartition("/")[0] for name in absent}:
        with suppress(FileNotFoundError, NotADirectoryError):
            present = default_storage.listdir(folder)[1]
            absent.difference_update(f"{folder}/{name}".removeprefix("/") for name in present)
    return absent


def read_file(name: str, sha256: str = "") -> bytes:
    with _reading(name), default_storage.open(name) as file:
        content = file.read()
    _require_intact(io.BytesIO(content), name, sha256)
    return content


def fetch_file(name: str, target: Path, sha256: str = "") -> None:
    copy_file(name, target)
    with target.open("rb") as copy:
        _require_intact(copy, name, sha256)


def copy_file(name: str, target: Path) -> None:
    """As `fetch_file`, but it takes the bytes as they are."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with _reading(name):
        source = default_storage.open(name)
    with source, target.open("wb") as copy:
        copy.writelines(_blocks(source, name))


def read_blocks(name: str) -> Iterator[bytes]:
    """A stored file's bytes as they are, in constant memory."""
    with _reading(name):
        source = default_storage.open(name)
    with source:
        yield from _blocks(source, name)


def _blocks(source: IO[bytes], name: str) -> Iterator[bytes]:
    while True:
        # Only the source's errors: one of the reader's disk is no damage to the stored file.
        with _reading(name):
            block = source.read(_BLOCK)
        if not block:
            return
        yield block


def stored_files(prefix: str) -> list[str]:
    """The paths of all files under a prefix, relative to it."""
    try:
        folders, files = default_storage.listdir(prefix)
    except FileNotFoundError:
        return []
    whole = [name for name in files if not _DRAFT.fullmatch(name)]
    nested = [f"{name}/{path}" for name in folders for path in stored_files(f"{prefix}/{name}")]
    return sorted(whole + nested)


def stored_folders(prefix: str) -> list[str]:
    """The full names of the folders just under a prefix."""
    try:
        return [f"{prefix}/{name}" for name in default_storage.listdir(prefix)[0]]
    except FileNotFoundError:
        return []


def sweep_drafts() -> None:
    """Remove the half-written files of killed processes from the storage folder."""
    if not is_on_disk():
        return
    for folder, _, names in os.walk(default_storage.path("")):
        for name in filter(_DRAFT.fullmatch, names):
            draft = Path(folder, name)
            with suppress(FileNotFoundError):  # its writer has just finished
                if time.time() - draft.stat().st_mtime > _SECONDS_OF_SILENCE:
                    draft.unlink()


def delete_folder(prefix: str) -> None:
    if is_on_disk():
        with suppress(FileNotFoundError):
            shutil.rmtree(default_storage.path(prefix))
        return
    for name in stored_files(prefix):
        default_storage.delete(f"{prefix}/{name}")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """In the workspace, since the system's temporary folder is often small."""
    sweep_scratch()
    with (
        tempfile.TemporaryDirectory(prefix="scratch-", dir=settings.FILE_UPLOAD_TEMP_DIR) as place,
        FileLock(Path(place, "lock"), thread_local=False),
    ):
        Path(place, "files").mkdir()
        yield Path(place, "files")


def scratch_spool() -> Spool[Any]:
    """In the workspace, as a scratch folder is."""
    return Spool(folder=settings.FILE_UPLOAD_TEMP_DIR)


def sweep_scratch() -> None:
    """Remove what killed processes left. A folder's lock lasts exactly as long as its process."""
    for path in Path(settings.FILE_UPLOAD_TEMP_DIR).iterdir():
        # It may be locked, or another process may have just removed it.
        with suppress(OSError):
            age = time.time() - path.stat().st_mtime
            if path.name.startswith("scratch-") and age > _SECONDS_TO_LOCK:
                with FileLock(path / "lock", blocking=False):
                    shutil.rmtree(path)
            elif path.suffix == ".upload" and age > _SECONDS_FOR_A_REQUEST:
                path.unlink()


def local_path(name: str, sha256: str = "") -> Path:
    """The path of a checked file in a storage on disk.

    A long video is opened for each of its clips, so a file is checked again only once it changes.
    """
    path = Path(default_storage.path(name))
    with _reading(name):
        stat = path.stat()
    if time.time() - stat.st_ctime < _SECONDS_PER_TICK:
        check_file(name, sha256)
    else:
        _check_once(name, sha256, (stat.st_dev, stat.st_ino, stat.st_size, stat.st_ctime_ns))
    return path


@lru_cache(maxsize=16_384)
def _check_once(name: str, sha256: str, version: tuple[int, ...]) -> None:
    check_file(name, sha256)


@contextmanager
def local_copy(name: str, sha256: str = "") -> Iterator[Path]:
    """A stored file as a path to read, for libraries that need one."""
    if is_on_disk():
        yield local_path(name, sha256)
        return
    with scratch_folder() as folder:
        fetch_file(name, folder / Path(name).name, sha256)
        yield folder / Path(name).name


class SharedCopies:
    """`local_copy` for threads, so that a long video is fetched once for all of its clips.

    `names` has a file once for each time that it will be opened. Its copy goes after the last.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._uses = Counter(names)
        self._locks = {name: threading.Lock() for name in self._uses}
        self._stacks = {name: ExitStack() for name in self._uses}
        self._paths: dict[str, Path] = {}

    @contextmanager
    def open(self, name: str) -> Iterator[Path]:
        try:
            with self._locks[name]:
                if name not in self._paths:
                    self._paths[name] = self._stacks[name].enter_context(local_copy(name))
            yield self._paths[name]
        finally:
            with self._locks[name]:
                self._uses[name] -= 1
                if not self._uses[name]:
                    self._stacks[name].close()

    def close(self) -> None:
        for stack in self._stacks.values():
            stack.close()


@contextmanager
def local_folder(prefix: str, names: list[str], progress: Progress = silent) -> Iterator[Path]:
    """Stored files under one prefix as a folder to read, unchecked. It lacks lost ones."""
    if is_on_disk():
        yield Path(default_storage.path(prefix))
        return
    with scratch_folder() as folder:
        for done, name in enumerate(names):
            progress("Fetching files", done, len(names))
            with suppress(DamagedFileError):
                copy_file(f"{prefix}/{name}", folder / name)
        yield folder
