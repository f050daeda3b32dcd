"""How far a collection has come, in counts."""

from django.db.models import Count, Q

from curation.models import Collection, Group
from curation.services.groups import current_groups
from curation.services.videos import listed_videos

__all__ = ["group_counts", "video_counts"]


def video_counts(collection: Collection) -> dict[str, int]:
    return listed_videos(collection).aggregate(
        videos=Count("pk"),
        playable=Count("clip"),
        with_captions=Count("pk", filter=Q(caption_count__gt=0)),
        unplayable=Count("pk", filter=~Q(media_error="")),
        blank=Count("pk", filter=Q(clip__blank=True)),
        duplicates=Count("copy_of"),
    )


def group_counts(collection: Collection) -> dict[str, int]:
    """The number in each state, in all, and with any caption."""
    states = dict(current_groups(collection).values_list("state").annotate(Count("pk")))
    counts = {state: states.get(state, 0) for state in Group.State.values}
    total = sum(counts.values())
    return {"groups": total, "captioned": total - counts[Group.State.UNCAPTIONED], **counts}
