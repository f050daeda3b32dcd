"""A release: the immutable folder that a benchmark is published as, and trained from."""

from curation.core.release.folder import ReleaseFolder, open_release
from curation.core.release.manifest import FORMAT_VERSION, ReleaseFacts

__all__ = ["FORMAT_VERSION", "ReleaseFacts", "ReleaseFolder", "open_release"]
