"""What a repository's earlier commits hold. Whoever may read the repository can read them all."""

import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from curation.core.formats.ids import SPLITS
from curation.core.hub.repository import Repository
from curation.core.release import ReleaseFolder, open_release
from curation.core.release.manifest import MANIFEST, VIDEO_CAPTIONS, read_manifest, split_file
from groupcap_common.errors import InputError

# Why a release may not be passed on, to follow "Version 2". Blank if it may.
Obstacle = Callable[[ReleaseFolder], str]

_PART_TITLE = re.compile(r"Upload part of version (\d+)")


def commit_title(version: int, *, is_last: bool) -> str:
    return f"Release version {version}" if is_last else f"Upload part of version {version}"


def unfinished_versions(history: dict[str, str]) -> set[int]:
    """Those of which some clips were committed, and the rest never."""
    begun = {int(found[1]) for found in map(_PART_TITLE.fullmatch, history.values()) if found}
    return {one for one in begun if commit_title(one, is_last=True) not in history.values()}


def manifest_at(repository: Repository, commit: str, folder: Path) -> dict[str, Any] | None:
    """Fetch a commit's manifest into a folder. None where it has none that is a release's."""
    if repository.fetch(commit, MANIFEST, into=folder) is None:
        return None
    try:
        return read_manifest(folder)
    except InputError:
        return None


def history_obstacles(
    repository: Repository, history: dict[str, str], release: ReleaseFolder, obstacle: Obstacle
) -> Iterator[str]:
    """A sentence for each earlier version in the repository that should not be passed on."""
    assert release.manifest is not None
    for version in sorted(unfinished_versions(history) - {release.manifest["facts"]["version"]}):
        yield f"Version {version} was left half uploaded, so its clips cannot be checked."
    seen = [release.manifest]
    for commit, title in reversed(history.items()):
        if _PART_TITLE.fullmatch(title):
            continue
        with tempfile.TemporaryDirectory() as place:
            manifest = manifest_at(repository, commit, Path(place))
            if manifest is None or manifest in seen:
                continue
            seen.append(manifest)
            for name in (*map(split_file, SPLITS), VIDEO_CAPTIONS):
                repository.fetch(commit, name, into=Path(place))
            try:
                earlier = open_release(place)
                has_answers = any(line.caption for line in earlier.lines("test"))
                if has_answers and release.test_withheld:
                    reason = "holds the test captions that are now withheld"
                else:
                    reason = obstacle(earlier)
            except InputError:
                reason = "is damaged, so it cannot be checked"
        if reason:
            yield f"Version {manifest['facts'].get('version')} {reason}."
