"""The files that a workspace's rows name, and which of them a storage or a backup has intact.

It reads plain rows, so it serves a backup's tables, and a workspace that is not upgraded yet.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from django.apps import apps
from django.db import connection
from django.utils.module_loading import module_has_submodule

from curation.core.checksums import DamagedFileError, Fault, checksum_in, is_intact, remedy_for
from curation.storage import absent_files, fault_of, read_file
from groupcap.operations import tables
from groupcap_common.backups import NeededFile, ReadJson, RowsOf
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted, some_of
from jobs.fence import snapshot

Damage = list[tuple[NeededFile, Fault]]


def hooks(name: str) -> list[Callable[..., Any]]:
    """The function of this name in each app's `backups` module. See `groupcap_common.backups`."""
    modules = [
        import_module(f"{app.name}.backups")
        for app in apps.get_app_configs()
        if module_has_submodule(app.module, "backups")
    ]
    return [getattr(module, name) for module in modules if hasattr(module, name)]


def needed_files(rows_of: RowsOf, read_json: ReadJson) -> list[NeededFile]:
    """Each file once. Left out are uploads that wait, and files that nothing uses any more."""
    files = [file for hook in hooks("needed_files") for file in hook(rows_of, read_json)]
    return list({file.name: file for file in files}.values())


def rows_among(known: Mapping[str, tables.Table]) -> RowsOf:
    return lambda table: known[table].rows() if table in known else ()


def is_checkable(file: NeededFile) -> bool:
    return bool(file.sha256 or checksum_in(file.name) or file.accepts)


class StoredFiles:
    """The workspace's storage."""

    def fault(self, name: str, sha256: str) -> Fault | None:
        return fault_of(name, sha256)

    def read(self, name: str) -> bytes:
        return read_file(name)

    def read_json(self, name: str) -> Any:
        try:
            return json.loads(self.read(name))
        except DamagedFileError:
            return None

    def find_damage(self, files: list[NeededFile], progress: Progress = silent) -> Damage:
        damage = []
        for done, file in enumerate(files):
            progress("Checking stored files", done, len(files))
            fault = self.fault(file.name, file.sha256)
            if not fault and file.accepts and not file.accepts(self.read_json(file.name)):
                fault = Fault.ALTERED
            if fault:
                damage.append((file, fault))
        return damage


class BackupFiles(StoredFiles):
    """A backup's copy of the storage, whose checksums are known, so that few files are read."""

    def __init__(self, folder: Path, sums: dict[str, str]) -> None:
        self.folder, self.sums = folder, sums

    def fault(self, name: str, sha256: str) -> Fault | None:
        if name not in self.sums:
            return Fault.MISSING
        if expected := sha256 or checksum_in(name):
            return None if self.sums[name] == expected else Fault.ALTERED
        with (self.folder / name).open("rb") as file:
            return None if is_intact(file, name) else Fault.ALTERED

    def read(self, name: str) -> bytes:
        if fault := self.fault(name, ""):
            raise DamagedFileError(name, fault)
        return (self.folder / name).read_bytes()


def check_workspace(
    progress: Progress = silent, *, quick: bool = False
) -> tuple[list[NeededFile], Damage]:
    """The workspace's files, and the damaged ones. `quick` only looks for missing ones."""
    stored, known = (
        StoredFiles(),
        tables.tables_at(tables.applied_migrations(connection), connection),
    )

    def needed() -> list[NeededFile]:
        with snapshot(connection):
            return needed_files(rows_among(known), stored.read_json)

    files = needed()
    if quick:
        absent = absent_files(file.name for file in files)
        damage = [(file, Fault.MISSING) for file in files if file.name in absent]
    else:
        damage = stored.find_damage(files, progress)
    # A run deletes each checkpoint that it replaces, and may have done so meanwhile.
    still_named = {file.name for file in needed()} if damage else set()
    return files, [(file, fault) for file, fault in damage if file.name in still_named]


def describe(damage: Damage) -> list[tuple[str, str]]:
    """A sentence and its remedy for each kind of file and of fault."""
    kinds = defaultdict(list)
    for file, fault in damage:
        kinds[remedy_for(file.name), fault].append(file)
    sentences = []
    for (remedy, fault), files in kinds.items():
        owners = some_of(list(dict.fromkeys(file.owner for file in files)))
        subject = f"{files[0].name} is" if len(files) == 1 else f"{counted(len(files), 'file')} are"
        sentences.append((f"{subject} {fault}: {owners}.", remedy))
    return sentences
