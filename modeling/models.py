import uuid

from django.conf import settings
from django.db import models

from curation.models import Release, Split
from jobs.models import Job
from modeling.core.captioners.registry import (
    BaseCaptioner,
    find_captioner,
)
from modeling.core.metrics.collapse import collapse_note
from modeling.core.metrics.left_out import LeftOut

UPLOADED = "uploaded"


class Run(models.Model):
    """One system on one release: trained here, run without training, or uploaded."""

    release = models.ForeignKey(Release, models.PROTECT, related_name="runs")
    name = models.CharField(max_length=100)
    model = models.CharField(max_length=50)
    preset = models.CharField(max_length=20, blank=True)
    config = models.JSONField(default=dict)
    seed = models.PositiveIntegerField(null=True)
    # What it reads of a group. Only rows with like inputs compare.
    inputs = models.CharField(max_length=300)
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    entailment_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # Names the run to its jobs, and its files in storage.
    key = models.UUIDField(default=uuid.uuid4, unique=True)
    # Each file of its folder, and its name in storage. A checkpoint is one change of this.
    files = models.JSONField(default=dict)
    curves = models.JSONField(default=list)
    # Set once training has ended.
    summary = models.JSONField(null=True)
    notes = models.JSONField(default=list)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> str:
        """The state of its job, so that the two cannot disagree after a worker's death."""
        return self.job.state

    @property
    def captioner(self) -> BaseCaptioner | None:
        """Its entry in the registry. An upload has none, nor has the run of a removed plugin."""
        return find_captioner(self.model)

    @property
    def is_uploaded(self) -> bool:
        return self.model == UPLOADED

    @property
    def is_baseline(self) -> bool:
        return self.captioner is not None and self.captioner.is_baseline


class Result(models.Model):
    """A run's captions for one split, and their scores."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="results")
    split = models.CharField(max_length=5, choices=Split)
    scores = models.JSONField()
    intervals = models.JSONField()
    # What perfect predictions get, for each metric that short references cap.
    ceilings = models.JSONField(default=dict)
    undefined = models.JSONField()
    coverage = models.JSONField()
    signature = models.TextField()
    predictions_file = models.CharField(max_length=200)
    # The references and the per-group values, which would give withheld references away.
    evaluation_file = models.CharField(max_length=200)
    # How a contrastive run weighs the frames of the first groups. Blank for other runs.
    weights_file = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "split"], name="one_result_a_split")]

    def __str__(self) -> str:
        return f"{self.run} on {self.split}"

    @property
    def is_bootstrapped(self) -> bool:
        """Whether an earlier version scored it, with intervals from redrawing connected sets."""
        return "|bootstrap:" in self.signature

    @property
    def collapse_note(self) -> str:
        return collapse_note(self.coverage.get("collapsed"))

    @property
    def left_out(self) -> LeftOut:
        return LeftOut.from_coverage(self.coverage)

    @property
    def is_withheld(self) -> bool:
        return self.split == Split.TEST and bool(self.run.release.answers_folder)


class Preference(models.Model):
    """One person's blind choice between two results' captions of one group."""

    first = models.ForeignKey(Result, models.CASCADE, related_name="+")
    second = models.ForeignKey(Result, models.CASCADE, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    position = models.PositiveIntegerField()
    # 1 for the first, -1 for the second, 0 for a tie.
    lean = models.SmallIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["first", "second", "user", "position"], name="one_preference_each"
            ),
            models.CheckConstraint(
                condition=models.Q(first__lt=models.F("second")), name="older_result_first"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.user} on group {self.position}"


class MachineCaptions(models.Model):
    """What a captioner wrote of one clip or feature array, keyed by a hash of both."""

    key = models.CharField(max_length=32, primary_key=True)
    captions = models.JSONField()
    # The hash of the clip or array alone, by which a deletion finds it. Blank in the oldest rows.
    content = models.CharField(max_length=64, blank=True, db_default="", db_index=True)

    def __str__(self) -> str:
        return self.key
