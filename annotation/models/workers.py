from django.db import models


class Worker(models.Model):
    """A crowdworker, known by a random key that their link carries."""

    key = models.CharField(max_length=64, unique=True)
    # What researchers see. It does not reveal the key.
    pseudonym = models.CharField(max_length=20, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.pseudonym
