from django.db import models

from curation.models.collections import Collection


class ChatReply(models.Model):
    """What a chat model replied to one request, keyed by a hash of both."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64)
    reply = models.JSONField()
    # The ids of the videos that the request showed, by which a deletion finds it.
    videos = models.JSONField()
    # The id of the job that asked, towards whose cap it counts. It outlives that job.
    job = models.BigIntegerField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["collection", "key"], name="one_reply_a_request")
        ]

    def __str__(self) -> str:
        return self.key
