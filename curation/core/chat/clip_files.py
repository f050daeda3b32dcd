"""The clips of groups' videos, found in a folder or a release."""

from collections.abc import Iterable
from contextlib import nullcontext
from functools import cache
from pathlib import Path

from curation.core.chat.messages import ClipFile
from curation.core.checksums import hash_file
from curation.core.formats.clip_features import clips_of_groups
from curation.core.formats.groups import Group
from curation.core.release.clip_paths import clip_paths
from groupcap_common.errors import InputError


def clips_in_folder(folder: Path, groups: Iterable[Group] = ()) -> dict[str, ClipFile]:
    """By video id. A group's clip that has no file of its own is a stretch of its source's."""
    files, file_hash = clip_paths(folder), cache(_file_hash)

    def clip(path: Path, start: float | None = None, end: float | None = None) -> ClipFile:
        content = lambda: f"{file_hash(path)}:{start}:{end}"  # noqa: E731
        return ClipFile(content, lambda: nullcontext(path), start, end)

    stretches = {
        one.video_id: clip(files[one.source_video_id], one.start, one.end)
        for one in clips_of_groups(groups)
        if one.source_video_id and one.source_video_id in files
    }
    return stretches | {video: clip(path) for video, path in files.items()}


def _file_hash(path: Path) -> str:
    try:
        return hash_file(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
