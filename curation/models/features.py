from django.db import models

from curation.models.collections import Collection
from curation.models.videos import Video


class FeatureSet(models.Model):
    """One encoder's frame features for a collection."""

    class Kind(models.TextChoices):
        VIDEO = "video", "Encoded from the frames"
        TEXT = "text", "Encoded from the captions"
        IMPORTED = "imported", "Imported"

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="feature_sets")
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=10, choices=Kind)
    # The name or folder that loads the encoder again, and how many frames it reads.
    encoder = models.CharField(max_length=500, blank=True)
    frames = models.PositiveIntegerField(null=True)
    has_text_tower = models.BooleanField(default=False)
    signature = models.CharField(max_length=500, blank=True)
    width = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["collection", "name"], name="one_feature_set_a_name")
        ]

    def __str__(self) -> str:
        return self.name


class FeatureShard(models.Model):
    """The arrays of one chunk of videos. The means lie apart, as grouping reads nothing else."""

    frames_file = models.CharField(max_length=200)
    means_file = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.frames_file


class FeatureEntry(models.Model):
    """Where one video's features lie."""

    feature_set = models.ForeignKey(FeatureSet, models.CASCADE, related_name="entries")
    video = models.ForeignKey(Video, models.CASCADE, related_name="feature_entries")
    shard = models.ForeignKey(FeatureShard, models.PROTECT, related_name="entries")
    row = models.PositiveIntegerField()
    # A hash of the encoder and its input. The same input is never encoded twice.
    content_key = models.CharField(max_length=32, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["feature_set", "video"], name="one_entry_a_video")
        ]

    def __str__(self) -> str:
        return self.content_key
