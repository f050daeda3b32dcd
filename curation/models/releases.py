from typing import Any

from django.conf import settings
from django.db import models

from curation.models.collections import Collection


class Release(models.Model):
    """An immutable set of files in storage. `services.releases.stored` reads them."""

    collection = models.ForeignKey(Collection, models.PROTECT, related_name="releases")
    version = models.PositiveIntegerField()
    folder = models.CharField(max_length=200)
    # A hash of all that went in. Releasing the same content again makes no new version.
    content_hash = models.CharField(max_length=64)
    manifest = models.JSONField()
    # The names of its files, the manifest's among them.
    files = models.JSONField()
    # The stored files that make up features.npz, in order. Other releases may share them.
    # Empty where that file lies whole in the folder, or there is none.
    feature_parts = models.JSONField(default=list)
    # The ids of the videos whose clips a takedown has removed. The manifest still lists them.
    removed_clips = models.JSONField(default=list)
    # Set when the test captions are withheld: a private folder with them, to score against.
    answers_folder = models.CharField(max_length=200, blank=True)
    answers_files = models.JSONField(default=list)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["collection", "version"], name="one_release_a_version")
        ]

    def __str__(self) -> str:
        return f"{self.collection} v{self.version}"

    @property
    def certificate(self) -> dict[str, Any] | None:
        """What people found of its lines, if it is the certified copy of an earlier version."""
        return self.manifest["facts"].get("certificate")


class ReleaseReport(models.Model):
    """A release's statistics for a paper. `services.releases.reporting` makes and reads it."""

    release = models.OneToOneField(Release, models.CASCADE, related_name="+")
    options = models.JSONField()
    # Each file's stored name, which is derived from its content. Other reports may share it.
    files = models.JSONField()
    # The groups that it shows, with the fields of `curation.core.report.items.Sample`.
    samples = models.JSONField()
    # Whether the test captions went into it.
    counts_test = models.BooleanField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"The report of {self.release}"
