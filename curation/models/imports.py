from django.conf import settings
from django.db import models

from curation.models.captions import Caption
from curation.models.collections import Collection
from curation.models.features import FeatureSet, FeatureShard
from curation.models.groups import Group
from curation.models.videos import Clip, MediaFile, Video


class Import(models.Model):
    """One import into a collection. Its changes say how to take it back."""

    class State(models.TextChoices):
        # It is running, or it was stopped midway.
        UNFINISHED = "unfinished"
        FINISHED = "finished"
        UNDOING = "undoing", "Partly undone"
        UNDONE = "undone"

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="imports")
    # Counted from 1 within its collection.
    number = models.PositiveIntegerField()
    # What was imported, in words.
    title = models.CharField(max_length=300)
    # A hash of the request. The same request continues an import that was stopped.
    key = models.CharField(max_length=32)
    replaces = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.UNFINISHED)
    # The job that last worked on it.
    job = models.BigIntegerField(null=True)
    # The highest ids of videos' captions, groups and scores when it began.
    last_video_caption = models.BigIntegerField(default=0)
    last_group = models.BigIntegerField(default=0)
    last_score = models.BigIntegerField(default=0)
    # What it added and changed, as counts. It is filled in when the import ends or is undone.
    summary = models.JSONField(null=True)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)
    undone_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["collection", "number"], name="one_import_a_number")
        ]

    def __str__(self) -> str:
        return f"Import {self.number}"


def _sparse_index(field: str) -> models.Index:
    is_set = models.Q(**{f"{field}__isnull": False})
    return models.Index(fields=[field], condition=is_set, name=f"changes_by_{field}")


class ImportChange(models.Model):
    """One part of one row, before and after an import.

    Where the two are equal, the import brought what was there already. That keeps the thing in
    place when the import that first brought it is undone.
    """

    class Part(models.TextChoices):
        # Whether the video, group, caption or feature set is there.
        EXISTS = "exists"
        # Of a video.
        PLACE = "place"
        URL = "url"
        LENGTH = "length"
        SPLIT = "split"
        MEDIA = "media"
        CLIP = "clip"
        IS_SOURCE = "is_source"
        COPY_OF = "copy_of"
        # Before: the rows that were removed. After: the ids of those that were there already.
        CAPTIONS = "captions"
        # Before: the machine captions that were removed with its clip.
        DESCRIBED = "described"
        # Of a video in a feature set: its shard, row and content key, and whether it was cut.
        FEATURES = "features"
        # Of a group.
        IN_USE = "in_use"
        FROZEN = "frozen"
        # Of the collection.
        IMPORTED_KEYS = "imported_keys"
        DESCRIPTION = "description"
        LICENSE = "license"
        SOURCES = "sources"
        AUTHORS = "authors"
        HOMEPAGE = "homepage"
        CONTACT = "contact"
        CITATION = "citation"
        VIDEO_LICENSE = "video_license"
        ANNOTATORS = "annotators"
        INTENDED_USE = "intended_use"
        LIMITS = "limits"
        BIASES = "biases"
        ETHICS = "ethics"
        PERSONAL_DATA = "personal_data"
        SOCIAL_IMPACT = "social_impact"
        GENERATED = "generated"
        LANGUAGE = "language"

    record = models.ForeignKey(Import, models.CASCADE, related_name="changes", db_index=False)
    part = models.CharField(max_length=15, choices=Part)
    video = models.ForeignKey(Video, models.CASCADE, null=True, related_name="+", db_index=False)
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="+", db_index=False)
    caption = models.ForeignKey(
        Caption, models.CASCADE, null=True, related_name="+", db_index=False
    )
    feature_set = models.ForeignKey(
        FeatureSet, models.CASCADE, null=True, related_name="+", db_index=False
    )
    # JSON, as text: a row is written for each video, and the database never looks inside.
    before = models.TextField()
    after = models.TextField()
    # The stored files that `before` names. They are in use for as long as this row lasts.
    media = models.ForeignKey(
        MediaFile, models.PROTECT, null=True, related_name="import_changes", db_index=False
    )
    clip = models.ForeignKey(
        Clip, models.PROTECT, null=True, related_name="import_changes", db_index=False
    )
    shard = models.ForeignKey(
        FeatureShard, models.PROTECT, null=True, related_name="import_changes", db_index=False
    )

    class Meta:
        indexes = [
            models.Index(fields=["record", "part"], name="changes_by_part"),
            *map(_sparse_index, ["video", "group", "caption", "feature_set"]),
            *map(_sparse_index, ["media", "clip", "shard"]),
        ]

    def __str__(self) -> str:
        return f"{self.part} in import {self.record_id}"
