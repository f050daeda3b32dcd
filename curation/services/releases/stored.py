"""A release's files in storage.

Each lies in the release's own folder, except the clips and the parts of features.npz. Those are
named by their content, so that a collection's releases share the ones that did not change.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from curation.core.checksums import DamagedFileError, Fault
from curation.core.formats.ids import SPLITS
from curation.core.release import ReleaseFolder
from curation.core.release.clip_names import stored_clip_name
from curation.core.release.manifest import (
    FEATURES,
    MANIFEST,
    clips_in,
    is_clip,
    read_manifest,
    split_file,
)
from curation.core.release.parts import feature_parts
from curation.models import Release
from curation.services.rows import lock_collection
from curation.storage import (
    check_file,
    fault_of,
    fetch_file,
    is_on_disk,
    local_folder,
    local_path,
    read_blocks,
    read_file,
    scratch_folder,
    store_file,
)
from groupcap_common.batches import chunks
from groupcap_common.progress import Progress
from jobs.fence import Superseded, writing

_PARTS_PER_WRITE = 50


def store_features(release: Release, path: Path, progress: Progress) -> None:
    """Store the parts of features.npz that the storage lacks or holds damaged, and list all."""
    done, size = 0, path.stat().st_size
    for part in feature_parts(path):
        progress("Storing features", done >> 20, size >> 20)
        name = f"releases/{release.collection_id}/features/{hashlib.sha256(part).hexdigest()}.bin"
        release.feature_parts.append(name)
        if fault_of(name):
            default_storage.save(name, ContentFile(part))
        done += len(part)


def store_clip(release: Release, path: Path, name: str) -> None:
    """Store one of the clips that the manifest lists, unless the storage holds it sound."""
    (stored,) = _stored_names(release, name)
    if fault_of(stored):
        store_file(path, stored)


def stored_clip(release: Release, video_id: str) -> str | None:
    """The stored name of a video's clip. None where the release has none, or has lost it."""
    name = clips_in(release.manifest).get(video_id)
    if name is None or video_id in release.removed_clips:
        return None
    return _stored_names(release, name)[0]


def removed_files(release: Release) -> set[str]:
    """The files that takedowns have removed."""
    return {clips_in(release.manifest)[video_id] for video_id in release.removed_clips}


def shared_files(release: Release) -> set[str]:
    """Its stored files that are named by their content."""
    clips = (stored_clip(release, video_id) for video_id in clips_in(release.manifest))
    return {*release.feature_parts, *filter(None, clips)}


def discard_shared_files(unsaved: Release) -> None:
    """Remove the clips and parts of a release that failed, except those that a saved one has too.

    One that is being made may have found them stored. It looks again, under the same lock.
    """

    def unused(names: Iterable[str]) -> set[str]:
        releases = Release.objects.filter(collection=unsaved.collection)
        return set(names).difference(*map(shared_files, releases))

    # A superseded job may not write, and leaves them to the next attempt or to `gc`.
    with suppress(Superseded):
        for some in chunks(unused(shared_files(unsaved)), _PARTS_PER_WRITE):
            with writing():
                lock_collection(unsaved.collection)
                for name in unused(some):
                    default_storage.delete(name)


def blocks_of(release: Release, name: str) -> Iterator[bytes]:
    """One of the release's files, unchecked."""
    for stored in _stored_names(release, name):
        yield from read_blocks(stored)


def size_of(release: Release, name: str) -> int:
    if name == MANIFEST:
        return default_storage.size(f"{release.folder}/{MANIFEST}")
    return release.manifest["files"][name]["bytes"]


def check_release_file(release: Release, name: str) -> None:
    """Raise `DamagedFileError` unless the file is as it was released."""
    if name == MANIFEST:
        stored = f"{release.folder}/{MANIFEST}"
        if json.loads(read_file(stored)) != release.manifest:
            raise DamagedFileError(stored, Fault.ALTERED)
    elif is_shared(release, name):
        for stored in _stored_names(release, name):
            check_file(stored)
    else:
        check_file(f"{release.folder}/{name}", release.manifest["files"][name]["sha256"])


def public_problems(release: Release) -> list[str]:
    """A sentence for each of the release's files that is not as it was released."""
    problems = []
    for name in _kept_files(release):
        try:
            check_release_file(release, name)
        except DamagedFileError as error:
            if error.fault != Fault.ALTERED:
                problems.append(f"{name} is {error.fault}.")
            elif name == MANIFEST:
                problems.append(f"{name} is not the one that was released.")
            else:
                problems.append(f"{name} has changed: its SHA-256 differs.")
    return problems


def write_out(release: Release, folder: Path, *, clips: bool = True) -> None:
    """Put the release's files in a folder, unchecked. It then lacks those that are lost."""
    for name in _kept_files(release):
        if not clips and is_clip(name):
            continue
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with (folder / name).open("wb") as file:
                file.writelines(blocks_of(release, name))
        except DamagedFileError:
            (folder / name).unlink()


@contextmanager
def local_release(
    release: Release, *, features: bool = True, clips: bool = False
) -> Iterator[Path]:
    """The release as a folder to read, unchecked. It may lack the features and clips, if off."""
    if (features and release.feature_parts) or (clips and clips_in(release.manifest)):
        with scratch_folder() as folder:
            write_out(release, folder, clips=clips)
            yield folder
        return
    names = [n for n in release.files if (features or n != FEATURES) and not is_clip(n)]
    with local_folder(release.folder, names) as folder:
        yield folder


class StoredFolder(ReleaseFolder):
    """A stored release. Each clip is fetched and checked when it is first asked for."""

    def __init__(self, release: Release, path: Path, stack: ExitStack) -> None:
        super().__init__(path, read_manifest(path), {s: path / split_file(s) for s in SPLITS})
        self._release, self._stack = release, stack
        self._fetched: dict[str, Path] = {}

    @property
    def clip_ids(self) -> list[str]:
        return [video for video in super().clip_ids if video not in self._release.removed_clips]

    def clip(self, video_id: str) -> Path | None:
        if (stored := stored_clip(self._release, video_id)) is None:
            return None
        if is_on_disk():
            return local_path(stored)
        if stored not in self._fetched:
            path = self._scratch / Path(stored).name
            fetch_file(stored, path)
            self._fetched[stored] = path
        return self._fetched[stored]

    @cached_property
    def _scratch(self) -> Path:
        return self._stack.enter_context(scratch_folder())


def files_of(release: Release) -> set[str]:
    """The stored names of all that a release needs. Other releases may need some of them too."""
    public = {stored for name in _kept_files(release) for stored in _stored_names(release, name)}
    return public | {f"{release.answers_folder}/{name}" for name in release.answers_files}


def is_shared(release: Release, name: str) -> bool:
    """Whether one of the release's files is stored by content, and not in its folder."""
    return is_clip(name) or (name == FEATURES and bool(release.feature_parts))


def _kept_files(release: Release) -> list[str]:
    removed = removed_files(release)
    return [name for name in release.files if name not in removed]


def _stored_names(release: Release, name: str) -> list[str]:
    """What to join, in order, to get one of the release's files."""
    if is_clip(name):
        return [stored_clip_name(release.collection_id, release.manifest["files"][name]["sha256"])]
    if name == FEATURES and release.feature_parts:
        return list(release.feature_parts)
    return [f"{release.folder}/{name}"]
