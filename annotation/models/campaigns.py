from django.conf import settings
from django.db import models

from curation.models import Collection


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
