from django.db import models
from django.db.models import Q, QuerySet

from curation.models.videos import Clip, MediaFile

# A clip's stored files. The first two are made from the third.
CLIP_FILES = ("playable_file", "poster_file", "media__file")


class DamagedFile(models.Model):
    """A stored clip or shard that was last seen missing or altered. Repairing it deletes this."""

    name = models.CharField(max_length=200, unique=True)
    fault = models.CharField(max_length=30)

    def __str__(self) -> str:
        return self.name


def damaged_clips(*files: str) -> QuerySet[Clip]:
    """The clips of which one of these files, or else any file, is on record as damaged."""
    names = DamagedFile.objects.values("name")
    # No join, so that each file is looked up in its own index.
    lookups = {
        "playable_file": Q(playable_file__in=names),
        "poster_file": Q(poster_file__in=names),
        "media__file": Q(media__in=MediaFile.objects.filter(file__in=names)),
    }
    return Clip.objects.filter(Q(*(lookups[file] for file in files or CLIP_FILES), _connector=Q.OR))
