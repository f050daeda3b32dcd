"""The videos around a group. Groups overlap, and videos that are grouped together look alike."""

from collections import Counter
from collections.abc import Sequence

# So that a video that is in thousands of groups does not make the work quadratic.
_MAX_GROUPS_PER_VIDEO = 20


def linked_videos(groups: Sequence[Sequence[str]], limit: int) -> list[dict[str, float]]:
    """Each group's own videos and up to `limit` others, with the chance of reaching each.

    The walk goes to one of the group's videos, then to a group of that video, then to a member.
    """
    groups_of: dict[str, list[tuple[str, ...]]] = {}
    for members in sorted({tuple(sorted(group)) for group in groups}):
        for video in members:
            groups_of.setdefault(video, []).append(members)
    found = []
    for group in groups:
        chances: dict[str, float] = dict.fromkeys(group, 0.0)
        for video in group:
            linked = groups_of[video][:_MAX_GROUPS_PER_VIDEO] if limit else [tuple(group)]
            for members in linked:
                for other in members:
                    step = 1 / (len(group) * len(linked) * len(members))
                    chances[other] = chances.get(other, 0.0) + step
        own = {video: chances.pop(video) for video in group}
        found.append(own | dict(Counter(chances).most_common(limit)))
    return found
