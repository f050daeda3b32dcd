"""Remove stored files that nothing uses, beside a running server and its jobs.

A job stores a file, or finds it there already, some time before a row names it. So files are
removed only while no job that writes to their folder runs, in short transactions during which none
can start, and each is looked up once more in that transaction. The rest stay noted for later.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import chain
from pathlib import Path

from django.core.files.storage import default_storage
from django.db import connection
from django.db.models import Q
from django.utils import timezone

from curation.core.checksums import DamagedFileError
from curation.deletion import FEATURES, MEDIA
from curation.models import Collection, DamagedFile, DiscardedFile, FeatureShard, ReplacedFile
from curation.services.deletion import unused
from curation.services.deletion.hooks import StorageFolder, discard, hooks
from curation.services.features.feature_sets import filled_rows, keep_rows
from curation.services.rows import among
from curation.services.videos.damage import record_faults
from curation.storage import is_on_disk, stored_files, sweep_drafts, sweep_scratch
from groupcap_common.batches import chunks
from groupcap_common.errors import UserError
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted
from jobs.fence import current_job, giving_way, writing
from jobs.models import Job
from jobs.services import recover_dead_jobs

# A request frees files for this long, and leaves the rest to the server's periodic task.
SECONDS_PER_REQUEST = 10
_FILES_PER_WRITE = 400
# Workers' answers may be waiting for the database meanwhile.
_SECONDS_PER_WRITE = 0.3
_DELETE_UNUSED_ROWS = {MEDIA: unused.delete_unused_media, FEATURES: unused.delete_unused_shards}


@dataclass
class Freed:
    files: int = 0
    bytes: int = 0
    # Why others are still there.
    waiting: list[str] = field(default_factory=list)

    def sentences(self, verb: str = "Freed") -> list[str]:
        return [f"{verb} {_size(self.bytes)} in {counted(self.files, 'file')}.", *self.waiting]


def _size(count: float) -> str:
    for unit, size in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return counted(int(count), "byte")


class _MustWait(Exception):
    """Its message says for what."""


def _declared() -> list[StorageFolder]:
    return list(chain.from_iterable(hooks("STORAGE_FOLDERS")))


def _require_no_writer(folder: str) -> None:
    kinds = [kind for one in _declared() if one.name == folder for kind in one.jobs]
    own = job.pk if (job := current_job()) else 0
    running = Job.objects.filter(state=Job.State.RUNNING, kind__in=kinds).exclude(pk=own)
    if pk := running.order_by("pk").values_list("pk", flat=True).first():
        raise _MustWait(f"Unused files in {folder}/ stay until job {pk}, which writes there, ends.")


@contextmanager
def _alone_in(folder: str, deadline: float) -> Iterator[None]:
    if time.monotonic() > deadline:
        raise _MustWait("More files are still to be removed.")
    with writing():
        # On SQLite, the transaction itself keeps every job from being claimed.
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(f"LOCK TABLE {Job._meta.db_table} IN SHARE ROW EXCLUSIVE MODE")
        _require_no_writer(folder)
        yield


def _unused(names: Iterable[str]) -> set[str]:
    given = set(names)
    return given.difference(*(hook(given) for hook in hooks("files_in_use")))


def free_discarded(progress: Progress = silent, *, seconds: float = math.inf) -> Freed:
    """Remove the files of deleted things, unless something else uses them."""
    freed, deadline = Freed(), time.monotonic() + seconds
    recover_dead_jobs()
    notes = DiscardedFile.objects.values_list("name", flat=True)
    with giving_way():
        for folder in sorted({name.partition("/")[0] for name in notes}):
            try:
                _free_folder(folder, deadline, freed, progress)
            except _MustWait as wait:
                freed.waiting.append(str(wait))
    # A shard that was written anew takes room, and its old files may be in use elsewhere.
    freed.bytes = max(0, freed.bytes)
    freed.waiting = list(dict.fromkeys(freed.waiting))
    if DiscardedFile.objects.exists():
        freed.waiting.append("A running server goes on by itself. Without one, run: groupcap gc")
    return freed


def _free_folder(folder: str, deadline: float, freed: Freed, progress: Progress) -> None:
    notes = DiscardedFile.objects.filter(name__startswith=f"{folder}/").order_by("pk")
    for note in notes.filter(name__endswith="/"):
        inside = [note.name + name for name in stored_files(note.name.rstrip("/"))]
        with _alone_in(folder, deadline):
            discard(inside)
            note.delete()
    files, total = notes.exclude(name__endswith="/"), notes.count()
    while batch := dict(files.values_list("name", "pk")[:_FILES_PER_WRITE]):
        progress("Removing files", max(0, total - notes.count()), total)
        if folder == FEATURES:
            _empty_unused_rows(list(batch), deadline, freed)
        with _alone_in(folder, deadline):
            going = _unused(batch)
            # The rows that name a file go first, so that no import finds one without its file.
            if going and folder in _DELETE_UNUSED_ROWS and _DELETE_UNUSED_ROWS[folder]():
                continue
            left = going - _remove(going, freed)
            files.filter(pk__in=[pk for name, pk in batch.items() if name not in left]).delete()


def _empty_unused_rows(names: list[str], deadline: float, freed: Freed) -> None:
    """Write anew each shard that holds deleted videos' features beside others'."""
    shards = unused.used_shards()
    for shard in shards.filter(Q(frames_file__in=among(names)) | Q(means_file__in=among(names))):
        try:
            if filled_rows(shard) <= unused.used_rows(shard):
                continue
            with _alone_in(FEATURES, deadline):
                for now in shards.filter(pk=shard.pk):
                    discard([now.frames_file, now.means_file])
                    keep_rows(now, unused.used_rows(now))
                    freed.bytes -= sum(map(default_storage.size, (now.frames_file, now.means_file)))
        except DamagedFileError as error:
            # Otherwise, somebody else has just written it anew.
            if shards.filter(Q(frames_file=error.name) | Q(means_file=error.name)).exists():
                record_faults({error.name: error.fault})
                freed.waiting.append(
                    f"{error.name} is {error.fault}, so deleted features may remain in its shard. "
                    "Repair or delete its feature set."
                )


def _remove(names: set[str], freed: Freed) -> set[str]:
    """Remove as many as the time of one transaction allows, and return those."""
    removed: set[str] = set()
    began = time.monotonic()
    for name in sorted(names):
        with suppress(FileNotFoundError):
            size = default_storage.size(name)
            default_storage.delete(name)
            freed.files, freed.bytes = freed.files + 1, freed.bytes + size
        _remove_empty_folders(name)
        removed.add(name)
        if time.monotonic() - began > _SECONDS_PER_WRITE:
            break
    DamagedFile.objects.filter(name__in=removed).delete()
    ReplacedFile.objects.filter(name__in=removed).delete()
    return removed


def _remove_empty_folders(name: str) -> None:
    for folder in Path(name).parents[:-2] if is_on_disk() else ():
        try:
            Path(default_storage.path(str(folder))).rmdir()
        except OSError:
            return


def _stray_files(progress: Progress) -> dict[str, set[str]]:
    """By folder, the stored files that no row names."""
    is_new = not Collection.objects.exists() and not Job.objects.exists()
    if is_new and any(stored_files(folder.name) for folder in _declared()):
        raise UserError(
            "The storage holds files, but this database has never been used. Check that "
            "DATABASE_URL names the database that they belong to. Nothing was removed."
        )
    ages: dict[str, timedelta] = defaultdict(timedelta)
    for folder in _declared():
        ages[folder.name] = max(ages[folder.name], folder.min_age)
    strays = {}
    for done, (name, age) in enumerate(sorted(ages.items())):
        progress("Listing stored files", done, len(ages))
        found = _unused(f"{name}/{path}" for path in stored_files(name))
        strays[name] = {one for one in found if not age or _is_older(one, age)}
    return strays


def _is_older(name: str, age: timedelta) -> bool:
    try:
        return default_storage.get_modified_time(name) < timezone.now() - age
    except FileNotFoundError:
        return False


def collect_garbage(progress: Progress = silent, *, seconds: float = math.inf) -> Freed:
    """Free all that nothing uses: what deletions, undone imports and killed jobs have left."""
    strays = _stray_files(progress)
    # A shard that is in use is looked at too, for rows that no video has any more.
    shards = FeatureShard.objects.values_list("means_file", flat=True)
    with giving_way():
        for some in chunks(chain(shards, *strays.values())):
            with writing():
                discard(some)
    sweep_drafts()
    sweep_scratch()
    _forget_deleted_words()
    return free_discarded(progress, seconds=seconds)


def _forget_deleted_words() -> None:
    """SQLite's search index keeps deleted captions' words until its segments are merged."""
    if connection.vendor == "sqlite":
        with writing(), connection.cursor() as cursor:
            cursor.execute("INSERT INTO curation_wordindex(curation_wordindex) VALUES ('optimize')")


def measure_garbage(progress: Progress = silent) -> Freed:
    """The whole files that `collect_garbage` would free. It changes nothing."""
    freed, strays = Freed(), _stray_files(progress)
    for name in DiscardedFile.objects.values_list("name", flat=True):
        inside = [name + path for path in stored_files(name[:-1])] if name[-1] == "/" else [name]
        strays.setdefault(name.partition("/")[0], set()).update(inside)
    for folder, names in sorted(strays.items()):
        try:
            _require_no_writer(folder)
        except _MustWait as wait:
            freed.waiting.append(str(wait))
            continue
        for name in _unused(names):
            with suppress(FileNotFoundError):
                freed.bytes += default_storage.size(name)
                freed.files += 1
    return freed
