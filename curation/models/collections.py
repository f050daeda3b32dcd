from django.conf import settings
from django.db import models

from accounts.models import Role
from curation.core.card_fields import (
    MAX_LINE_LENGTH,
    MAX_URL_LENGTH,
    CardFields,
    card_values,
)
from curation.core.languages import ENGLISH, MAX_TAG_LENGTH, direction, is_english, language_name
from curation.core.scoring.filter import FilterSettings
from curation.core.scoring.fingerprints import frames_fingerprint


class Collection(models.Model):
    """A named set of videos, with the people who work on it."""

    name = models.CharField(max_length=100, unique=True)
    # For the data card. `CardFields` says what each one holds.
    description = models.TextField(blank=True)
    license = models.CharField(max_length=MAX_LINE_LENGTH, blank=True)
    sources = models.TextField(blank=True)
    homepage = models.CharField(max_length=MAX_URL_LENGTH, blank=True, db_default="", default="")
    contact = models.CharField(max_length=MAX_LINE_LENGTH, blank=True, db_default="", default="")
    video_license = models.CharField(
        max_length=MAX_LINE_LENGTH, blank=True, db_default="", default=""
    )
    share_videos = models.BooleanField(default=False, db_default=False)
    authors = models.TextField(blank=True, db_default="", default="")
    citation = models.TextField(blank=True, db_default="", default="")
    annotators = models.TextField(blank=True, db_default="", default="")
    intended_use = models.TextField(blank=True, db_default="", default="")
    limits = models.TextField(blank=True, db_default="", default="")
    biases = models.TextField(blank=True, db_default="", default="")
    ethics = models.TextField(blank=True, db_default="", default="")
    personal_data = models.TextField(blank=True, db_default="", default="")
    social_impact = models.TextField(blank=True, db_default="", default="")
    # Drawn by the product itself, and labelled so wherever it is shown.
    generated = models.BooleanField(default=False)
    # Of its captions, as a BCP 47 tag.
    language = models.CharField(max_length=MAX_TAG_LENGTH, default=ENGLISH, db_default=ENGLISH)
    # Blank means the product's default.
    nli_model = models.CharField(max_length=500, blank=True)
    entailment_label = models.PositiveSmallIntegerField(null=True, blank=True)
    convention = models.CharField(max_length=50, blank=True)
    # The model that judges videos with no captions, and how many frames it sees. Blank is none.
    frame_judge = models.CharField(max_length=500, blank=True, db_default="")
    frame_judge_frames = models.PositiveSmallIntegerField(null=True, blank=True)
    # The filter's settings that somebody chose. The others follow the judge.
    thresholds = models.JSONField(default=dict, blank=True)
    # Set once the filter has been run on all its captions. Imported ones are then filtered too.
    filters_imports = models.BooleanField(default=False, db_default=False)
    # The keys of imported lines that the format does not define. A release has only chosen ones.
    imported_keys = models.JSONField(default=list, blank=True)
    # Its test captions are kept from releases and from viewers, until an owner publishes them.
    withhold_test = models.BooleanField(default=False, db_default=False)
    # Raised whenever a video moves, so that groups planned from the old splits are not saved.
    split_version = models.PositiveIntegerField(default=0, db_default=0)
    # The highest number among its deleted releases, so that no number is used twice.
    last_deleted_version = models.PositiveIntegerField(default=0, db_default=0)
    # The job that is scoring its captions. Others wait for it, so that no work is done twice.
    scoring_job = models.BigIntegerField(null=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def scope(self) -> str:
        """What its jobs carry as their scope."""
        return f"collection:{self.pk}"

    @property
    def card(self) -> CardFields:
        return CardFields(**card_values(self))

    @property
    def is_english(self) -> bool:
        return is_english(self.language)

    @property
    def language_name(self) -> str:
        return language_name(self.language)

    @property
    def text_direction(self) -> str:
        return direction(self.language)

    @property
    def filter_settings(self) -> FilterSettings:
        return FilterSettings.of(self.thresholds, self.language)

    @property
    def frame_judging(self) -> tuple[str, int | None, str]:
        """All of the collection that decides a fit from frames."""
        return self.frame_judge, self.frame_judge_frames, self.language

    def judged_input(self, captions_hash: str, clip_id: int | None) -> str:
        """A hash of what a video is judged by: its captions, or else its clip. Blank is nothing."""
        if captions_hash or not (self.frame_judge and clip_id):
            return captions_hash
        return frames_fingerprint(*self.frame_judging, clip_id)


class Membership(models.Model):
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["collection", "user"], name="one_role_each")]

    def __str__(self) -> str:
        return f"{self.user} as {self.role}"


class Invitation(models.Model):
    """A link by which one researcher joins a collection, making an account if they need one."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=20, choices=Role)
    note = models.CharField(max_length=200, blank=True)
    secret_hash = models.CharField(max_length=64, unique=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Invitation as {self.role}"
