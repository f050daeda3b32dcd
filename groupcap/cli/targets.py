"""Tell whether a command's argument names a folder of groups or a collection."""

from pathlib import Path

from groupcap_common.errors import InputError


def is_folder_of_groups(folder: Path) -> bool:
    """A folder of videos often has the name of its collection, and must not hide it."""
    from curation.core.release import open_release

    if not folder.is_dir() or (folder / "manifest.json").is_file():
        return folder.is_dir()
    try:
        open_release(folder)
    except InputError:
        return folder.name != str(folder)
    return True
