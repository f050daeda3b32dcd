"""A release: the immutable folder that a benchmark is published as, and trained from."""

from curation.core.release.archive import MAX_ARCHIVE_BYTES, unzip_release, zip_blocks, zip_release
from curation.core.release.copy import copy_folder
from curation.core.release.diff import GroupChange, ReleaseDiff, SplitDiff, diff_releases
from curation.core.release.folder import ReleaseFolder, open_release
from curation.core.release.manifest import FORMAT_VERSION, ReleaseFacts
from curation.core.release.verify import verify_release
from curation.core.release.write import write_release

__all__ = [
    "FORMAT_VERSION",
    "MAX_ARCHIVE_BYTES",
    "GroupChange",
    "ReleaseDiff",
    "ReleaseFacts",
    "ReleaseFolder",
    "SplitDiff",
    "copy_folder",
    "diff_releases",
    "open_release",
    "unzip_release",
    "verify_release",
    "write_release",
    "zip_blocks",
    "zip_release",
]
