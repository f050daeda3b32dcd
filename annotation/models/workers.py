from django.db import models

from curation.models import Collection


class Worker(models.Model):
    """A crowdworker, known by a random key that their link carries."""

    key = models.CharField(max_length=64, unique=True)
    # What researchers see. It does not reveal the key.
    pseudonym = models.CharField(max_length=20, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # One who comes from a platform has a row in each collection, so each can erase its own.
    collection = models.ForeignKey(Collection, models.CASCADE, null=True, related_name="+")
    platform = models.CharField(max_length=10, blank=True)
    # For paying, and for the eyes of the collection's owners alone.
    platform_id = models.CharField(max_length=128, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["collection", "platform", "platform_id"], name="one_worker_a_platform_id"
            )
        ]

    def __str__(self) -> str:
        return self.pseudonym
