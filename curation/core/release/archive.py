"""A release as one zip file."""

import io
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, BinaryIO

from curation.core.formats.groups import split_of_file
from curation.core.formats.text import MAX_FILE_BYTES, too_large
from curation.core.release.folder import open_release
from curation.core.release.manifest import CLIPS, FEATURES, MANIFEST
from curation.core.release.staging import is_free, publish, staged, taken
from curation.core.release.verify import is_clutter, stays_inside, verified_files, verify_release
from groupcap_common.errors import InputError

MAX_ARCHIVE_BYTES = 32 * 2**30
MAX_ARCHIVE_FILES = 500_000

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)


def zip_entry(name: str, *, compress: bool) -> zipfile.ZipInfo:
    """An entry with no trace of the day or the system that it was written on."""
    entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
    entry.create_system = 3
    entry.external_attr = (stat.S_IFREG | 0o644) << 16
    entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    return entry


class _ZipBuffer(io.RawIOBase):
    """A stream that cannot seek, and keeps what it is given until that is drained."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(data)

    def drain(self) -> list[bytes]:
        parts, self._parts = self._parts, []
        return parts


def zip_blocks(folder: Path | str) -> Iterator[bytes]:
    """The release as a zip file, in constant memory. A damaged release is refused at the call."""
    return _blocks(Path(folder), verified_files(Path(folder), "packed"))


def _blocks(folder: Path, names: list[str]) -> Iterator[bytes]:
    return stream_zip(
        (release_entry(name), path.stat().st_size, file_blocks(path.open("rb")))
        for name, path in ((name, folder / name) for name in names)
    )


def release_entry(name: str) -> zipfile.ZipInfo:
    return zip_entry(name, compress=name != FEATURES and not name.startswith(f"{CLIPS}/"))


def file_blocks(file: IO[bytes]) -> Iterator[bytes]:
    """An open file's bytes. It is closed at their end."""
    with file:
        while block := file.read(2**20):
            yield block


def stream_zip(files: Iterable[tuple[zipfile.ZipInfo, int, Iterable[bytes]]]) -> Iterator[bytes]:
    """Zip files as they are read. Each is an entry, a size and its bytes in blocks."""
    buffer = _ZipBuffer()
    with zipfile.ZipFile(buffer, "w") as archive:
        for entry, size, blocks in files:
            entry.file_size = size
            with archive.open(entry, "w") as sink:
                for block in blocks:
                    sink.write(block)
                    yield from buffer.drain()
    yield from buffer.drain()


def zip_release(folder: Path | str, target: BinaryIO) -> None:
    """Write the release to a stream, which need not seek. A damaged release is refused first."""
    for block in zip_blocks(folder):
        target.write(block)


def unzip_release(archive: Path | str | BinaryIO, folder: Path | str) -> Path:
    """Unpack a release, or a zip of its folder, into a new or empty folder, and return that."""
    folder = Path(folder)
    if not is_free(folder):
        raise taken(folder)
    try:
        with zipfile.ZipFile(archive) as packed, staged(folder) as stage:
            entries = _entries(packed)
            _check_room(sum(entry.file_size for entry in entries.values()), stage)
            for name, entry in entries.items():
                (stage / name).parent.mkdir(parents=True, exist_ok=True)
                # zipfile never yields more than the size that an entry declares.
                with packed.open(entry) as source, (stage / name).open("xb") as sink:
                    shutil.copyfileobj(source, sink, 2**20)
            _check_release(stage)
            if not publish(stage, folder):
                raise taken(folder)
    except (*_DAMAGE, FileExistsError, NotADirectoryError):
        raise InputError("The archive is damaged or is not a zip file. Get it again.") from None
    except FileNotFoundError:
        raise InputError(f"There is no file {archive}.") from None
    return folder


def _entries(packed: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """The files by their path in the release, without a folder that wraps them all."""
    # Cut short, the archive ends in features.npz, which zipfile would take for the whole.
    if min((entry.header_offset for entry in packed.infolist()), default=0) != 0:
        raise zipfile.BadZipFile
    files = [e for e in packed.infolist() if not e.is_dir() and not is_clutter(e.filename)]
    if len(files) > MAX_ARCHIVE_FILES:
        raise InputError(f"The archive is over the limit of {MAX_ARCHIVE_FILES:,} files.")
    for entry in files:
        if not stays_inside(entry.filename) or stat.S_ISLNK(entry.external_attr >> 16):
            raise InputError(f"{entry.filename!r:.80} in the archive points outside the release.")
        if entry.flag_bits & 1:
            raise InputError("The archive has a password. Pack it again without one.")
        if (
            entry.filename.lower().endswith((".json", ".jsonl"))
            and entry.file_size > MAX_FILE_BYTES
        ):
            raise too_large(f"{entry.filename!r:.80} in the archive")
    names = [entry.filename for entry in files]
    if len(set(names)) < len(names):
        raise InputError("The archive holds two files of one name. Pack it again.")
    while names and len({n.partition("/")[0] for n in names}) == 1 and all("/" in n for n in names):
        names = [name.partition("/")[2] for name in names]
    splits = [n for n in names if "/" not in n and n.endswith(".jsonl") and split_of_file(n)]
    if MANIFEST not in names and not splits:
        raise InputError("The archive is not a release: it has no train, val or test.jsonl.")
    return dict(zip(names, files, strict=True))


def _check_room(size: int, stage: Path) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise InputError(f"The archive unpacks to over the limit of {MAX_ARCHIVE_BYTES >> 30} GiB.")
    if size > shutil.disk_usage(stage).free:
        raise InputError(f"The archive unpacks to {size >> 20:,} MiB, and the disk has less room.")


def _check_release(stage: Path) -> None:
    if not (stage / MANIFEST).exists():
        open_release(stage)
    elif problems := verify_release(stage):
        found = " ".join(problems[:10]).replace(f"{stage}/", "")
        raise InputError(f"The release in the archive cannot be used. {found}")
