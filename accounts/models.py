from django.contrib.auth.models import AbstractUser
from django.db import models


class Role(models.TextChoices):
    """What a person may do in one collection. Each role includes the ones after it."""

    OWNER = "owner"
    REVIEWER = "reviewer"
    VIEWER = "viewer"

    def includes(self, other: "Role") -> bool:
        return Role.values.index(self.value) <= Role.values.index(other.value)


class User(AbstractUser):
    """A researcher. A superuser is the operator, who owns every collection."""


class SignInLink(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="sign_in_links")
    secret_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Sign-in link of {self.user}"


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    # The first characters, by which a person tells their tokens apart.
    prefix = models.CharField(max_length=12)
    secret_hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class SignInAttempt(models.Model):
    """A password try that has not succeeded. Recent ones throttle further tries."""

    username_hash = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    made_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return f"Try from {self.address}"
