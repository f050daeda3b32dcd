"""Write a backup: a folder with the rows of one moment, the stored files and the secret key."""

import gzip
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import connection
from django.utils import timezone

from curation.core.checksums import hash_file
from groupcap import __version__
from groupcap.home import write_secret_key
from groupcap.operations import files, tables
from groupcap.operations.inventory import BackupFiles, Damage, hooks, needed_files, rows_among
from groupcap_common.errors import UserError
from groupcap_common.progress import Progress, silent
from groupcap_common.staging_folders import stage_in
from jobs.fence import snapshot

FORMAT = 1
MANIFEST = "backup.json"
SUMS = "SHA256SUMS"
_MAX_SNAPSHOTS = 5


def back_up(folder: Path, progress: Progress = silent) -> tuple[dict[str, Any], Damage]:
    """Returns the manifest, and the files that the storage did not have intact.

    The workspace is only read, and is not upgraded.
    """
    folder = folder.resolve()
    if folder.exists():
        raise UserError(f"{folder} exists, and nothing is overwritten. Name a new folder.")
    if isinstance(default_storage, FileSystemStorage) and folder.is_relative_to(
        default_storage.location
    ):
        raise UserError("A backup cannot lie among the files that it copies. Name another folder.")
    migrations = tables.applied_migrations(connection)
    if not migrations:
        raise UserError("There is no workspace to back up. Check GROUPCAP_HOME and DATABASE_URL.")
    if tables.unknown_migrations(migrations):
        raise UserError("A newer groupcap has upgraded this workspace. Back it up with that one.")
    with stage_in(folder.parent, mode=0o700) as stage:
        backup = _Backup(stage, migrations, progress)
        manifest = backup.write()
        damage = damage_in(stage, backup.file_sums)
        stage.rename(folder)
    return manifest, damage


def damage_in(folder: Path, file_sums: dict[str, str]) -> Damage:
    """The files that a backup's rows name, and that it lacks or holds in a damaged state."""
    copies = BackupFiles(folder / "files", file_sums)

    def rows_of(table: str) -> Iterable[tables.Row]:
        return rows_in(folder, table) if (folder / table_file(table)).exists() else ()

    return copies.find_damage(needed_files(rows_of, copies.read_json))


def rows_in(folder: Path, table: str) -> Iterator[tables.Row]:
    with gzip.open(folder / table_file(table), "rt") as lines:
        yield from map(json.loads, lines)


class _Backup:
    def __init__(self, stage: Path, migrations: tables.Migrations, progress: Progress) -> None:
        self._stage, self._migrations, self._progress = stage, migrations, progress
        self._tables = tables.tables_at(migrations, connection)
        self.file_sums: dict[str, str] = {}

    def write(self) -> dict[str, Any]:
        # A file is stored before the row that names it. So the pass after the snapshot finds all
        # that it names, and the pass before keeps that one short.
        self._copy_all_files()
        manifest = {"format": FORMAT, "groupcap": __version__} | self._dump_one_moment()
        self._copy_all_files()
        manifest["files"] = len(self.file_sums)
        write_secret_key(self._stage, settings.SECRET_KEY)
        (self._stage / MANIFEST).write_text(json.dumps(manifest, indent=1))
        own = [MANIFEST, "secret_key", *map(table_file, self._tables)]
        sums = {name: hash_file(self._stage / name) for name in own}
        sums |= {f"files/{name}": checksum for name, checksum in self.file_sums.items()}
        lines = "".join(f"{checksum}  {name}\n" for name, checksum in sums.items())
        (self._stage / SUMS).write_text(lines, encoding="utf-8")
        for name in (*own, SUMS):
            with (self._stage / name).open("rb+") as written:
                os.fsync(written.fileno())
        return manifest

    def _copy_all_files(self) -> None:
        names = [n for n in files.stored_names() if n not in self.file_sums]
        for number, name in enumerate(names):
            self._progress("Copying files", number, len(names))
            self._copy(name)

    def _copy(self, name: str) -> bool:
        if name not in self.file_sums and (
            checksum := files.copy_out(name, self._stage / "files" / name)
        ):
            self.file_sums[name] = checksum
        return name in self.file_sums

    def _dump_one_moment(self) -> dict[str, Any]:
        """A run deletes each checkpoint that it replaces, and the snapshot may still name that."""
        missed_before: set[str] = set()
        for _ in range(_MAX_SNAPSHOTS):
            with snapshot(connection):
                if tables.applied_migrations(connection) != self._migrations:
                    raise UserError("The workspace was upgraded meanwhile. Back it up again.")
                missed = {name for name in list(self._replaced_files()) if not self._copy(name)}
                # What a later snapshot still names was not replaced, but lost.
                if missed <= missed_before:
                    return {
                        "created_at": timezone.now().isoformat(),
                        "migrations": self._migrations,
                        "tables": self._dump_tables(),
                    }
            missed_before = missed
        raise UserError("A run replaces its checkpoints faster than they are copied. Try later.")

    def _replaced_files(self) -> Iterator[str]:
        for hook in hooks("replaced_files"):
            yield from hook(rows_among(self._tables))

    def _dump_tables(self) -> dict[str, Any]:
        (self._stage / "tables").mkdir()
        facts = {}
        for number, (name, table) in enumerate(self._tables.items()):
            self._progress("Copying tables", number, len(self._tables))
            count = 0
            with gzip.open(self._stage / table_file(name), "wt", compresslevel=3) as file:
                for row in table.rows():
                    file.write(json.dumps(row) + "\n")
                    count += 1
            facts[name] = {"rows": count, "last_id": table.last_id()}
        return facts


def table_file(name: str) -> str:
    return f"tables/{name}.jsonl.gz"
