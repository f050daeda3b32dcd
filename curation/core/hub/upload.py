"""Publishing a release. Only a whole, checked version gets its tag, and a tag never moves."""

import hashlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from curation.core.hub.history import (
    Obstacle,
    commit_title,
    history_obstacles,
    manifest_at,
    unfinished_versions,
)
from curation.core.hub.names import parse_address, tag_of
from curation.core.hub.options import PublishOptions
from curation.core.hub.repository import LOG_IN, RemoteFile, Repository, connected, own_token
from curation.core.release import ReleaseFolder, open_release
from curation.core.release.manifest import CARD, MANIFEST, checksum, is_answers_copy, is_clip
from curation.core.release.verify import is_clutter, verified_files
from groupcap_common.errors import Conflict, TemporaryError, UserError
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import some_of

# The hub times out on a commit of thousands of files, and also limits the commits in an hour.
FILES_PER_COMMIT = 250


@dataclass
class Publication:
    url: str
    repository: str
    version: int
    tag: str
    commit: str = ""
    public: bool = False
    # False where the hub had this very version already.
    new: bool = False
    uploaded: int = 0
    deleted: int = 0
    warnings: list[str] = field(default_factory=list)


def publish_release(
    folder: Path | str,
    name: str,
    options: PublishOptions | None = None,
    *,
    obstacle: Obstacle = lambda release: "",
    progress: Progress = silent,
) -> Publication:
    """Upload a release's folder to the repository `owner/name`, going on from any earlier try."""
    options = options or PublishOptions()
    name, named_version = parse_address(name)
    if named_version:
        raise UserError(f"The tag comes from the release's version, so name only {name}.")
    progress("Checking the release")
    release = _publishable(Path(folder), obstacle)
    version = _manifest(release)["facts"]["version"]
    if not (token := own_token()):
        raise UserError(f"Publishing needs a hub token that may write. {LOG_IN}.")
    with connected(name, token) as repository:
        # Even one that is to be public starts private, so that nobody sees half of it.
        if (head := repository.head()) is None:
            repository.create_private()
            if (head := repository.head()) is None:
                raise UserError(f"{name} exists, but this token may not read it.")
        if not head.is_private and not options.public:
            raise UserError(
                f"{name} is public, so nothing was uploaded. Add --public to publish there, or "
                "name another repository."
            )
        result = Publication(repository.url, name, version, tag_of(version))
        tagged, history = repository.versions(), repository.history()
        _check_version(repository, release, tagged)
        if exposed := " ".join(history_obstacles(repository, history, release, obstacle)):
            if options.public and head.is_private:
                raise UserError(
                    f"{name} stays private, since its history would become public too. {exposed} "
                    "Publish to a new repository."
                )
            result.warnings.append(f"The readers of {name} can read its history. {exposed}")
        if version in tagged:
            result.commit = tagged[version]
        else:
            remote = repository.files(head.commit)
            stale, kept = _leftovers(repository, head.commit, remote, history, release, options)
            changes = _changes(release, remote, stale)
            result.commit = _upload(repository, head.commit, release, changes, obstacle, progress)
            _tag(repository, result.commit, release)
            result.new, result.uploaded = True, len(changes) - len(stale)
            result.deleted = len(stale)
            if kept:
                result.warnings.append(f"Files that groupcap did not upload stay: {some_of(kept)}.")
        if options.public and head.is_private:
            repository.make_public()
        result.public = options.public
    return result


def _manifest(release: ReleaseFolder) -> dict[str, Any]:
    assert release.manifest is not None
    return release.manifest


def _publishable(folder: Path, obstacle: Obstacle) -> ReleaseFolder:
    verified_files(folder, "published")
    release = open_release(folder)
    version = _manifest(release)["facts"].get("version")
    if type(version) is not int or version < 1:
        raise UserError(f"The release's version is {version!r}, where a tag needs 1 or more.")
    if is_answers_copy(_manifest(release)):
        raise UserError(
            "This is the private copy of a release, with its withheld test captions. It is never "
            "published. Publish the release itself."
        )
    _refuse(release, obstacle)
    return release


def _refuse(release: ReleaseFolder, obstacle: Obstacle) -> None:
    if reason := obstacle(release):
        raise Conflict(
            f"Version {_manifest(release)['facts']['version']} {reason}, so it is not published. "
            "Make a new release, and publish that."
        )


