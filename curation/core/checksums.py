"""Tell whether a stored file is as it was written, and what repairs one that is not."""

import hashlib
import io
import json
import re
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import Any

from groupcap_common.errors import InputError, TemporaryError

# `<sha256>.mp4` for a file that is stored by content, `<attempt>-<sha256>-<name>` for a run's.
_CHECKSUM_IN_NAME = re.compile(r"(?:[0-9a-f]{12}-)?([0-9a-f]{64})(?:[.-].*)?")
_FROM_BACKUP = "Put it back with `groupcap restore BACKUP --repair`"
_REMEDIES = {
    "media": "Import the videos again, from their folder or their addresses.",
    "features": "Run `groupcap encode` again, or import the features again if they were imported.",
    "runs": f"{_FROM_BACKUP}, or delete the run and start it again.",
    "reports": "Make the release's report again.",
    "releases": f"{_FROM_BACKUP}, or export a new version.",
}


class Fault(StrEnum):
    MISSING = "missing"
    ALTERED = "cut short or altered"
    UNREADABLE = "unreadable"


class DamagedFileError(InputError, TemporaryError):
    """A stored file that is missing, or is not as it was written."""

    def __init__(self, name: str, fault: Fault) -> None:
        super().__init__(name, fault)
        self.name, self.fault = name, fault

    def __str__(self) -> str:
        return f"The stored file {self.name} is {self.fault}. {remedy_for(self.name)}"


def remedy_for(name: str) -> str:
    return _REMEDIES.get(name.partition("/")[0], f"{_FROM_BACKUP}.")


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum_in(name: str) -> str:
    """The SHA-256 that a stored name states, or blank if it states none."""
    match = _CHECKSUM_IN_NAME.fullmatch(PurePosixPath(name).name)
    return match[1] if match else ""


def is_intact(file: Any, name: str, sha256: str = "") -> bool:
    """Compare an open binary file with `sha256`, or else with the checksum in its stored name.

    The runs of version 0.1.0 have no checksums. Their files only have to be complete, which
    reveals a truncated one but not a changed number.
    """
    if expected := sha256 or checksum_in(name):
        return hashlib.file_digest(file, "sha256").hexdigest() == expected
    try:
        if name.endswith(".json"):
            json.load(file)
        elif name.endswith(".safetensors"):
            return _holds_all_tensors(file)
    except (ValueError, LookupError, TypeError, AttributeError):
        return False
    return True


def _holds_all_tensors(file: Any) -> bool:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    header_size = int.from_bytes(file.read(8), "little")
    if header_size > size:
        return False
    header = json.loads(file.read(header_size))
    ends = [entry["data_offsets"][1] for key, entry in header.items() if key != "__metadata__"]
    return size == 8 + header_size + max(ends, default=0)
