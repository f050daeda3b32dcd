"""Check a backup, and turn an empty workspace into the one that it was made of."""

import gzip
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection

from curation.core.wording import some_of
from curation.storage import hash_file
from groupcap.home import SQLITE_FILE, write_secret_key
from groupcap.operations import files, tables
from groupcap.operations.backup import FORMAT, MANIFEST, SUMS, table_file
from groupcap.workspace import migration_lock
from jobs.errors import UserError
from jobs.progress import Progress, silent

__all__ = ["check_backup", "restore"]

_SUM_LINE = re.compile(r"([0-9a-f]{64})  ([^/\0][^\0]*)")


def _damaged(folder: Path, what: str) -> UserError:
    return UserError(f"The backup {folder} is damaged: {what}. Use another copy of it.")


def check_backup(
    folder: Path, progress: Progress = silent
) -> tuple[dict[str, Any], dict[str, str]]:
    """The manifest and the stored files' checksums, once every byte has been found right."""
    if not (folder / MANIFEST).is_file():
        raise UserError(f"{folder} has no {MANIFEST}. Name a folder that `groupcap backup` made.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        is_newer = manifest["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise _damaged(folder, f"{MANIFEST} cannot be read") from None
    newer = UserError("A newer groupcap made this backup. Upgrade groupcap to restore it.")
    if is_newer:
        raise newer
    sums = _read_sums(folder)
    wrong = []
    for number, (name, checksum) in enumerate(sums.items()):
        progress("Checking the backup", number, len(sums))
        if not (folder / name).is_file() or hash_file(folder / name) != checksum:
            wrong.append(name)
    if wrong:
        raise _damaged(folder, f"{some_of(wrong)} changed or went missing")
    stored = {name[6:]: checksum for name, checksum in sums.items() if name.startswith("files/")}
    needed = {MANIFEST, "secret_key", *map(table_file, manifest.get("tables", ()))}
    if needed - sums.keys() or len(stored) != manifest["files"]:
        raise _damaged(folder, f"{SUMS} has lost lines")
    manifest["migrations"] = [(app, name) for app, name in manifest["migrations"]]
    if tables.unknown_migrations(manifest["migrations"]):
        raise newer
    return manifest, stored


def _read_sums(folder: Path) -> dict[str, str]:
    if not (folder / SUMS).is_file():
        raise _damaged(folder, f"{SUMS} is missing")
    sums = {}
    for line in (folder / SUMS).read_bytes().splitlines():
        match = _SUM_LINE.fullmatch(line.decode(errors="replace"))
        if not match or ".." in match[2].split("/"):
            raise _damaged(folder, f"{SUMS} cannot be read")
        sums[match[2]] = match[1]
    return sums


def restore(folder: Path, progress: Progress = silent) -> dict[str, Any]:
    """Returns the manifest. The tables are left as the backup's version had them."""

    def rows_of(table: str) -> Iterator[tables.Row]:
        with gzip.open(folder / table_file(table), "rt") as lines:
            yield from map(json.loads, lines)

    with migration_lock():
        tables.require_empty_database()
        manifest, stored = check_backup(folder, progress)
        key = (folder / "secret_key").read_text()
        _require_room_for(key, folder)
        files.copy_in(folder / "files", stored, progress)
        last_ids = {name: facts["last_id"] for name, facts in manifest["tables"].items()}
        with tables.filling(manifest["migrations"], rows_of, last_ids, progress):
            _doubt_waiting_bonuses(manifest["migrations"])
            _forget_workers(manifest["migrations"])
            write_secret_key(settings.GROUPCAP_HOME, key)
    return manifest


def _doubt_waiting_bonuses(migrations: tables.Migrations) -> None:
    """One may have gone out since the backup, and Prolific would pay it a second time."""
    payments = tables.tables_at(migrations, connection)["annotation_payment"].model._base_manager
    waiting = payments.filter(state="due", visit__listing__terms__provider="prolific")
    waiting.exclude(kind="reward").update(
        state="unknown", error="It was waiting when the backup was made, and may have been paid."
    )


def _forget_workers(migrations: tables.Migrations) -> None:
    """Their heartbeats may be fresh, but they serve the workspace that was backed up."""
    workers = tables.tables_at(migrations, connection)["jobs_workerprocess"].model._base_manager
    workers.all().delete()


def _require_room_for(key: str, folder: Path) -> None:
    if key == settings.SECRET_KEY:
        return
    if os.environ.get("GROUPCAP_SECRET_KEY"):
        raise UserError(
            "GROUPCAP_SECRET_KEY is not the backup's key, so workers' links would stop working. "
            f"Set it to the text of {folder / 'secret_key'}."
        )
    if connection.vendor != "sqlite" and (settings.GROUPCAP_HOME / SQLITE_FILE).exists():
        raise UserError(
            f"{settings.GROUPCAP_HOME} holds another workspace, whose secret key would be "
            "overwritten. Set GROUPCAP_HOME to a new folder."
        )
