from django.db import models
from django.db.models import QuerySet

from curation.models.videos import Clip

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
    # A union and not OR, so that either database looks each file up in its own index.
    first, *others = (
        Clip.objects.filter(**{f"{file}__in": names}).values("pk") for file in files or CLIP_FILES
    )
    return Clip.objects.filter(pk__in=first.union(*others))
