import json
from typing import Any

from django.conf import settings
from django.db import models

from curation.core.scoring.filter import FIT, VideoScores
from curation.models.groups import Group, Member
from curation.models.videos import Source


class Caption(models.Model):
    """A group's sentence. A group may have several."""

    class Verdict(models.TextChoices):
        UNSCORED = "unscored"
        PASSED = "passed"
        # Nothing speaks against it, but too few of its videos have captions to judge it by.
        UNJUDGED = "unjudged"
        DROPPED = "dropped"

    class Review(models.TextChoices):
        PENDING = "pending"
        ACCEPTED = "accepted"
        REJECTED = "rejected"
        SENT_BACK = "sent_back"

    group = models.ForeignKey(Group, models.CASCADE, related_name="captions")
    source = models.CharField(max_length=10, choices=Source)
    # The crowdworker's pseudonym. It never reaches a release.
    writer = models.CharField(max_length=20, blank=True, db_index=True)
    # The signature of what drafted it here. Blank for all others, imported ones too.
    captioner = models.TextField(blank=True, db_default="")
    # The number and the text of the revision in force.
    revision = models.PositiveIntegerField(default=1)
    text = models.TextField()
    # An imported caption's line, whole. Its published scores lie here, apart from ours.
    imported_line = models.TextField(blank=True)
    review = models.CharField(max_length=10, choices=Review, default=Review.PENDING)
    # Its writer may have taken back their consent, so it goes into no release.
    withdrawn = models.BooleanField(default=False, db_default=False)
    # Member position, as text, to whether a person kept that video for this caption.
    overrides = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    # The rest is derived from the latest scores, the thresholds, the votes and the overrides.
    verdict = models.CharField(max_length=10, choices=Verdict, default=Verdict.UNSCORED)
    reason = models.CharField(max_length=200, blank=True)
    # One entry a target, in order, with the fields of VideoScores. Empty while unscored.
    video_scores = models.JSONField(default=list)
    # The TER score of each reference, in order, or null for one with no captions.
    reference_ter = models.JSONField(default=list)
    # The fit of each target and then each reference. Empty where it has not been computed.
    fits = models.JSONField(default=list, db_default=[])
    # The positions whose fit was judged from frames.
    from_frames = models.JSONField(default=list, db_default=[])
    # Member position, as text, to whether people's votes found this wording true of that video.
    voted = models.JSONField(default=dict, db_default={})
    # The positions of the targets left out for this caption.
    dropped = models.JSONField(default=list)
    abstractness = models.FloatField(null=True)
    ter = models.FloatField(null=True)
    fit = models.FloatField(null=True)
    specificity = models.FloatField(null=True)
    doubt = models.FloatField(default=0)
    # What the verdict was computed from. See `curation.services.scoring.verdicts`.
    fingerprint = models.JSONField(null=True)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["verdict", "source"]),
            models.Index(fields=["review"]),
            # Counts read this alone, since the rows are wide.
            models.Index(fields=["review", "group", "verdict", "source"], name="listed_captions"),
        ]

    def __str__(self) -> str:
        return self.text

    @property
    def state(self) -> Group.State:
        """A reviewer's word stands above the filter's, and the writer's above both."""
        if self.withdrawn:
            return Group.State.WITHDRAWN
        return Group.State(self.verdict if self.review == self.Review.PENDING else self.review)

    @property
    def scores(self) -> list[VideoScores]:
        return [VideoScores(*entry) for entry in self.video_scores]

    def fit_at(self, position: int) -> float | None:
        return self.fits[position] if self.fits else None

    def fit_from(self, position: int) -> str | None:
        """What that fit was judged from: "captions" or "frames"."""
        if self.fit_at(position) is None:
            return None
        return "frames" if position in self.from_frames else "captions"

    def judged_by(self, judge: str) -> list[float | None]:
        """That judge's score of each target and then each reference."""
        if judge == FIT:
            return self.fits
        return [*(video.ter for video in self.scores), *self.reference_ter]

    def dropped_by(self, position: int) -> str:
        """Who leaves this target out, if it is left out: "reviewer", "votes" or "filter"."""
        if self.overrides.get(str(position)) is False:
            return "reviewer"
        return "votes" if self.voted.get(str(position)) is False else "filter"

    @property
    def published(self) -> dict[str, Any] | None:
        """The imported line, for as long as the text is the one that it was scored for."""
        return json.loads(self.imported_line) if self.imported_line and self.revision == 1 else None


class CaptionRevision(models.Model):
    caption = models.ForeignKey(Caption, models.CASCADE, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    text = models.TextField()
    editor = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["caption", "number"], name="one_revision_a_number")
        ]

    def __str__(self) -> str:
        return self.text


class Score(models.Model):
    """Rows are only added. The latest of a revision, member and kind is in force."""

    revision = models.ForeignKey(CaptionRevision, models.CASCADE, related_name="scores")
    # Null for a score that belongs to the caption alone.
    member = models.ForeignKey(Member, models.CASCADE, null=True, related_name="scores")
    # The scorer's name.
    kind = models.CharField(max_length=40)
    signature = models.CharField(max_length=500)
    # What the video was judged by, as `Collection.judged_input` then gave it.
    premises_hash = models.CharField(max_length=32, blank=True)
    premises = models.PositiveIntegerField()
    value = models.FloatField(null=True)
    # For TER, each premise's probability and verdict, in the order of the video's captions.
    detail = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"{self.kind} {self.value}"


class Entailment(models.Model):
    """One judged pair, keyed by a hash of the model and both sentences."""

    key = models.CharField(max_length=32, primary_key=True)
    probability = models.FloatField()
    entails = models.BooleanField()

    def __str__(self) -> str:
        return self.key
