from django.db import models

from curation.models.collections import Collection
from curation.models.features import FeatureSet
from curation.models.videos import Split, Video


class Grouping(models.Model):
    """One build, mining or import of groups."""

    class Kind(models.TextChoices):
        BUILT = "built"
        IMPORTED = "imported"
        MINED = "mined"
        CLUSTER = "cluster", "From a cluster"
        MANUAL = "manual", "Made by hand"

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="groupings")
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=300)
    feature_set = models.ForeignKey(FeatureSet, models.RESTRICT, null=True)
    settings = models.JSONField(default=dict)
    # A build is written in chunks, and its groups become current only with the last.
    complete = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Group(models.Model):
    class State(models.TextChoices):
        """That of its best caption. The order here is from best to worst."""

        ACCEPTED = "accepted"
        PASSED = "passed", "Passed the filter"
        UNJUDGED = "unjudged", "Could not be judged"
        UNSCORED = "unscored", "Not scored yet"
        SENT_BACK = "sent_back", "Sent back"
        DROPPED = "dropped", "Dropped by the filter"
        REJECTED = "rejected"
        WITHDRAWN = "withdrawn", "Withdrawn by its writer"
        UNCAPTIONED = "uncaptioned", "No caption yet"

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="groups")
    grouping = models.ForeignKey(Grouping, models.CASCADE, related_name="groups")
    # Its `group_id` in a release: from the imported file, or else a hash of its content.
    key = models.CharField(max_length=255)
    # In place of `key`, for a test group whose key hashes its captions and so confirms a guess.
    release_key = models.CharField(max_length=12, blank=True, db_default="")
    # The same for groups with the same videos in any order.
    set_key = models.CharField(max_length=32)
    split = models.CharField(max_length=5, choices=Split)
    size = models.PositiveIntegerField()
    # The mean similarity of the other targets to the first.
    similarity = models.FloatField(null=True)
    # False once it is out of use: replaced, discarded, or set aside since it would leak.
    current = models.BooleanField(default=True)
    # Assigned or captioned: its members no longer change.
    frozen = models.BooleanField(default=False)
    # Raised by each decision, so that a reviewer never acts on what they have not seen.
    version = models.PositiveIntegerField(default=0)

    # The rest is derived, and kept here so that lists sort and filter without joins.
    # Every clip plays and none is blank or a copy of another, so workers may be shown it.
    ready = models.BooleanField(default=False)
    # It or one of its videos was reported, so it goes to no worker and into no release.
    held = models.BooleanField(default=False)
    state = models.CharField(max_length=12, choices=State, default=State.UNCAPTIONED)
    abstractness = models.FloatField(null=True)
    ter = models.FloatField(null=True)
    fit = models.FloatField(null=True)
    specificity = models.FloatField(null=True)
    # How much it needs a reviewer's eye. Null when it has no caption left to decide on.
    doubt = models.FloatField(null=True)

    class Meta:
        indexes = [
            # Counts and joins read this alone, in the order of the rows that they join.
            models.Index(fields=["collection", "id", "current"], name="listed_groups"),
            models.Index(fields=["collection", "state", "current"]),
            # It holds what the queue is filtered by, since reading rows in this order is slow.
            models.Index(
                fields=[
                    *("collection", "-doubt", "id", "current", "state", "split", "ready", "held"),
                    *("grouping", "size", "similarity", "abstractness", "ter", "fit"),
                    "specificity",
                ],
                name="review_queue",
            ),
        ]

    def __str__(self) -> str:
        return f"Group {self.pk}"

    @property
    def targets(self) -> list["Member"]:
        """From prefetched members, where there are some."""
        return list(self.members.all())[: self.size]

    @property
    def references(self) -> list["Member"]:
        return list(self.members.all())[self.size :]


class Member(models.Model):
    """A video's place in a group. Targets come first, and the first is the seed."""

    class Role(models.TextChoices):
        TARGET = "target"
        REFERENCE = "reference"

    group = models.ForeignKey(Group, models.CASCADE, related_name="members", db_index=False)
    video = models.ForeignKey(Video, models.RESTRICT, related_name="members")
    position = models.PositiveIntegerField()
    role = models.CharField(max_length=10, choices=Role, default=Role.TARGET)
    similarity = models.FloatField(null=True)

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["group", "position"], name="one_member_a_position")
        ]

    def __str__(self) -> str:
        return f"Member {self.position} of group {self.group_id}"
