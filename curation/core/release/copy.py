"""Copying a release to another folder."""

import shutil
from pathlib import Path

from curation.core.release.staging import is_free, publish, staged, taken
from curation.core.release.verify import verified_files

__all__ = ["copy_folder"]


def copy_folder(source: Path, target: Path) -> None:
    """Whole or not at all, into a new or empty folder. A damaged release is refused first."""
    names = verified_files(source, "copied")
    if not is_free(target):
        raise taken(target)
    with staged(target) as stage:
        for name in names:
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, stage / name)
        if not publish(stage, target):
            raise taken(target)
