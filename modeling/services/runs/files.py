"""A run's files in storage. None is overwritten, so a worker taken for dead can spoil none."""

import hashlib
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import OperationalError

from curation.core.checksums import hash_file
from curation.core.release.archive import stream_zip, zip_entry
from curation.storage import check_file, fetch_file, read_blocks, read_file, store_file
from groupcap_common.errors import UserError
from jobs.fence import writing
from modeling.core.runs.folder import BEST, read_curves
from modeling.models import Run


def _fresh_name(run: Run, name: str, sha256: str) -> str:
    """The storage checks a file against the checksum in its name."""
    return f"runs/{run.key}/{uuid.uuid4().hex[:12]}-{sha256}-{name.replace('/', '-')}"


def store_bytes(run: Run, name: str, content: bytes) -> str:
    stored = _fresh_name(run, name, hashlib.sha256(content).hexdigest())
    return default_storage.save(stored, ContentFile(content))


def store_json(run: Run, name: str, value: Any) -> str:
    return store_bytes(run, name, json.dumps(value).encode())


@lru_cache(maxsize=8)
def load_json(name: str) -> Any:
    """Shared between requests, so do not change what it returns."""
    return json.loads(read_file(name))


def load_captions(name: str) -> list[dict[str, Any]]:
    """Each group's `image_id` and `caption` in a file of predictions, and none of its videos."""

    def slimmed(found: dict[str, Any]) -> dict[str, Any]:
        return {key: found.get(key) for key in ("image_id", "caption")}

    return json.loads(read_file(name), object_hook=slimmed)


@contextmanager
def new_files() -> Iterator[list[str]]:
    """Names to delete from storage again, unless the block gets as far as recording them."""
    names: list[str] = []
    try:
        yield names
    except (OperationalError, KeyboardInterrupt):
        # The commit may have gone through unheard. If not, the run's next attempt removes them.
        raise
    except BaseException:
        for name in names:
            default_storage.delete(name)
        raise


class Checkpoints:
    """Fills a local folder with the run's last checkpoint, and stores what changes in it."""

    def __init__(self, run: Run, folder: Path) -> None:
        self._run, self._folder = run, folder
        for name, stored in run.files.items():
            fetch_file(stored, folder / name)
        self._stamps = self._look()

    def save(self, **fields: Any) -> None:
        run, stamps = self._run, self._look()
        files = {
            name: stored
            for name, stored in run.files.items()
            if name in stamps and stamps[name] == self._stamps[name]
        }
        fields |= {"files": files, "curves": read_curves(self._folder)}
        with new_files() as added:
            for name in sorted(stamps.keys() - files.keys()):
                path = self._folder / name
                files[name] = store_file(path, _fresh_name(run, name, hash_file(path)))
                added.append(files[name])
            with writing():
                Run.objects.filter(pk=run.pk).update(**fields)
        for replaced in set(run.files.values()) - set(files.values()):
            default_storage.delete(replaced)
        for name, value in fields.items():
            setattr(run, name, value)
        self._stamps = stamps

    def _look(self) -> dict[str, tuple[int, int, int]]:
        found = {path: path.stat() for path in self._folder.rglob("[!.]*") if path.is_file()}
        return {
            path.relative_to(self._folder).as_posix(): (stat.st_ino, stat.st_mtime_ns, stat.st_size)
            for path, stat in found.items()
        }


def has_weights(run: Run) -> bool:
    """Whether there is a folder to download. A run in training keeps replacing its files."""
    settled = run.summary is not None or not run.job.is_active
    return settled and any(name.endswith(BEST) for name in run.files)


def zipped(run: Run) -> tuple[str, Iterator[bytes]]:
    """A file name, and the run's folder as a zip that is written as it is sent."""
    if not has_weights(run):
        raise UserError("Only a trained run that has finished or stopped has a folder to download.")
    # Now, since an error in the middle of a download reaches nobody.
    for stored in run.files.values():
        check_file(stored)
    files = (
        (
            zip_entry(f"run-{run.pk}/{name}", compress=name.endswith(".json")),
            default_storage.size(stored),
            read_blocks(stored),
        )
        for name, stored in sorted(run.files.items())
    )
    return f"run-{run.pk}.zip", stream_zip(files)