def _check_version(repository: Repository, release: ReleaseFolder, tagged: dict[int, str]) -> None:
    version = _manifest(release)["facts"]["version"]
    if version in tagged:
        if differing := _differing(release, repository.files(tagged[version])):
            raise Conflict(
                f"{repository.name} has another release under the tag {tag_of(version)}, and a "
                f"tag is never moved. They differ in {some_of(differing)}. Make a new version, "
                "or name another repository."
            )
    elif version < (newest := max(tagged, default=0)):
        raise Conflict(
            f"{repository.name} is at version {newest}, and version {version} would take it back. "
            "Publish versions in their order, or name another repository."
        )


def _leftovers(
    repository: Repository,
    commit: str,
    remote: Mapping[str, RemoteFile],
    history: dict[str, str],
    release: ReleaseFolder,
    options: PublishOptions,
) -> tuple[list[str], list[str]]:
    """The repository's files that this release lacks: those of earlier versions, and the rest."""
    with tempfile.TemporaryDirectory() as place:
        earlier = manifest_at(repository, commit, Path(place))
    names = {name for name in remote if not is_clutter(name)}
    ours = {MANIFEST, *earlier["files"]} if earlier else {CARD}
    if unfinished_versions(history):
        ours.update(filter(is_clip, names))
    if earlier is None and (foreign := sorted(names - ours)):
        raise UserError(
            f"{repository.name} holds files that are no groupcap release ({some_of(foreign)}), "
            "so nothing was uploaded. Name a new or empty repository."
        )
    manifest = _manifest(release)
    theirs = earlier["facts"].get("name") if earlier else manifest["facts"]["name"]
    if theirs != manifest["facts"]["name"] and not options.renamed:
        raise UserError(
            f"{repository.name} holds {theirs!r}, and this is {manifest['facts']['name']!r}. If "
            "they are one data set, add --renamed. If not, name another repository."
        )
    extra = names - {MANIFEST, *manifest["files"]}
    return sorted(extra & ours), sorted(extra - ours)


def _changes(
    release: ReleaseFolder, remote: Mapping[str, RemoteFile], stale: Sequence[str]
) -> list[tuple[str, Path | None]]:
    """Each file to add, or without a path to delete. The clips come first."""
    changes: list[tuple[str, Path | None]] = [(name, None) for name in stale]
    changes += [(name, release.path / name) for name in _differing(release, remote)]
    return sorted(changes, key=lambda change: not is_clip(change[0]))


def _differing(release: ReleaseFolder, remote: Mapping[str, RemoteFile]) -> list[str]:
    """The release's files that the repository lacks, or holds with other content."""
    files = _manifest(release)["files"] | {MANIFEST: checksum(release.path / MANIFEST)}
    return [
        name
        for name, entry in files.items()
        if name not in remote or not _is_same(release.path / name, entry, remote[name])
    ]


def _is_same(path: Path, entry: Mapping[str, Any], remote: RemoteFile) -> bool:
    if remote.size != entry["bytes"]:
        return False
    if remote.sha256:
        return bool(remote.sha256 == entry["sha256"])
    content = path.read_bytes()
    blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False)
    is_as_released = hashlib.sha256(content).hexdigest() == entry["sha256"]
    return is_as_released and blob.hexdigest() == remote.blob_id


def _upload(
    repository: Repository,
    commit: str,
    release: ReleaseFolder,
    changes: Sequence[tuple[str, Path | None]],
    obstacle: Obstacle,
    progress: Progress,
) -> str:
    """Returns the last commit, in which all files other than clips change together."""
    version = _manifest(release)["facts"]["version"]
    for start, end in _batches(len(changes)):
        progress("Uploading files", start, len(changes))
        if is_last := end == len(changes):
            # An upload can take hours, in which a video may have been taken down.
            _refuse(release, obstacle)
        added = {name: path for name, path in changes[start:end] if path}
        deleted = [name for name, path in changes[start:end] if not path]
        commit = repository.commit(commit, commit_title(version, is_last=is_last), added, deleted)
    return commit


def _batches(count: int) -> Iterator[tuple[int, int]]:
    """Only the first may be short."""
    for end in reversed(range(count, 0, -FILES_PER_COMMIT)):
        yield max(end - FILES_PER_COMMIT, 0), end


def _tag(repository: Repository, commit: str, release: ReleaseFolder) -> None:
    if differing := _differing(release, repository.files(commit)):
        raise TemporaryError(
            f"After the upload, the hub's copy differs from the release in {some_of(differing)}, "
            "so it got no tag. Try again."
        )
    repository.tag(_manifest(release)["facts"]["version"], commit)
