from django.conf import settings
from django.db import models
from django.db.models import F, Q

from curation.models import Caption, Collection, Group


class Campaign(models.Model):
    """A set of groups offered to workers."""

    class State(models.TextChoices):
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    collection = models.ForeignKey(Collection, models.PROTECT, related_name="campaigns")
    name = models.CharField(max_length=100)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    # The secret part of the invitation link.
    code = models.CharField(max_length=40, unique=True)
    answers_per_group = models.PositiveSmallIntegerField(default=1)
    sound = models.BooleanField(default=False)
    reservation_minutes = models.PositiveIntegerField(default=15)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["collection", "name"], name="one_campaign_a_name")
        ]

    def __str__(self) -> str:
        return self.name


class Instructions(models.Model):
    """What workers were told. A change is a new version, and each answer records its own."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="instructions")
    version = models.PositiveIntegerField()
    # The fields of `annotation.core.instructions.InstructionText`.
    content = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "version"], name="one_text_a_version")
        ]

    def __str__(self) -> str:
        return f"Instructions v{self.version}"


class Worker(models.Model):
    """A crowdworker, known by a random key that their link carries."""

    key = models.CharField(max_length=64, unique=True)
    # What researchers see. It does not reveal the key.
    pseudonym = models.CharField(max_length=20, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.pseudonym


class Task(models.Model):
    """One group in one campaign, with its places."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="tasks", db_index=False)
    group = models.ForeignKey(Group, models.PROTECT, related_name="tasks")
    position = models.PositiveIntegerField()
    quota = models.PositiveIntegerField()
    # Places that are reserved or answered. Only conditional updates change it.
    taken = models.PositiveIntegerField(default=0)
    # Whose browser is loading it ahead. That reserves nothing: others just take it last.
    ahead_for = models.ForeignKey(Worker, models.SET_NULL, null=True, related_name="+")
    ahead_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "group"], name="one_task_a_group"),
            models.CheckConstraint(condition=Q(taken__lte=F("quota")), name="within_quota"),
        ]
        indexes = [
            models.Index(
                fields=["campaign", "position"],
                condition=Q(taken__lt=F("quota")),
                name="tasks_with_room",
            )
        ]

    def __str__(self) -> str:
        return f"Task {self.pk}"


class Assignment(models.Model):
    """Who was shown which group under which instructions, and what they answered."""

    class State(models.TextChoices):
        RESERVED = "reserved"
        EXPIRED = "expired"
        SUBMITTED = "submitted"

    class Outcome(models.TextChoices):
        CAPTION = "caption"
        NOTHING_IN_COMMON = "nothing_in_common"
        WILL_NOT_PLAY = "will_not_play"
        REPORTED = "reported"

    # These fill a place. The others give it back, since the group still lacks an answer.
    ANSWERS = (Outcome.CAPTION, Outcome.NOTHING_IN_COMMON)

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="assignments")
    task = models.ForeignKey(Task, models.PROTECT, related_name="assignments", db_index=False)
    worker = models.ForeignKey(Worker, models.PROTECT, related_name="assignments")
    instructions = models.ForeignKey(Instructions, models.PROTECT)
    state = models.CharField(max_length=10, choices=State, default=State.RESERVED)
    outcome = models.CharField(max_length=20, choices=Outcome, blank=True)
    text = models.TextField(blank=True)
    caption = models.OneToOneField(Caption, models.PROTECT, null=True, related_name="assignment")
    # It came after its reservation had expired and its place had gone. It is kept all the same.
    extra = models.BooleanField(default=False)
    # A reviewer sent its caption back, and the task has been given one more place for that.
    reopened = models.BooleanField(default=False)
    reserved_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    submitted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task", "worker"], name="one_answer_a_worker"),
            models.UniqueConstraint(
                fields=["campaign", "worker"],
                condition=Q(state="reserved"),
                name="one_reservation_a_worker",
            ),
        ]
        indexes = [
            models.Index(fields=["expires_at"], condition=Q(state="reserved"), name="reservations"),
            models.Index(fields=["campaign", "state", "submitted_at", "id"], name="recent_answers"),
            models.Index(fields=["campaign", "outcome", "extra", "worker"], name="answer_counts"),
            models.Index(fields=["task"], condition=Q(reopened=True), name="reopened_assignments"),
        ]

    def __str__(self) -> str:
        return f"Assignment {self.pk}"
