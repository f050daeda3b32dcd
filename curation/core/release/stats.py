"""A release's numbers by split, for the `stats` command and for reports alike."""

from collections.abc import Sequence
from typing import Any

from curation.core.formats.groups import Group, stats_of_groups
from curation.core.formats.ids import SPLITS
from curation.core.release.folder import ReleaseFolder


def release_stats(release: ReleaseFolder) -> dict[str, dict[str, Any]]:
    return {
        split: split_stats(
            release.groups(split), withheld=release.test_withheld and split == "test"
        )
        for split in SPLITS
    }


def split_stats(groups: Sequence[Group], *, withheld: bool) -> dict[str, Any]:
    """Of withheld captions, even the number is unknown."""
    stats = stats_of_groups(groups)
    if withheld:
        stats.update(captions=None, unique_captions=None, model_captions=None)
    return stats
