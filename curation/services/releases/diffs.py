"""What changed between two stored releases, and whether one is intact, for pages and the API."""

from functools import lru_cache
from typing import Any

from curation.core.formats.groups import Group
from curation.core.release import ReleaseDiff, diff_releases
from curation.models import Release
from curation.services.deferred import deferred, find_row
from curation.services.releases.versions import check_release, opened_release
from curation.services.releases.withholding import Readable

CHANGES = ("added", "removed", "changed")
# These differ between any two versions.
_BOOKKEEPING = ("version", "created")


@deferred("release-check", "Check the release's files")
def release_problems(readable: Readable, release: int) -> dict[str, Any]:
    return {"problems": check_release(find_row(readable.collection.releases, release))}


@deferred("release-diff", "Compare two releases")
def compare_releases(
    readable: Readable, old: int, new: int, split: str = "", change: str = ""
) -> dict[str, Any]:
    """The `splits`, `facts` and `files` that differ, and as `items` the groups that do.

    It reads the public files only. The last few are remembered, so that paging reads no file.
    """
    before, after = (find_row(readable.collection.releases, pk) for pk in (old, new))
    summary, rows = _compare(before, after, (before.folder, after.folder))
    chosen = [row for row in rows if split in ("", row["split"]) and change in ("", row["change"])]
    return summary | {"any_group_differs": bool(rows), "items": chosen}


@lru_cache(maxsize=2)
def _compare(
    old: Release, new: Release, folders: tuple[str, str]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    with (
        opened_release(old, features=False) as before,
        opened_release(new, features=False) as after,
    ):
        diff = diff_releases(before, after)
    splits: dict[str, dict[str, int | bool]] = {
        name: {change: len(getattr(split, change)) for change in CHANGES}
        | {"unchanged": split.unchanged, "captions_compared": split.captions_compared}
        for name, split in diff.splits.items()
    }
    facts = {
        name: {"before": was, "after": now}
        for name, (was, now) in diff.facts.items()
        if name not in _BOOKKEEPING
    }
    return {"splits": splits, "facts": facts, "files": diff.files}, _rows(diff)


def _rows(diff: ReleaseDiff) -> list[dict[str, Any]]:
    rows = []
    for name, split in diff.splits.items():
        rows += [_row(name, "changed", c.before, c.after, c.changes) for c in split.changed]
        rows += [_row(name, "removed", group, None) for group in split.removed]
        rows += [_row(name, "added", None, group) for group in split.added]
    return rows


def _row(
    split: str,
    change: str,
    before: Group | None,
    after: Group | None,
    differs_in: tuple[str, ...] = (),
) -> dict[str, Any]:
    """A side is None where that release lacks the group."""
    latest = after or before
    return {
        "split": split,
        "change": change,
        "group_id": latest and latest.group_id,
        "differs_in": differs_in,
        "before": before and {"captions": before.captions, "videos": before.video_ids},
        "after": after and {"captions": after.captions, "videos": after.video_ids},
    }
