"""Finding the clips in a folder that may be a release."""

from pathlib import Path

from curation.core.formats.missing import id_within
from curation.core.media import scan_folder
from curation.core.release.folder import open_release
from curation.core.release.manifest import CLIPS, FORMAT, MANIFEST, clips_in, read_manifest


def clip_paths(folder: Path) -> dict[str, Path]:
    """By video id, the video files in a release, in its folder of clips, or in any other folder."""
    folder = folder.resolve()
    for home in (folder, folder.parent) if folder.name == CLIPS else (folder,):
        if holds_clips(home):
            return open_release(home).clips()
    files = scan_folder(folder).files
    return {id_within(name): path for name, path in files.items()} | files


def holds_clips(folder: Path) -> bool:
    # Another program's manifest may lie among a user's videos.
    if not (folder / MANIFEST).is_file() or FORMAT.encode() not in _start(folder / MANIFEST):
        return False
    return bool(clips_in(read_manifest(folder)))


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(200)
